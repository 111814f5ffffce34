"""A five-minute query in stores of 10 and 1,000 slices"""
import time

from bench._frame import Bench
from harness.paths import BUILD

SLICE = 600


def _query(bench: Bench, slices: int) -> list[str]:
    """Makes a store, and gives the command that asks for five minutes in the middle of it."""
    directory = bench.scratch / str(slices)
    bench.shell.run(BUILD / "tests" / "bench" / "synthetic_store",
                    directory / "samples" / "current", int(time.time()) - slices * SLICE, slices,
                    timeout=1800)
    middle = slices // 2 * SLICE
    words = [f"--session-dir={directory}", f"--from=+{middle - 150}s", f"--to=+{middle + 150}s"]
    assert bench.shell.report(*words).total == 300 * 20
    return ["opreport", "-l", *words]


def run(bench: Bench) -> None:
    small, large = bench.seconds(_query(bench, 10), _query(bench, 1000), runs=31)
    bench.figure("10 slices: time", small * 1000, "ms")
    bench.figure("1,000 slices: time", large * 1000, "ms")
    bench.figure("time for 1,000 over 10", large / small, "x", at_most=2)
