"""opreport -l on millions of samples"""
import json
import os

from bench._frame import Bench
from harness.paths import BUILD


def _peak_megabytes(command: list[str]) -> float:
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    assert status == 0
    return usage.ru_maxrss * 1024 / 1e6


def _record(bench: Bench, count: int) -> list[str]:
    """Gives the command that reports on the new recording."""
    directory = bench.scratch / str(count)
    slice_directory = directory / "samples" / "current" / "20260101T000000.000000Z-000000"
    slice_directory.mkdir(parents=True)
    bench.shell.run(BUILD / "tests" / "bench" / "synthetic_samples", slice_directory, count,
                    timeout=1800)
    command = [str(bench.shell.commands / "opreport"), "-l", f"--session-dir={directory}"]
    report = json.loads(bench.shell.run(*command, "--format=json", "-t", 100).stdout)
    assert report["columns"][0]["total"] == count
    return [*command, "-n", "-o", str(directory / "report.txt")]


def run(bench: Bench) -> None:
    small, large = _record(bench, 1_000_000), _record(bench, 10_000_000)
    short, long = bench.seconds(small, large)
    bench.figure("1 million samples: time", short, "s")
    bench.figure("10 million samples: time", long, "s", at_most=2)
    bench.figure("10 million samples: peak memory", _peak_megabytes(large), "MB", at_most=300)
    bench.figure("time for 10 million over 1 million", long / short, "x", at_most=10)
