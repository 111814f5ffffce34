"""javac at 1 kHz: whole stacks and their cost. BENCH_JDKS and BENCH_PARTS choose what runs"""
import os
import re
import time
from pathlib import Path

from bench._frame import Bench
from bench._javac import MAIN_THREAD, javac_job
from harness.jdk import VERSIONS, find_jdk
from harness.paths import Unavailable
from harness.shell import Process, Word
from harness.stacks import INTERPRETED, folded, select, share

PARTS = "self ordinary agentless loss"
MAIN_JDK = 17


def peak_megabytes(process: Process) -> float:
    """Watches the process until it ends."""
    peak = 0
    while process.status() is None:
        if match := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(match[1])
        time.sleep(0.05)
    return peak * 1024 / 1e6


def cpu_seconds(process: Process) -> float:
    """Of a process that has ended and is not yet reaped, with its children."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def open_to_all(job: list[Word]) -> None:
    """Lets any user read the source and write the classes."""
    classes = Path(str(job[-2]))
    classes.parent.chmod(0o755)
    for path in [classes, *classes.rglob("*")]:
        path.chmod(0o777)


def measure_operf(bench: Bench, job: list[Word], version: int, ordinary: bool) -> None:
    print(f" operf, JDK {version}{', as an ordinary user' if ordinary else ''}")
    data = bench.scratch / f"data-{version}-{ordinary}"
    open_to_all(job)
    recorder = bench.shell.start("operf", "-d", data, "-F", 1000, "bash", "-ec", '"$@"; times',
                                 "bash", *job, ordinary=ordinary)
    peak = peak_megabytes(recorder)
    times = re.findall(r"(\d+)m([\d.]+)s", recorder.wait().stdout)[-4:]
    job_cpu = sum(60 * int(minutes) + float(seconds) for minutes, seconds in times)
    stacks = folded(bench.shell, f"--session-dir={data}", ordinary=ordinary)
    main = select(stacks, lambda stack: stack.thread in MAIN_THREAD)
    size = sum(path.stat().st_size for path in data.rglob("*.ops"))

    def goal(value: float) -> float | None:
        return value if version == MAIN_JDK else None

    bench.figure("main-thread samples", main.total())
    bench.figure("whole main-thread stacks", share(main, lambda stack: stack.is_whole), "%",
                 at_least=goal(99.5) or 99)
    bench.figure("whole stacks, all threads", share(stacks, lambda stack: stack.is_whole), "%")
    bench.figure("main-thread stacks with all interpreted frames named",
                 share(main, lambda stack: INTERPRETED not in stack.frames), "%", at_least=99)
    bench.figure("the job's CPU", job_cpu, "s")
    bench.figure("collector and conversion / the job's CPU",
                 100 * (cpu_seconds(recorder) - job_cpu) / job_cpu, "%", at_most=goal(3))
    bench.figure("the collector's peak RSS", peak, "MB", at_most=goal(150))
    bench.figure(".ops bytes a sample", size / stacks.total(), at_most=goal(40))
    bench.figure("opreport -c", *bench.seconds(["opreport", "-c", f"--session-dir={data}"], runs=3),
                 "s", at_most=goal(1))


def measure_agentless(bench: Bench, job: list[Word], version: int) -> None:
    print(f" operf -p, JDK {version}, with no agent")
    data = bench.scratch / f"agentless-{version}"
    javac = bench.shell.start(*job)
    time.sleep(0.5)
    recorder = bench.shell.start("operf", "-d", data, "-F", 1000, "-p", javac.pid)
    javac.wait(timeout=600)
    recorder.wait()
    main = select(folded(bench.shell, f"--session-dir={data}"),
                  lambda stack: stack.thread in MAIN_THREAD)
    report = bench.shell.report(f"--session-dir={data}")
    java = report.samples(image=r"\.jo$|^anon |^\[interpreted")
    unnamed = report.samples(image=r"^anon ") + report.samples(r"^\[interpreted")
    bench.figure("Java samples with names", 100 - 100 * unnamed / java, "%", at_least=99)
    bench.figure("whole main-thread stacks", share(main, lambda stack: stack.is_whole), "%",
                 at_least=97)
    bench.figure("collector and conversion / the job's CPU",
                 100 * cpu_seconds(recorder) / cpu_seconds(javac), "%", at_most=4)


def measure_loss(bench: Bench, ordinary: bool) -> None:
    bench.shell.run("operf", "-d", f"loss-{ordinary}", "-F", 1000, "--ring-size=4M",
                    bench.workloads.native("stacks/busy_threads.c"), 32, 300, ordinary=ordinary)
    report = bench.shell.report(f"--session-dir=loss-{ordinary}")
    lost = sum(map(int, re.findall(r"(\d+) lost", report.header)))
    bench.figure(f"lost with 32 busy threads{', as an ordinary user' if ordinary else ''}",
                 100 * lost / (lost + report.total), "%", at_most=0.1)


def run(bench: Bench) -> None:
    os.umask(0o022)
    parts = os.environ.get("BENCH_PARTS", PARTS).replace(",", " ").split()
    versions = [*map(int, os.environ.get("BENCH_JDKS", "").replace(",", " ").split())] or VERSIONS
    compared = MAIN_JDK if MAIN_JDK in versions else versions[0]
    for version in versions if set(parts) - {"loss"} else ():
        try:
            job = javac_job(bench.shell, find_jdk(version))
            if "self" in parts:
                measure_operf(bench, job, version, ordinary=False)
            if "ordinary" in parts and version == compared and os.geteuid() == 0:
                measure_operf(bench, job, version, ordinary=True)
            if "agentless" in parts:
                measure_agentless(bench, job, version)
        except Unavailable as reason:
            print(f"  JDK {version} skipped: {reason}")
    if "loss" in parts:
        print(" operf, rings of 4 MB")
        for ordinary in (False, True) if os.geteuid() == 0 else (False,):
            measure_loss(bench, ordinary)
