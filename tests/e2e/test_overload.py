"""A daemon that loses samples lowers its rate, and its totals stay right."""
import os
import re
import signal

from harness.shell import wait_until
from harness.timing import assert_matches_clock


def test_totals_are_right_at_a_lowered_rate(shell, daemon, workloads):
    flood = workloads.native("self_timed.c", "-DPREFIX=overload_flood")
    later = workloads.native("self_timed.c", "-DPREFIX=overload_later")
    daemon.control("--start", "--frequency=999", "--ring-size=256K")
    pid = daemon.pid()
    os.kill(pid, signal.SIGSTOP)
    try:
        shell.run(flood, 2)
    finally:
        os.kill(pid, signal.SIGCONT)
    log = daemon.directory / "samples/oprofiled.log"
    wait_until(lambda: "lowered" in log.read_text(), "the rate to be lowered")
    run = shell.run(later, 10)
    daemon.control("--shutdown")
    report = daemon.report()
    assert re.search(r"lowered to 1/2 at \d{4}-\d\d-\d\d \d\d:\d\d:\d\d", report.warnings), report
    assert_matches_clock(report, run.stdout, points=8, slack=0.3)
