"""what --alloc costs javac"""
from bench._frame import Bench
from bench._javac import javac_job
from harness.jdk import default_jdk
from harness.stacks import folded


def run(bench: Bench) -> None:
    job = javac_job(bench.shell, default_jdk())
    plain, sampled = bench.seconds(["operf", *job], ["operf", "--alloc", *job])
    bench.figure("javac under operf", plain, "s")
    bench.figure("allocations recorded", folded(bench.shell, "event:alloc").total() / 1e6, "MB",
                 at_least=100)
    bench.figure("slowdown by --alloc", 100 * (sampled / plain - 1), "%", at_most=3)
