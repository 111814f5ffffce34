"""the fixed cost of a recording"""
from bench._frame import Bench
from harness.paths import need_program


def run(bench: Bench) -> None:
    ours, theirs = bench.seconds(["operf", "true"],
                                 [need_program("perf", "linux-perf"), "record", "true"], runs=9)
    bench.figure("operf true", ours, "s")
    bench.figure("perf record true", theirs, "s")
    bench.figure("operf / perf record", ours / theirs, at_most=0.2)
