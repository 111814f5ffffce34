"""100 SIGKILLs of the daemon at random moments, each followed by a restart"""
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from bench._frame import Bench
from harness.daemon import Daemon
from harness.kills import kill_repeatedly

KILLS = 100
DAEMONS = 2  # side by side, to save time


def run(bench: Bench) -> None:
    busy = bench.shell.start(bench.workloads.native("self_timed.c"), 100_000)

    def series(number: int) -> list[float]:
        lives = [random.uniform(0, 2.5) for _ in range(KILLS // DAEMONS)]
        with closing(Daemon(bench.shell, bench.scratch / f"daemon{number}")) as daemon:
            return kill_repeatedly(bench.shell, daemon, busy.pid, lives)

    with ThreadPoolExecutor(DAEMONS) as pool:
        missing = [value for values in pool.map(series, range(DAEMONS)) for value in values]
    bench.figure("missing for a kill and restart, on average", sum(missing) / KILLS, "s")
    bench.figure("missing for a kill and restart, at most", max(missing), "s", at_most=2)
