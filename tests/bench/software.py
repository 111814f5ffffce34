"""Programs that others wrote, under operf and perf at once. BENCH_PARTS chooses which run"""
import os
import re
import signal
from pathlib import Path

from bench._agreement import Agreement
from bench._frame import Bench
from bench._software import JOBS, Job
from harness.paths import Unavailable, need_program
from harness.shell import Shell, wait_until


def record(shell: Shell, job: Job, directory: Path) -> int:
    """Gives the job's pid. Neither recorder is the other's child, so neither samples the other."""
    ours = shell.start("operf", "-d", directory / "session", "-F", 1999, "sh", "-c",
                       'echo $$; read -r _; exec "$@"', "sh", *job.command, cwd=directory)
    pid = int(wait_until(lambda: ours.stdout, "the job's pid"))
    theirs = shell.start("perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", 2003, "-p", pid,
                         "-o", directory / "perf.data", "sh", "-c", "echo attached; exec cat")
    theirs.wait_for("attached")
    ours.send("\n")
    if job.ready:
        ours.wait_for(job.ready)
        for client in job.clients:
            shell.run(*client)
        os.kill(pid, signal.SIGTERM)
    ours.wait(None if job.ready else 0, timeout=600)
    theirs.wait(None)
    return pid


def measure(bench: Bench, directory: Path) -> None:
    stats = bench.shell.run("opreport", "--verbose=stats", f"--session-dir={directory}/session")
    counts = {name: int(count) for name, count in
              re.findall(r"^  ([a-z-]+) +(\d+) +[\d.]+% ", stats.stdout + stats.stderr, re.M)}
    named = counts.pop("named") + counts.pop("interpreted")
    samples = named + counts.pop("unnamed") + counts.pop("interpreted-unnamed")
    agreement = Agreement(bench.shell, directory / "session", directory / "perf.data")
    disputed = agreement.most_disputed()
    bench.figure("samples", samples)
    bench.figure("named", 100 * named / samples, "%")
    bench.figure("named by perf", agreement.named_by_perf, "%")
    for ending, count in counts.items():
        bench.figure(f"stacks: {ending}", 100 * count / samples, "%")
    bench.figure("overlap with perf report", agreement.overlap(), "%")
    bench.figure("largest difference in the top ten", agreement.difference(disputed),
                 f"points, {disputed[1]} in {disputed[0]}")


def run(bench: Bench) -> None:
    need_program("perf", "linux-perf")
    os.umask(0o022)
    parts = os.environ.get("BENCH_PARTS", "").replace(",", " ").split()
    for prepare in JOBS:
        if parts and prepare.__name__ not in parts:
            continue
        print(f" {prepare.__name__}")
        directory = bench.scratch / prepare.__name__
        directory.mkdir()
        try:
            pid = record(bench.shell, prepare(bench.shell, directory), directory)
        except Unavailable as reason:
            print(f"  skipped: {reason}")
            continue
        try:
            measure(bench, directory)
        finally:
            Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
