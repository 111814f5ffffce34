"""javac at 1 kHz under operf, perf and Java Flight Recorder, in turns"""
import os
import re
import statistics
import time
from collections import Counter
from pathlib import Path
from typing import Callable

from bench._frame import Bench
from bench._javac import MAIN_THREAD, javac_job
from harness.jdk import Jdk, default_jdk
from harness.paths import need_program
from harness.shell import Word
from harness.stacks import folded, select, share

# The number of samples, and the percentage of the main thread's stacks that reach its root.
Outcome = tuple[int, float]


def read_operf(bench: Bench, data: Path) -> Outcome:
    stacks = folded(bench.shell, f"--session-dir={data}")
    main = select(stacks, lambda stack: stack.thread in MAIN_THREAD)
    return stacks.total(), share(main, lambda stack: stack.is_whole)


def read_perf(bench: Bench, data: Path) -> Outcome:
    script = bench.shell.run("perf", "script", "-i", data, "--no-inline", "--max-stack", 4096,
                             "-F", "comm,tid,ip,dso", timeout=1800).stdout
    samples = [sample.strip().partition("\n") for sample in script.split("\n\n") if sample.strip()]
    main = Counter(thread for thread, _, _ in samples if thread.split()[0] == "javac")
    thread, count = main.most_common(1)[0]
    # The launcher's library is where the main thread starts.
    rooted = sum(name == thread and "libjli" in frames for name, _, frames in samples)
    return len(samples), 100 * rooted / count


def read_flight(bench: Bench, jdk: Jdk, data: Path) -> Outcome:
    text = bench.shell.run(jdk.home / "bin" / "jfr", "print", "--events", "jdk.ExecutionSample",
                           "--stack-depth", 2048, data, timeout=600).stdout
    samples = text.split("jdk.ExecutionSample {")[1:]
    main = [sample for sample in samples if re.search(r'sampledThread = "main"', sample)]
    return len(samples), 100 * sum("javac.Main.main(" in sample for sample in main) / len(main)


def flight_options(bench: Bench, data: Path) -> list[Word]:
    """Only execution samples, with stacks as deep as it allows."""
    settings = bench.scratch / "samples.jfc"
    settings.write_text('<configuration version="2.0"><event name="jdk.ExecutionSample">'
                        '<setting name="enabled">true</setting>'
                        '<setting name="period">1 ms</setting></event></configuration>')
    return ["-J-XX:FlightRecorderOptions=stackdepth=2048",
            f"-J-XX:StartFlightRecording=filename={data},settings={settings}"]


def cpu_and_elapsed(bench: Bench, command: list[Word]) -> tuple[float, float]:
    before, start = bench.children_cpu(), time.perf_counter()
    bench.shell.run(*command, timeout=600)
    elapsed = time.perf_counter() - start
    return bench.children_cpu() - before, elapsed


def run(bench: Bench) -> None:
    jdk = default_jdk()
    job = javac_job(bench.shell, jdk)
    ours, chains, copies, flight = (bench.scratch / name for name in
                                    ("ours", "chains.data", "copies.data", "flight.jfr"))
    perf = [need_program("perf", "linux-perf"), "record", "-qN", "-F", 1000, "-e", "cpu-clock"]
    tools: dict[str, tuple[list[Word], Path, Callable[[Bench, Path], Outcome]]] = {
        "operf": (["operf", "-d", ours, "-F", 1000, *job], ours, read_operf),
        "perf record -g": ([*perf, "-g", "-o", chains, *job], chains, read_perf),
        "perf record --call-graph dwarf":
            ([*perf, "--call-graph", "dwarf", "-o", copies, *job], copies, read_perf),
        "Java Flight Recorder": ([job[0], *flight_options(bench, flight), *job[1:]], flight,
                                 lambda bench, data: read_flight(bench, jdk, data)),
    }
    commands = {"alone": job, **{name: command for name, (command, _, _) in tools.items()}}
    turns = [{name: cpu_and_elapsed(bench, command) for name, command in commands.items()}
             for _ in range(int(os.environ.get("BENCH_RUNS", 5)))]
    bench.figure("javac's own CPU time", statistics.median(turn["alone"][0] for turn in turns), "s")
    for name, (_, data, read) in tools.items():
        print(f" {name}")
        for clock, title in enumerate(("CPU time, with the profiler's", "elapsed time")):
            more = [100 * (turn[name][clock] / turn["alone"][clock] - 1) for turn in turns]
            bench.figure(f"more {title} ({min(more):.0f} to {max(more):.0f})",
                         statistics.median(more), "%")
        samples, whole = read(bench, data)
        files = (data / "samples" / "current").rglob("*") if data.is_dir() else [data]
        bench.figure("samples", samples)
        bench.figure("whole main-thread stacks", whole, "%")
        bench.figure("bytes a sample, all files",
                     sum(path.stat().st_size for path in files if path.is_file()) / samples)
