"""javac compiling its own source at 1 kHz: how much is named, and how soon"""
import re
from pathlib import Path

from bench._frame import Bench
from bench._javac import javac_job
from harness.jdk import default_jdk
from harness.paths import need_program

UNKNOWN = re.compile(r"anon |\[(unknown|heap|stack)\]")


def run(bench: Bench) -> None:
    jdk = default_jdk()
    job = javac_job(bench.shell, jdk)
    bench.shell.run("operf", "-F", 1000, *job, timeout=600)
    report = bench.shell.report()
    user = report.total - report.samples(image="kallsyms|vmlinux")
    unknown = sum(row.samples for row in report.rows
                  if UNKNOWN.match(row.image) or UNKNOWN.match(row.symbol))
    bench.figure(f"user samples, JDK {jdk.version}", user)
    bench.figure("in no known image or code", 100 * unknown / user, "%", at_most=0.1)

    # perf gets the same rate and call chains, and a map of the JVM's code to take names from.
    perf = need_program("perf", "linux-perf")
    perf_map = ["-J-XX:+UnlockDiagnosticVMOptions", "-J-XX:+DumpPerfMapAtExit"]
    recording = bench.shell.run(
        perf, "record", "-q", "-g", "-F", 1000, "-e", "cpu-clock", "sh", "-c", 'echo $$; exec "$@"',
        "sh", *job, *(perf_map if jdk.version >= 17 else []), timeout=600)
    perf_report = [perf, "report", "--stdio", "-i", "perf.data"]
    try:
        ours, theirs, flat = bench.seconds(["opreport", "-l"], perf_report,
                                           [*perf_report, "--no-children", "-g", "none"])
    finally:
        Path(f"/tmp/perf-{int(recording.stdout.split()[0])}.map").unlink(missing_ok=True)
    bench.figure("opreport -l", ours, "s")
    bench.figure("perf report --stdio", theirs, "s")
    bench.figure("perf report --stdio --no-children -g none", flat, "s")
    bench.figure("opreport / the faster perf report", ours / min(theirs, flat), at_most=1)
