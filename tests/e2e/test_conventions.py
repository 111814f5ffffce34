"""What opscope(7) promises holds for every installed command, and the man pages match --help."""
import re
import shlex
import subprocess

import pytest

from harness.interface import PROGRAMS, options_of
from harness.manual import MAN, plain
from harness.paths import BUILD, SOURCE, need_program
from harness.shell import Shell

OPTION = r"(?<![\w-])(--[a-z][a-z0-9-]*|-[a-zA-Z%?])(?![\w-])"
# Each prints something, given a recording.
PRINTERS = ["opreport", "opreport -l", "opreport --tree", "opreport -X", "opannotate -s",
            "opannotate -a", "opexport", "oparchive -l", "opsession list",
            "opsession stats", "opsession diff current current", "opsession dump",
            "opsession check", "opcontrol --status", "ophelp", "ophelp -X", "ocount true"]
READERS = ["opreport", "opannotate -s", "opexport", "oparchive -l", "opgprof", "opsession stats",
           "opsession diff current current", "opsession dump", "opsession check",
           "opsession merge -o out current", "opsession scale -o out --weight=2 current"]


@pytest.fixture(scope="module")
def recorded(commands, run_directory, workloads):
    shell = Shell(commands, run_directory)
    shell.run("operf", "-d", "for_conventions", workloads.native("self_timed.c"), 2)
    yield {"OP_SESSION_DIR": run_directory / "for_conventions"}
    shell.close()


def failure(name):
    return 255 if name.startswith("op-check-perfevents") else 1


def described_options(page):
    """The options that head a paragraph of a man page, or a subcommand's section."""
    heads = re.findall(r"^\.T[PQ].*\n(?:\.[BIR]+ +)?(-.*)|^\.SS (.*)", plain(page), re.M)
    return set(re.findall(OPTION, " ".join(map(" ".join, heads))))


def test_every_program_that_is_built_is_covered():
    built = {path.name for path in BUILD.glob("o[pc]*") if path.is_file() and not path.suffix}
    assert built == set(PROGRAMS) == {page.stem for page in MAN.glob("*.1")}


@pytest.mark.parametrize("program", PROGRAMS)
def test_help_and_man_page_list_the_same_options(helps, program):
    page = (MAN / f"{program}.1").read_text()
    offered = {word for name, text in helps.items() if name.split()[0] == program
               for option in options_of(text) for word in option[:2] if word}
    described = described_options(page)
    assert offered - described == set(), "not in the man page"
    assert described - offered - {"-?"} == set(), "not in --help"
    for section in "NAME", "SYNOPSIS", "DESCRIPTION", "EXIT STATUS", "SEE ALSO":
        assert f"\n.SH {section}\n" in page
    assert ".BR opscope (7)" in page
    assert f".BR {program} (1)" in plain((MAN / "opscope.7").read_text())


def test_man_pages_render_without_warnings_and_lead_somewhere():
    groff = need_program("groff", "groff-base")
    for page in MAN.iterdir():
        result = subprocess.run([groff, "-man", "-t", "-k", "-ww", "-z", "-Tutf8", page],
                                capture_output=True, text=True, check=True)
        assert not result.stderr
        for name, section in re.findall(r"^\.BR (op[\w-]+|ocount) \(([17])\)",
                                        plain(page.read_text()), re.M):
            assert (MAN / f"{name}.{section}").exists(), page


def test_every_variable_of_ours_is_in_a_man_page():
    manual = plain("".join(page.read_text() for page in MAN.iterdir()))
    names = {name for folder in ("agents", "daemon", "libop", "pp", "utils")
             for path in (SOURCE / folder).rglob("*.[ch]")
             for name in re.findall(r'"((?:OP|OPTRACE|JPROF)_[A-Z_]+)["=]', path.read_text())}
    assert "OP_SESSION_DIR" in names
    assert {name for name in names if name not in manual} == set()


def test_help_usage_and_version(shell, helps):
    for name, text in helps.items():
        assert text.startswith(f"{name}: ") and f"Usage: {name} " in text
        assert text.endswith(f"See {name.split()[0]}(1) and opscope(7).\n")
        assert max(map(len, text.splitlines())) <= 100, name
        options = [option[1] for option in options_of(text)]
        assert len(options) == len(set(options)), name
        for option, start in (("-?", text), ("--usage", "Usage: "),
                              ("--version", f"{name}: oprofile ")):
            result = shell.run(*name.split(), option)
            assert result.stdout.startswith(start) and not result.stderr, result


def test_a_mistyped_option_gets_one_line_with_a_remedy(shell, helps):
    for name in helps:
        for word, remedy in (("--verison", "did you mean --version?"),
                             ("-Z", f"see '{name} --help'")):
            result = shell.run(*name.split(), word, status=failure(name))
            assert result.stderr == f"{name}: {word}: unknown option; {remedy}\n"
            assert not result.stdout


@pytest.mark.parametrize("words, remedy", [
    ("opsession mrege", "did you mean 'merge'?"), ("opsession frobnicate", "opsession --help"),
    ("opreport --session=x", "did you mean --session-dir?"),
    ("opreport --sort", "missing argument")])
def test_near_misses(shell, words, remedy):
    assert remedy in shell.run(*words.split(), status=1).stderr


def test_durations_and_sizes_are_read_alike(shell, helps, recorded):
    forms = {"DURATION": "one of ns, us, ms, s, m, h or d", "SIZE": "one of K, M, G or T"}
    needs = {"operf": ["--wall", "true"], "opannotate": ["-s"], "oparchive": ["-l"],
             "opsession merge": ["-o", "out", "current"], "opsession diff": ["current", "current"]}
    tried = set()
    for name, text in helps.items():
        for _, option, value in options_of(text):
            assert value != "TIME" or option in ("--from", "--to"), f"{name} {option}"
            if value in forms:
                error = shell.run(*name.split(), f"{option}=5x", *needs.get(name, ()), status=1,
                                  env=recorded).stderr
                assert error.startswith(f"{name}: {option}: '5x' is not a "), error
                assert forms[value] in error
                tried.add(value)
    assert tried == set(forms)


def test_a_closed_pipe_is_no_error(shell, helps, recorded):
    # The FIFO's only reader has gone before the command starts.
    shell.run("mkfifo", "pipe")
    for command in PRINTERS + [f"{name} --help" for name in helps]:
        usual = shell.run(*shlex.split(command), env=recorded)
        closed = shell.run("sh", "-c", f"exec 3<>pipe >pipe 3<&-; exec {command}", env=recorded)
        assert closed.stderr == usual.stderr


def test_a_full_disk_is_an_error(shell, helps, recorded):
    for command in PRINTERS + ["op-check-perfevents -v"] + [f"{name} --help" for name in helps]:
        result = shell.run("sh", "-c", f"exec {command} >/dev/full", status=failure(command),
                           env=recorded)
        assert re.search(r"^o[a-z -]+: cannot write .*(No space|full disk)", result.stderr, re.M)


@pytest.mark.parametrize("exists", [False, True])
def test_a_missing_or_empty_session_gets_a_remedy(shell, scratch, exists):
    if exists:
        (scratch / "data/samples/current").mkdir(parents=True)
    for command in READERS:
        result = shell.run(*command.split(), status=1, env={"OP_SESSION_DIR": scratch / "data"})
        assert not result.stdout
        assert re.search(r"^op[a-z ]+: .*data.*; .*operf.*\n\Z", result.stderr, re.M), result
