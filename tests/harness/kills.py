"""Kills a daemon at random moments, and measures what each death costs."""
import os
import random
import re
import signal
import time
from contextlib import closing
from datetime import datetime, timezone

from harness.daemon import Daemon
from harness.shell import Shell, wait_until


def _time_since_last_sample(shell: Shell, daemon: Daemon, pid: int, since: float,
                            killed: float) -> float:
    """How long before the kill the program's last sample is, rounded up to a quarter second."""
    missing = 0.0
    while killed - missing > since:
        missing += 0.25
        times = [datetime.fromtimestamp(moment, timezone.utc).isoformat()
                 for moment in (killed - missing, killed)]
        result = shell.run("opreport", f"--session-dir={daemon.directory}", "-l", f"tgid:{pid}",
                           f"--from={times[0]}", f"--to={times[1]}", status=None)
        if re.search(r"timed_(half|third|fifth)", result.stdout):
            return missing
    return killed - since


def _start(daemon: Daemon) -> None:
    daemon.control("--start", f"--slice={random.choice(['1s', '10m'])}")


def _has_samples(shell: Shell, daemon: Daemon) -> bool:
    """An early kill leaves none, and the next daemon may be younger than one sampling period."""
    daemon.control("--dump")
    result = shell.run("opreport", f"--session-dir={daemon.directory}", status=None)
    return "has no samples" not in result.stderr


def _kill_once(shell: Shell, daemon: Daemon, busy_pid: int, life: float) -> float:
    started = time.time()
    pid = daemon.pid()
    assert pid
    time.sleep(life)
    os.kill(pid, signal.SIGKILL)
    killed = time.time()
    wait_until(lambda: not daemon.pid(), "the daemon to die")
    _start(daemon)
    restart = time.time() - killed
    missing = restart + _time_since_last_sample(shell, daemon, busy_pid, started, killed)
    wait_until(lambda: _has_samples(shell, daemon), "the first sample")
    assert "skipped" not in daemon.report().warnings
    return missing


def kill_repeatedly(shell: Shell, daemon: Daemon, busy_pid: int,
                    lives: list[float]) -> list[float]:
    """For each kill, the seconds from the last named sample of self_timed until the restart.

    After each restart, the whole session must open.
    """
    missing = []
    _start(daemon)
    for life in lives:
        # A shell holds descriptors for every command until it is closed.
        with closing(Shell(shell.commands, shell.directory)) as own:
            missing.append(_kill_once(own, Daemon(own, daemon.directory), busy_pid, life))
    return missing
