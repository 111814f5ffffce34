"""opreport --live, on a pseudo-terminal."""
import os
import signal
import termios

import pytest

from harness.shell import wait_until
from harness.terminal import Terminal

LEAVE = "\033[?1049l"


class LiveTerminal(Terminal):
    def __init__(self, shell):
        super().__init__()
        self._shell = shell

    def start(self, *words):
        return self._shell.start("sh", "-c", 'exec opreport --live "$@" <"$0" >"$0"',
                                 self.path, *words, env={"TERM": "xterm"})

    def frame(self):
        """The last one that is known to be whole."""
        frames = self.read().split("\033[H")
        return frames[-2] if len(frames) > 2 else ""


@pytest.fixture
def terminal(shell):
    made = LiveTerminal(shell)
    yield made
    made.close()


def record(shell, scratch, *command):
    recorder = shell.start("operf", *command)
    wait_until(lambda: list(scratch.glob("oprofile_data/samples/current/*")), "a slice")
    return recorder


def test_it_follows_the_daemon_from_one_program_to_the_next(shell, workloads, daemon, terminal):
    early, late = (workloads.native("self_timed.c", f"-DPREFIX={name}", name=name)
                   for name in ("early", "late"))
    before = termios.tcgetattr(terminal.slave)
    daemon.control("--start", "--slice=2s")
    first = shell.start(early, 600)
    view = terminal.start(f"--session-dir={daemon.directory}", "--last=1s",
                          f"image:{early},{late}")
    wait_until(lambda: "early_half" in terminal.frame(), "the first program")
    assert f"{first.pid:<8} early" in terminal.frame()
    assert termios.tcgetattr(terminal.slave) != before
    first.signal(signal.SIGKILL)
    shell.start(late, 600)
    wait_until(lambda: "late_half" in terminal.frame() and "early" not in terminal.frame(),
               "the second program alone")
    os.write(terminal.master, b"q")
    view.wait()
    assert terminal.read().endswith(LEAVE) and termios.tcgetattr(terminal.slave) == before


def test_it_fits_the_terminal_and_restores_it_on_signals(shell, scratch, workloads, terminal):
    before = termios.tcgetattr(terminal.slave)
    record(shell, scratch, workloads.native("self_timed.c"), 600)
    view = terminal.start()
    wait_until(lambda: "timed_fifth" in terminal.frame(), "samples")
    terminal.resize(4)
    view.signal(signal.SIGWINCH)
    wait_until(lambda: terminal.frame().count("\n") == 3, "a smaller frame")
    view.signal(signal.SIGTSTP)
    wait_until(lambda: terminal.read().endswith(LEAVE)
               and termios.tcgetattr(terminal.slave) == before, "the terminal")
    os.waitid(os.P_PID, view.pid, os.WSTOPPED)
    view.signal(signal.SIGCONT)
    wait_until(lambda: not terminal.read().endswith(LEAVE), "the view")
    view.signal(signal.SIGTERM)
    view.wait()
    assert terminal.read().endswith(LEAVE) and termios.tcgetattr(terminal.slave) == before


def test_it_needs_a_terminal_and_a_recorder(shell, scratch, terminal):
    assert "needs a terminal" in shell.run("opreport", "--live", status=1).stderr
    assert "nothing is recording" in terminal.start("--session-dir=.").wait(status=1).stderr
    recorder = record(shell, scratch, "cat")
    view = terminal.start()
    wait_until(lambda: "q quits" in terminal.read(), "a frame")
    recorder.wait()
    assert "has stopped" in view.wait(status=1).stderr
    assert terminal.read().endswith(LEAVE)
