"""A perf map of 5 million lines, read by the collector while it samples"""
import os
import re
from pathlib import Path

from bench._frame import Bench
from harness.shell import wait_until
from harness.timing import PERIOD, own_times

LINES = 5_000_000


def run(bench: Bench) -> None:
    program = bench.workloads.native("mapped_jit.c")
    # The sampled code is in the last line, and runs while the collector reads the others.
    job = bench.shell.start(program, f"fill:{LINES - 1}", "name:0:hot", "wait", "run:0:hot:5000")
    try:
        job.wait_for("waiting")
        operf = str(bench.shell.commands / "operf")
        pid = os.posix_spawn(operf, [operf, "-d", str(bench.scratch / "oprofile_data"), "-p",
                                     str(job.pid)], os.environ,
                             file_actions=[(os.POSIX_SPAWN_OPEN, 2, str(bench.scratch / "log"),
                                            os.O_WRONLY | os.O_CREAT, 0o600)])
        wait_until(lambda: re.search("started", (bench.scratch / "log").read_text()), "operf")
        output = job.wait().stdout
        _, status, usage = os.wait4(pid, 0)
    finally:
        Path(f"/tmp/perf-{job.pid}.map").unlink(missing_ok=True)
    assert status == 0
    report = bench.shell.report()
    lost = re.search(r"(\d+) lost", report.header)
    assert lost
    named = report.samples("^hot$")
    bench.figure("operf's CPU time, with 5 s of sampling", usage.ru_utime + usage.ru_stime, "s",
                 at_most=5)
    bench.figure("operf's peak memory", usage.ru_maxrss * 1024 / 1e6, "MB", at_most=300)
    bench.figure("lost samples", int(lost[1]), at_most=0)
    bench.figure("samples, of those that the job's clock predicts",
                 100 * report.total * PERIOD / own_times(output)["hot"], "%", at_least=98)
    bench.figure("named, of the samples in generated code",
                 100 * named / (named + report.samples(image="^anon")), "%", at_least=100)
