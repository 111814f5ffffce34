"""merging recordings of javac"""
from bench._frame import Bench
from bench._javac import javac_job
from harness.jdk import default_jdk

RUNS = 4


def run(bench: Bench) -> None:
    job = javac_job(bench.shell, default_jdk())
    recordings = [f"run{number}" for number in range(RUNS)]
    for name in recordings:
        (bench.scratch / name).mkdir()
        bench.shell.run("operf", f"--session-dir={name}", *job, timeout=1800)
    bench.figure("samples in one recording", bench.shell.report("--session-dir=run0").total)
    for count in 20, 100:
        seconds, peak = bench.usage("opsession", "merge", "-o", f"sum{count}",
                                    *recordings * (count // RUNS))
        bench.figure(f"{count} inputs: time", seconds, "s", at_most=10)
        bench.figure(f"{count} inputs: peak memory", peak, "MB")
