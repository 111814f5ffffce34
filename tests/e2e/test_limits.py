"""When something runs out, operf adapts, or says what was lost and what to do."""
import re
import signal

import pytest

from harness.paths import need_program
from harness.timing import PERIOD, assert_matches_clock, own_times


def test_ring_overflow_is_counted_in_every_report(shell, workloads):
    recorder = shell.start("operf", "--ring-size=16K", "sh", "-ec",
                           'echo ready; read -r _; "$0" 10 wait', workloads.native("self_timed.c"))
    recorder.wait_for("ready")
    recorder.signal(signal.SIGSTOP)
    recorder.send("\n")
    recorder.wait_for("waiting")
    recorder.signal(signal.SIGCONT)
    run = recorder.wait()
    report = shell.report()
    match = re.search(r"(\d+) lost", report.header)
    assert match, report
    lost = int(match[1])
    assert lost > 300
    assert lost + report.total == pytest.approx(sum(own_times(run.stdout).values()) / PERIOD, 0.2)
    assert match[0] in shell.run("opreport").stdout
    assert report.percent("^timed_") > 90


@pytest.mark.parametrize("limit", ["--memlock=65536", "--memlock=0", "--nofile=64:4096"])
def test_low_limits_are_adapted_to(shell, workloads, limit):
    run = shell.run("prlimit", limit, "operf", workloads.native("self_timed.c"), 4, ordinary=True)
    assert_matches_clock(shell.report(), run.stdout)


def test_command_keeps_its_own_descriptor_limit(shell):
    assert shell.run("prlimit", "--nofile=64:4096", "operf", "sh", "-c",
                     "ulimit -n").stdout == "64\n"


def test_too_few_descriptors_names_the_limit(shell, workloads):
    target = shell.start(workloads.native("lifecycle.c"), "threads", ordinary=True)
    target.wait_for("waiting")
    run = shell.run("prlimit", "--nofile=24", "operf", "--duration=1s", "-p", target.pid,
                    ordinary=True, status=None)
    assert run.returncode > 0
    assert "ulimit -n" in run.stderr


@pytest.mark.root
def test_full_disk_spares_the_program_and_what_was_written(shell, workloads, scratch):
    if shell.run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    (scratch / "disk").mkdir()
    holder = shell.start("unshare", "--mount", "sh", "-ec",
                         "mount -t tmpfs -o size=1m none disk; echo mounted; read -r _")
    holder.wait_for("mounted")
    inside = [need_program("nsenter", "util-linux"), f"--target={holder.pid}", "--mount", "--root",
              "--wd"]
    recorder = shell.start(*inside, "operf", "-d", "disk/data", "sh", "-ec",
                           '"$0" 5; sleep 2; cat /dev/zero >disk/filler || "$1" 30 wait',
                           workloads.native("self_timed.c"),
                           workloads.native("self_timed.c", "-DPREFIX=later"))
    run = recorder.wait(status=None)
    assert "finished" in run.stdout
    assert re.search("operf.*No space left", run.stderr), run
    shell.run(*inside, "cp", "-r", "disk/data", "oprofile_data")
    assert_matches_clock(shell.report(), run.stdout[:run.stdout.index("timed later_")])
