"""the cost of --wall with 1,000 sleeping threads, and to a program that switches often"""
import os
import statistics
import time
from pathlib import Path

from bench._frame import Bench
from harness.timing import own_times

SECONDS = 5
TURNS = 10000  # each is two switches
SWITCHES_PER_SECOND = 50000
ROUNDS = 12
GOALS = {"operf": None, "operf --wall": 10, "operf --wall -F 200": None}


def cpu_time(pid: int) -> int:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def sleeping_threads(bench: Bench, program: Path) -> None:
    operf = bench.shell.start("operf", "--wall", program, "idle", 1000)
    operf.wait_for("waiting")
    time.sleep(2.5)  # each stack is read once
    before = cpu_time(operf.pid)
    time.sleep(SECONDS)
    bench.figure("operf --wall with 1,000 sleeping threads, of one CPU",
                 100 * (cpu_time(operf.pid) - before) / 1e9 / SECONDS, "%", at_most=2)
    operf.wait()


def relay(bench: Bench, program: Path, work: int, *operf: str) -> dict[str, int]:
    """The program's own times, and the recorder's CPU time meanwhile."""
    # operf reads symbols once, after the first samples, which is no cost of switching.
    script = (f"{program} relay 1000 {work} >/dev/null; echo waiting; read line; "
              f"{program} relay {TURNS} {work}; echo finished; read line")
    parent = bench.shell.start(*operf, "sh", "-c", script)
    parent.wait_for("waiting")
    time.sleep(1.5 if operf else 0)
    before = cpu_time(parent.pid)
    parent.send("\n")
    parent.wait_for("finished")
    recorder = cpu_time(parent.pid) - before
    parent.send("\n")
    return own_times(parent.wait().stdout) | {"recorder": recorder}


def switching(bench: Bench, program: Path) -> None:
    empty, loaded = (statistics.median(relay(bench, program, work)["cpu"] for _ in range(3))
                     for work in (0, 10000))
    wanted = 2 * TURNS * 1e9 / SWITCHES_PER_SECOND
    work = max(0, round(10000 * (wanted - empty) / (loaded - empty)))
    ways = ["", *GOALS]
    rounds = []
    for _ in range(int(os.environ.get("BENCH_RUNS", ROUNDS))):
        rounds.append({way: relay(bench, program, work, *way.split()) for way in ways})
        ways.append(ways.pop(0))
    bench.figure("switches in a second of CPU time",
                 statistics.median(2 * TURNS * 1e9 / runs[""]["cpu"] for runs in rounds))
    for way, goal in GOALS.items():
        for clock, name in ("cpu", "CPU time"), ("life", "elapsed time"):
            ratio = statistics.median(runs[way][clock] / runs[""][clock] for runs in rounds)
            bench.figure(f"its {name}, more under {way}", 100 * (ratio - 1), "%", at_most=goal)
        bench.figure(f"CPU time of {way}, to the program's", statistics.median(
            100 * runs[way]["recorder"] / runs[""]["cpu"] for runs in rounds), "%")


def run(bench: Bench) -> None:
    program = bench.workloads.native("waits.c")
    sleeping_threads(bench, program)
    switching(bench, program)
