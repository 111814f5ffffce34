"""100 SIGKILLs of the daemon at random moments, each followed by a restart"""
import random

from bench._frame import Bench
from harness.daemon import Daemon
from harness.kills import kill_repeatedly

KILLS = 100


def run(bench: Bench) -> None:
    daemon = Daemon(bench.shell, bench.scratch / "daemon")
    busy = bench.shell.start(bench.workloads.native("self_timed.c"), 100_000)
    try:
        missing = kill_repeatedly(bench.shell, daemon, busy.pid,
                                  [random.uniform(0, 2.5) for _ in range(KILLS)])
    finally:
        daemon.close()
    bench.figure("missing for a kill and restart, on average", sum(missing) / KILLS, "s")
    bench.figure("missing for a kill and restart, at most", max(missing), "s", at_most=2)
