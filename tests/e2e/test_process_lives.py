"""Processes and threads that come and go."""
import os
import re
from pathlib import Path

import pytest

from harness.paths import BUILD, SOURCE
from harness.shell import wait_until
from harness.timing import PERIOD, assert_matches_clock, own_times


def test_child_inherits_the_maps(shell, workloads):
    run = shell.run("operf", workloads.native("lifecycle.c"), "fork")
    assert_matches_clock(shell.report(), run.stdout)


def test_exec_puts_another_program_at_the_same_addresses(shell, workloads):
    run = shell.run("operf", workloads.native("lifecycle.c", "-no-pie"), "exec",
                    workloads.native("self_timed.c", "-no-pie"), 3)
    report = shell.report()
    assert_matches_clock(report, run.stdout)
    assert [row.application for row in report.find("^in_parent$")] == ["lifecycle"]
    assert [row.application for row in report.find("^timed_half$")] == ["self_timed"]


def test_thousands_of_5_ms_processes(shell, workloads, scratch):
    program = workloads.native("lifecycle.c")
    run = shell.run("operf", program, "swarm", 2000, program, "brief")
    assert_matches_clock(shell.report(), run.stdout)
    assert len(list((scratch / "oprofile_data").rglob("*"))) < 100, "they should share files"


def test_thread_outlives_the_main_thread(shell, workloads):
    run = shell.run("operf", workloads.native("lifecycle.c"), "leaderless")
    assert_matches_clock(shell.report(), run.stdout)


def attach_and_release(shell, target, *options):
    recorder = shell.start("operf", *options, "-p", target.pid)
    recorder.wait_for("Profiler started")
    output = target.wait().stdout
    recorder.wait()
    return output


def test_attach_after_the_main_thread_has_gone(shell, workloads):
    target = shell.start(workloads.native("lifecycle.c"), "leaderless")
    wait_until(lambda: "zombie" in Path(f"/proc/{target.pid}/status").read_text(), "its exit")
    output = attach_and_release(shell, target)
    assert_matches_clock(shell.report(), output)


def test_attach_during_thread_creation_sees_every_thread_once(shell, workloads):
    target = shell.start(workloads.native("lifecycle.c"), "threads")
    target.wait_for("waiting")
    output = attach_and_release(shell, target, "--separate-thread")
    threads = len(re.findall("^timed ", output, re.MULTILINE))
    each = own_times(output)["in_thread"] / threads / PERIOD
    [row] = shell.report().find("^in_thread$")
    counts = [count for count in row.counts if count]
    assert len(counts) == threads > 5
    assert all(0.5 * each < count < 1.7 * each for count in counts), counts


def test_mapped_on_one_cpu_and_sampled_on_another(shell, workloads):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    libraries = [workloads.library("timed_plugin.c", f"-DWORK={work}", name=f"lib{work}.so")
                 for work in ("even", "odd")]
    run = shell.run("operf", workloads.native("lifecycle.c"), "migrate", *cpus, *libraries)
    assert_matches_clock(shell.report(), run.stdout, points=3)


@pytest.mark.root
def test_reused_pid_inherits_no_jit_names(shell, workloads):
    """In a PID namespace of its own, where the next pid can be chosen."""
    namespace = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if shell.run(*namespace, "test", "-w", "/proc/sys/kernel/ns_last_pid", status=None).returncode:
        pytest.skip("cannot choose pids in a new PID namespace")
    jit = workloads.native("tiny_jit.c", f"-I{SOURCE}", BUILD / ".libs" / "libop-agent.a")
    script = """for mode in mprotect unlogged; do
                    echo 499 >/proc/sys/kernel/ns_last_pid
                    setarch -R "$0" $mode & wait $!; echo "pid $!"
                done"""
    run = shell.run(*namespace, "operf", "sh", "-ec", script, jit)
    assert re.findall(r"pid (\d+)", run.stdout) == ["500", "500"]
    report = shell.report()
    times = own_times(run.stdout)
    assert report.samples("^first$") == pytest.approx(times["first"] / PERIOD, 0.2)
    assert report.samples(image="^anon ") == pytest.approx(times["unlogged"] / PERIOD, 0.2)
