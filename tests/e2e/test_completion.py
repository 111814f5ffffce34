"""Bash completion, as installed, against the real commands."""
import os
import pty
import re
import select
import subprocess

import pytest

from harness.paths import BUILD
from harness.shell import Shell, wait_until

COMPLETE = r'''
    . "$1"
    COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDBREAKS=$' \t\n"\'@><=;|&(:'
    "$(complete -p "${2%% *}" | cut -d ' ' -f 3)" "${2%% *}"
    printf '%s\n' "${COMPREPLY[@]}"'''


@pytest.fixture(scope="module")
def completions(commands, run_directory):
    directory = run_directory / "completions"
    maker = Shell(commands, run_directory)
    maker.run("make", "-C", BUILD, "-o", "Makefile", f"bashcompletiondir={directory}",
              "install-dist_bashcompletionDATA", "install-completion-links")
    maker.close()
    return directory


@pytest.fixture
def offered(shell, completions):
    for session in "oprofile_data/samples/current", "oprofile_data/samples/before", \
            "other/samples/saved", "other/samples/$(touch ran)":
        (shell.directory / session).mkdir(parents=True)

    def complete(line):
        result = shell.run("bash", "-c", COMPLETE, "bash", completions / line.split()[0], line)
        assert not result.stderr
        return set(result.stdout.splitlines()) - {""}

    return complete


def test_every_command_offers_the_options_that_it_takes(shell, completions, offered):
    names = [link.name for link in completions.iterdir() if link.is_symlink()]
    assert "operf" in names
    for name in names:
        # popt prints this apart from the help that completion reads.
        taken = set(re.findall(r"[\[|](--[a-z-]+)", shell.run(name, "--usage").stdout))
        options = {option.rstrip("=") for option in offered(f"{name} --")}
        assert "--help" in options and options <= taken
        described = " ".join(shell.run(name, "--help").stdout.split())
        for option in taken - options:
            assert re.search(option + r"(\S*| [A-Z]+) (obsolete|accepted)", described), option


@pytest.mark.parametrize("line, expected", [
    ("operf --sess", {"--session-dir="}),
    ("operf -e page-f", {"page-faults"}),
    ("operf --events=cpu-clock,minor", {"cpu-clock,minor-faults"}),
    ("operf --memory opannot", {"opannotate"}),
    ("operf -F 99 opannot", {"opannotate"}),
    ("operf java --sess", set()),
    ("operf --name=b", {"before"}),
    ("operf -d ot", {"other"}),
    ("ophelp page-f", {"page-faults"}),
    ("opcontrol --event=page-f", {"page-faults"}),
    ("opcontrol --separate=", {"none", "lib", "kernel", "thread", "cpu", "all"}),
    ("opreport sess", {"session:", "session-exclude:"}),
    ("opreport event:wal", {"wall"}),
    ("opreport state:io,runn", {"io,running", "io,runnable"}),
    ("opreport -l tg", {"tgid:"}),
    ("opreport session:", {"current", "before"}),
    ("opreport --session-dir=other session:", {"saved", r"\$\(touch\ ran\)"}),
    ("opreport event:page-f", {"page-faults"}),
    ("opreport --demangle=", {"none", "normal", "smart"}),
    ("opreport --sort sample,d", {"sample,debug"}),
    ("opreport --include-symbols ", set()),
    ("opannotate --color=", {"auto", "always", "never"}),
    ("opimport --format=p", {"perf-script", "pprof"}),
    ("opsession m", {"merge"}),
    ("opsession diff --fail", {"--fail-above="}),
    ("opsession diff b", {"before"}),
    ("opsession dump --format=", {"text", "json"}),
])
def test_words(offered, line, expected):
    assert offered(line) == expected


@pytest.mark.parametrize("command, known", [
    ("opexport", {"html", "folded", "pprof", "svg"}), ("opreport", {"text", "json", "csv"}),
    ("opcontrol --status", {"text", "json", "prometheus"})])
def test_offered_formats_are_accepted(shell, offered, command, known):
    def complaint(name):
        return shell.run(*command.split(), f"--format={name}", "--session-dir=other",
                         status=None).stderr

    formats = offered(f"{command} --format=")
    assert formats >= known
    refusal = complaint("bogus")
    assert "bogus" in refusal
    assert all(complaint(name) != refusal.replace("bogus", name) for name in formats)


def test_tab_in_a_real_shell(shell, completions, offered):
    ours, theirs = pty.openpty()
    typed = shell.directory / "typed"
    # The second keys put the finished line in quotes, and write it to a file.
    keys = (f". {completions}/opreport\n"
            "opreport --session-d\toth\t session:sa\t--format=j\t\x01echo '\x05' >typed; exit\n")
    with subprocess.Popen(["bash", "--norc", "-i"], stdin=theirs, stdout=theirs, stderr=theirs,
                          cwd=shell.directory, start_new_session=True,
                          env={**shell.env, "INPUTRC": "/dev/null", "HISTFILE": ""}) as bash:
        def ended():
            if select.select([ours], [], [], 0)[0]:
                os.read(ours, 65536)
            return bash.poll() is not None

        try:
            os.write(ours, keys.encode())
            wait_until(ended, "bash to exit")
        finally:
            bash.kill()
            os.close(ours)
            os.close(theirs)
    assert typed.read_text() == "opreport --session-dir=other/ session:saved --format=json \n"
