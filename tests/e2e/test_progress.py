"""Long work shows its progress on a terminal, erases it, and is silent elsewhere."""
import re

import pytest

from harness.shell import Shell, wait_until
from harness.terminal import Terminal

ERASE_REST = "\033[K"
AT_ONCE = {"TERM": "xterm", "OP_PROGRESS_DELAY": "0"}


@pytest.fixture(scope="module")
def recorded(commands, run_directory, workloads):
    shell = Shell(commands, run_directory)
    shell.run("operf", "-d", "for_progress", workloads.native("self_timed.c"), 2)
    yield run_directory / "for_progress"
    shell.close()


@pytest.fixture
def terminal():
    made = Terminal()
    yield made
    made.close()


def start(shell, terminal, script, **env):
    return shell.start("sh", "-c", f'exec >"$0" 2>&1; {script}', terminal.path, env=env)


def run(shell, terminal, script, **env):
    """All that the script wrote to the terminal, which is read as it comes."""
    process = start(shell, terminal, f"{script}; echo status $?", **env)
    wait_until(lambda: re.search(r"status \d+\r\n$", terminal.read()), script)
    process.wait()
    text, terminal.text = terminal.text, ""
    assert text.endswith("status 0\r\n"), text
    return text


def left_on_screen(text):
    return re.sub(r"(\r[^\r\n]+\033\[K)+\r\033\[K", "", text)


@pytest.mark.parametrize("script, works", [
    ("opreport -l", ["reading the recording 0%", "preparing the output"]),
    ("opreport -l session:current { comm:self* } { }", ["reading the recording"]),
    ("opannotate -s", ["reading the recording"]),
    ("opexport -o out.html", ["preparing the output"]),
    ("oparchive -o out", ["copying files 0%"]),
    ("opsession merge -o out current current", ["merging 0%", "writing the session"]),
    ("opsession merge -o out --from=+0s current", ["cutting out the range 0%"]),
    ("opsession check", ["checking 0%"]),
    ("opsession list", ["reading the recording"]),
    ("opjitconv", ["converting 0%"]),
    ("echo 'a;b 1' | opimport -o out -", ["reading the input", "writing the session"])])
def test_progress_leaves_the_screen_as_it_would_be(shell, terminal, recorded, script, works):
    shown = run(shell, terminal, script, **AT_ONCE, OP_SESSION_DIR=recorded)
    for work in works:
        assert re.search(rf"\rop[a-z ]+: {work}", shown), shown
    plain = run(shell, terminal, f"rm -rf out; {script}", TERM="xterm", OP_PROGRESS_DELAY="1d",
                OP_SESSION_DIR=recorded)
    assert ERASE_REST not in plain
    assert left_on_screen(shown) == plain


def test_operf_shows_it_only_after_the_command(shell, terminal):
    shown = run(shell, terminal, "operf echo last words", **AT_ONCE)
    assert shown.index("last words") < shown.index("\roperf: storing names")
    assert "storing" not in left_on_screen(shown)


@pytest.mark.parametrize("script", ["opreport | cat", "opreport 2>log; cat log",
                                    "TERM=dumb opreport"])
def test_it_is_silent_without_a_terminal_of_its_own(shell, terminal, recorded, script):
    shown = run(shell, terminal, script, **AT_ONCE, OP_SESSION_DIR=recorded)
    assert "self_timed" in shown and "reading" not in shown


def test_it_appears_by_itself_while_work_is_stuck_and_fits_the_line(shell, terminal):
    terminal.resize(30, 20)
    process = start(shell, terminal, "exec opimport -", TERM="xterm")
    wait_until(lambda: f"\ropimport: reading t{ERASE_REST}" in terminal.read(), "the progress")
    process.send("a;b 1\nno count\n")
    process.wait(status=1)
    wait_until(lambda: terminal.read().endswith("\n"), "the error")
    assert left_on_screen(terminal.text).startswith("opimport: standard input: line 2")
