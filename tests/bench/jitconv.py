"""converting sampled code into JIT objects"""
import statistics
from pathlib import Path

from bench._frame import Bench
from bench._javac import javac_job
from harness.jdk import default_jdk
from harness.paths import BUILD


def _cpu_seconds(bench: Bench, directory: Path, runs: int) -> float:
    """The median for converting a slice from scratch."""
    times = []
    for _ in range(runs):
        for jit_object in directory.glob("*.jo"):
            jit_object.unlink()
        before = bench.children_cpu()
        bench.shell.run("opjitconv", "--slice", directory)
        times.append(bench.children_cpu() - before)
    return statistics.median(times)


def _synthetic(bench: Bench, count: int, size: int, methods_each: int, runs: int) -> float:
    directory = bench.scratch / f"slice-{count}"
    directory.mkdir()
    bench.shell.run(BUILD / "tests" / "bench" / "synthetic_slice", directory, count, size,
                    methods_each)
    return _cpu_seconds(bench, directory, runs)


def run(bench: Bench) -> None:
    bench.figure("3,000 methods, 10 MB, deep inlining: CPU",
                 _synthetic(bench, 3000, 3400, 30, runs=9), "s", at_most=0.1)
    for count in (100_000, 1_000_000):
        bench.figure(f"{count:,} methods in random order: CPU",
                     _synthetic(bench, count, 32, 1, runs=3), "s")
    bench.shell.run("operf", *javac_job(bench.shell, default_jdk()), timeout=1800)
    (recorded,) = (bench.scratch / "oprofile_data" / "samples" / "current").iterdir()
    bench.figure("a recording of javac: CPU", _cpu_seconds(bench, recorded, runs=9), "s",
                 at_most=0.1)
