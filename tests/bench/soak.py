"""the daemon under a build, JVMs and short processes. BENCH_MINUTES sets the length (30)"""
import os
import re
import statistics
import time
from pathlib import Path
from typing import NamedTuple

from bench._daemon import megabytes
from bench._frame import Bench
from harness.daemon import Daemon
from harness.jdk import default_jdk
from harness.paths import BUILD, SOURCE, Unavailable

SHORT_PROCESSES = 100_000
ROUNDS = 100
SIZE_LIMIT = 8 << 20


class Reading(NamedTuple):
    memory: float
    descriptors: int
    stored: int


def stored_bytes(directory: Path) -> int:
    total = 0
    for parent, _, names in os.walk(directory):
        for name in names:
            try:
                total += os.stat(f"{parent}/{name}").st_size
            except FileNotFoundError:
                continue
    return total


def start_load(bench: Bench, daemon: Daemon) -> None:
    """It goes on until the shell is closed."""
    java = f"{default_jdk().java} -cp {bench.workloads.java('SelfTimed.java')}"
    bench.shell.start(
        "sh", "-c", f"while :; do find {SOURCE}/libop -name '*.c' | xargs -P 2 -n 1 gcc -O2 -w "
        f"-include {BUILD}/config.h -I{SOURCE} -c -o /dev/null; done")
    bench.shell.start(
        "sh", "-c", f"while :; do {java} SelfTimed 5; sleep 2; {java} "
        f"-agentpath:{bench.shell.agent}=dir={daemon.logs} SelfTimed 5; sleep 2; done >/dev/null")


def run(bench: Bench) -> None:
    if os.geteuid() != 0:
        raise Unavailable("the daemon needs root")
    seconds = 60 * float(os.environ.get("BENCH_MINUTES", 30))
    swarm = bench.workloads.native("lifecycle.c")
    daemon = Daemon(bench.shell, bench.scratch / "daemon")
    daemon.control("--start", "--slice=1m", f"--max-size={SIZE_LIMIT}")
    readings = []
    try:
        pid = daemon.pid()
        assert pid
        start_load(bench, daemon)
        start = time.monotonic()
        for done in range(1, ROUNDS + 1):
            bench.shell.run(swarm, "swarm", SHORT_PROCESSES // ROUNDS, "/bin/true", timeout=600)
            time.sleep(max(start + seconds * done / ROUNDS - time.monotonic(), 0))
            readings.append(Reading(megabytes(pid, "VmRSS"), len(os.listdir(f"/proc/{pid}/fd")),
                                    stored_bytes(daemon.directory / "samples" / "current")))
        peak = megabytes(pid, "VmHWM")
    finally:
        daemon.close()
    log = (daemon.directory / "samples" / "oprofiled.log").read_text()
    samples, lost = map(int, re.findall(r"ended after (\d+) samples, with (\d+) lost", log)[-1])
    second, last = readings[ROUNDS // 4:ROUNDS // 2], readings[-ROUNDS // 4:]
    for field, unit in ("memory", "MB"), ("descriptors", ""):
        early, late = (statistics.median(getattr(reading, field) for reading in quarter)
                       for quarter in (second, last))
        bench.figure(f"{field}, median of the second quarter", early, unit)
        bench.figure(f"{field}, median of the last quarter", late, unit, at_most=1.2 * early)
    bench.figure("peak RSS", peak, "MB", at_most=100)
    bench.figure("most stored / the size limit",
                 max(reading.stored for reading in readings) / SIZE_LIMIT, at_most=1)
    bench.figure("samples", samples)
    bench.figure("lost", 100 * lost / (lost + samples), "%", at_most=0.1)
