"""However a run ends, what was recorded can be read, Java names included."""
import os
import signal
import time
from pathlib import Path

import pytest

from harness.shell import wait_until
from harness.timing import assert_matches_clock

ROUNDS = 10


@pytest.fixture
def java(workloads, any_jdk):
    return [any_jdk.java, "-cp", workloads.java("SelfTimed.java"), "SelfTimed", ROUNDS]


@pytest.fixture
def recorder(shell, java):
    """operf, with a JVM under it that has done its work and waits for input."""
    process = shell.start("operf", "sh", "-c", 'echo $$ >jvm.pid; exec "$@"', "sh", *java, "wait")
    process.wait_for("waiting")
    return process


def assert_methods_named(report, output):
    # A short run, so the interpreter's part of each method is larger than in test_accuracy.py.
    assert_matches_clock(report, output, points=4)


def test_failing_command(shell, java):
    run = shell.run("operf", *java, "fail", status=1)
    assert_methods_named(shell.report(), run.stdout)


def test_crashing_command(shell, workloads):
    run = shell.run("prlimit", "--core=0", "operf", workloads.native("self_timed.c"), 4, "crash",
                    status=128 + signal.SIGSEGV)
    assert_matches_clock(shell.report(), run.stdout)


def test_killed_jvm(shell, scratch, recorder):
    os.kill(int((scratch / "jvm.pid").read_text()), signal.SIGKILL)
    run = recorder.wait(status=128 + signal.SIGKILL)
    assert_methods_named(shell.report(), run.stdout)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_signalled_recorder(shell, scratch, recorder, name):
    jvm = Path("/proc") / (scratch / "jvm.pid").read_text().strip()
    recorder.signal(signal.Signals[name])
    wait_until(lambda: not jvm.exists(), "the signal to end the JVM")
    run = recorder.wait(status=128 + signal.Signals[name])
    assert_methods_named(shell.report(), run.stdout)


def test_killed_recorder_costs_two_seconds_at_most(shell, recorder):
    time.sleep(2)
    recorder.signal(signal.SIGKILL)
    run = recorder.wait(status=-signal.SIGKILL)
    assert_methods_named(shell.report(), run.stdout)
    wait_until(lambda: "finished" in recorder.stdout, "the JVM to finish unharmed")
    shell.run("operf", "true")


def cut(data):
    return data[:-7]


def flip(data):
    return data[:-7] + bytes([data[-7] ^ 0x10]) + data[-6:]


@pytest.mark.parametrize("damage, warning", [(cut, "cut short"), (flip, "damaged")])
def test_damaged_sample_file_gives_the_rest(shell, workloads, scratch, damage, warning):
    shell.run("operf", workloads.native("self_timed.c"), 25)
    whole = shell.report()
    path = max(scratch.rglob("*.ops"), key=lambda file: file.stat().st_size)
    path.write_bytes(damage(path.read_bytes()))
    report = shell.report()
    assert f"{path.name} is {warning}" in report.warnings + report.header
    assert whole.total / 3 < report.total <= whole.total
    assert report.percent("^timed_") > 90
