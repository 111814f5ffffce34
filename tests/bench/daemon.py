"""the daemon's cost at 99 Hz with whole stacks, once it has started"""
import os
import time

from bench._daemon import busy_seconds, cpu_seconds, megabytes
from bench._frame import Bench
from bench._javac import javac_job
from harness.daemon import Daemon
from harness.jdk import default_jdk
from harness.paths import Unavailable
from harness.shell import Word

IDLE_SECONDS = 20


def run(bench: Bench) -> None:
    if os.geteuid() != 0:
        raise Unavailable("the daemon needs root")
    javac = javac_job(bench.shell, default_jdk())
    service = bench.workloads.java("SelfTimed.java")
    spinner = bench.workloads.native("self_timed.c")
    daemon = Daemon(bench.shell, bench.scratch / "daemon")
    daemon.control("--start")
    try:
        pid = daemon.pid()
        assert pid

        def share_of_work(*commands: list[Word]) -> float:
            own, busy = cpu_seconds(pid), busy_seconds()
            for process in [bench.shell.start(*command) for command in commands]:
                process.wait(timeout=600)
            time.sleep(1.5)
            own = cpu_seconds(pid) - own
            return 100 * own / (busy_seconds() - busy - own)

        # The first samples make it read the kernel's symbols and the libraries' tables.
        share_of_work(javac)
        steady = share_of_work([default_jdk().java, "-cp", service, "SelfTimed", 300],
                               [spinner, 300])
        bench.figure("busy with a Java and a C program", steady, "%", at_most=0.5)
        bench.figure("busy with javac, which compiles all the time", share_of_work(javac), "%",
                     at_most=0.5)
        time.sleep(3)
        before = cpu_seconds(pid)
        time.sleep(IDLE_SECONDS)
        bench.figure("idle, of one CPU", 100 * (cpu_seconds(pid) - before) / IDLE_SECONDS, "%",
                     at_most=0.1)
        bench.figure("peak RSS", megabytes(pid, "VmHWM"), "MB", at_most=100)
    finally:
        daemon.close()
