"""the cost of --wall with 1,000 sleeping threads, and to a program that switches often"""
import statistics
import time
from pathlib import Path

from bench._frame import Bench
from harness.timing import own_times

SECONDS = 5
TURNS = 10000  # each is two switches
SWITCHES_PER_SECOND = 50000


def sleeping_threads(bench: Bench, program: Path) -> None:
    operf = bench.shell.start("operf", "--wall", program, "idle", 1000)
    operf.wait_for("waiting")

    def cpu_seconds() -> float:
        return sum(int(path.read_text().split()[0])
                   for path in Path(f"/proc/{operf.pid}/task").glob("*/schedstat")) / 1e9

    time.sleep(2.5)  # each stack is read once
    before = cpu_seconds()
    time.sleep(SECONDS)
    bench.figure("operf --wall with 1,000 sleeping threads, of one CPU",
                 100 * (cpu_seconds() - before) / SECONDS, "%", at_most=2)
    operf.wait()


def switching(bench: Bench, program: Path) -> None:
    def run_with(work: int, *operf: str) -> dict[str, int]:
        return own_times(bench.shell.run(*operf, program, "relay", TURNS, work).stdout)

    empty, loaded = run_with(0)["cpu"], run_with(10000)["cpu"]
    wanted = 2 * TURNS * 1e9 / SWITCHES_PER_SECOND
    work = max(0, round(10000 * (wanted - empty) / (loaded - empty)))
    runs = [(run_with(work), run_with(work, "operf"), run_with(work, "operf", "--wall"))
            for _ in range(7)]
    bench.figure("switches in a second of CPU time",
                 statistics.median(2 * TURNS * 1e9 / run[0]["cpu"] for run in runs))
    for clock, name in ("cpu", "CPU time"), ("life", "elapsed time"):
        plain, wall = (statistics.median(100 * (run[i][clock] / run[0][clock] - 1) for run in runs)
                       for i in (1, 2))
        bench.figure(f"its {name}, more under operf", plain, "%")
        bench.figure(f"its {name}, more under operf --wall", wall, "%", at_most=10)


def run(bench: Bench) -> None:
    program = bench.workloads.native("waits.c")
    sleeping_threads(bench, program)
    switching(bench, program)
