"""ocount, on a workload that causes a known number of events."""
import os
import re
import signal
from pathlib import Path

import pytest

PARANOIA = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
START_UP = 300  # page faults, at most
users = pytest.mark.parametrize("ordinary", [False, True], ids=["self", "ordinary"])


@pytest.fixture
def counted(workloads):
    return workloads.native("counted.c")


def counts(text):
    rows = [line.rsplit(",", 2) for line in text.split()]
    assert all(share == "100.00" for _, _, share in rows), text
    return {key: int(count) for key, count, _ in rows}


@users
def test_faults_and_time_include_children(shell, counted, ordinary):
    found = counts(shell.run("ocount", "-b", "-e", "page-faults,task-clock", "sh", "-c",
                             '"$0" 5000 0 100; "$0" 3000 0 100', counted, ordinary=ordinary).stdout)
    assert 8000 <= found["page-faults"] <= 8000 + 3 * START_UP
    # Unlike a thread's own clock, task-clock includes time that a hypervisor took.
    assert 0.19e9 <= found["task-clock"] <= 0.35e9


@pytest.mark.root
def test_context_switches_match_the_kernels_own_tally(shell, counted):
    run = shell.run("ocount", "-b", "-e", "cs", counted, 0, 300, 0)
    assert counts(run.stdout)["cs"] == pytest.approx(int(run.stderr.split()[1]), abs=15)
    assert counts(run.stdout)["cs"] > 250


@pytest.mark.root
def test_kernel_and_user_fields(shell, counted):
    found = counts(shell.run("ocount", "-b", "-e", "faults:0:0:1,faults:0:1:0", "-e", "faults",
                             counted, 2000, 0, 0).stdout)
    assert found["faults:0:0:1"] >= 2000 > START_UP > found["faults:0:1:0"]
    assert found["faults:0:0:1"] + found["faults:0:1:0"] == found["faults"]


@pytest.mark.skipif(PARANOIA != 2, reason="kernel.perf_event_paranoid is not 2")
def test_what_a_user_may_not_count_is_never_shown_as_zero(shell):
    run = shell.run("ocount", "-b", "true", ordinary=True)
    assert "left out" in run.stderr and all(counts(run.stdout).values())
    for words, needed in (["-e", "cs", "true"], 1), (["-s"], 0):
        run = shell.run("ocount", *words, ordinary=True, status=1)
        assert f"perf_event_paranoid={needed}" in run.stderr and not run.stdout


def test_layout_is_oprofiles(shell, counted):
    assert re.fullmatch(
        r"\nEvents were actively counted for (\d+ nanoseconds|\d+\.\d seconds)\.\n"
        rf"Event counts \(actual\) for {counted}:\n"
        r"\tEvent {20}Count {20}% time counted\n\tpage-faults {14}2,\d{3} {20}100\.00\n",
        shell.run("ocount", "-e", "page-faults", counted.name, 2000, 0, 0,
                  env={"PATH": f"{shell.commands}:{counted.parent}"}).stdout)


def test_cycles_are_counted_or_replaced_with_a_notice(shell):
    run = shell.run("ocount", "-b", "-e", "CPU_CLK_UNHALTED", "true")
    assert counts(run.stdout)["cpu-clock" if "instead" in run.stderr else "CPU_CLK_UNHALTED"] > 0


@users
@pytest.mark.parametrize("mode", ["-p", "-r"])
def test_running_tasks_are_counted_until_they_end(shell, counted, mode, ordinary):
    target = shell.start(counted, 4000, 0, 0, "thread", ordinary=ordinary)
    target.wait_for("waiting")
    worker = target.stderr.split()[1]
    ids = f"{target.pid},{worker if mode == '-r' else target.pid}"
    counter = shell.start("ocount", "-bt", "-e", "faults", mode, ids, ordinary=ordinary)
    counter.wait_for("to stop counting")
    target.wait()
    found = counts(counter.wait().stdout)
    assert 4000 <= found.pop(f"{worker},faults") <= 4050
    assert found.pop(f"{target.pid},faults") < 50 and not found


@pytest.mark.root
def test_cpus_are_counted_apart_until_a_signal(shell, counted):
    cpu = max(os.sched_getaffinity(0))
    everywhere = shell.start("ocount", "-sbc", "-e", "faults")
    one = shell.start("ocount", "-C", cpu, "-c", "-e", "faults")
    for counter in everywhere, one:
        counter.wait_for("to stop counting")
    shell.run("taskset", "-c", cpu, counted, 9000, 0, 0)
    everywhere.signal(signal.SIGINT)
    one.signal(signal.SIGTERM)
    found = counts(everywhere.wait().stdout)
    assert len(found) == os.cpu_count() and found[f"{cpu},faults"] >= 9000
    heading, row = (line.split() for line in one.wait().stdout.splitlines()[3:])
    assert heading[:3] == ["Event", "CPU", "Count"] and row[1] == str(cpu)
    assert int(row[2].replace(",", "")) >= 9000


def test_intervals_add_up_to_the_total(shell, counted):
    lines = shell.run("ocount", "-b", "-i", 100, "-e", "faults", "sh", "-c",
                      '"$0" 3000 0 0; sleep 0.35; "$0" 3000 0 0', counted).stdout.split()
    assert len(lines) >= 4
    assert all(re.fullmatch(r"timestamp,\d{10}\.\d", line) for line in lines[::2])
    assert 6000 <= sum(counts(line)["faults"] for line in lines[1::2]) <= 6000 + 4 * START_UP


def test_interval_headings_are_oprofiles(shell):
    watch = ("ocount", "-e", "faults", "-p", shell.start("sleep", "60").pid, "-i")
    assert re.fullmatch(r"(\ntimestamp,\d{10}\.\d\nfaults,\d+,100.00\n){2}",
                        shell.run(*watch, "100:2", "-b").stdout)
    assert re.match(r"\nCurrent time \(seconds since epoch\): \d{10}\n"
                    r"Event counts \(actual\) for the specified process\(es\):\n\tEvent",
                    shell.run(*watch, "1000:1").stdout)


def test_command_outlives_the_last_interval(shell):
    counter = shell.start("ocount", "-i", "100:2", "sh", "-c", "read -r _; exit 4")
    counter.wait_for("waiting for sh")
    assert counter.wait(status=4).stdout.count("Current time") == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signals_reach_the_command(shell, number):
    counter = shell.start("ocount", "sh", "-c", "echo ready; exec sleep 60")
    counter.wait_for("ready")
    counter.signal(number)
    assert "Event counts" in counter.wait(status=128 + number).stdout


def test_output_file_is_replaced_only_by_a_real_run(shell, scratch):
    (scratch / "out").write_text("earlier\n" * 99)
    shell.run("ocount", "-f", "out", "no-such-command", status=127)
    assert (scratch / "out").read_text() == "earlier\n" * 99
    assert not shell.run("ocount", "-bf", "out", "-e", "faults", "false", status=1).stdout
    assert list(counts((scratch / "out").read_text())) == ["faults"]
    assert "No space" in shell.run("ocount", "-f", "/dev/full", "true", status=1).stderr


@pytest.mark.parametrize("words, message", [
    ("", "nothing to count"), ("-s true", "more than one"), ("-c true", "needs -s or -C"),
    ("-st", "needs -p or -r"), ("-C 60000", "not online"), ("-C 3-1", "neither a CPU"),
    ("-p 2147483647", "no running process"), ("-r ,", "empty"), ("-i 0 true", "--time-interval"),
    ("-i 100:x true", "--time-interval"), ("-e page-fault true", "near matches: page-faults"),
    ("-e faults:1000 true", "no count"), ("-f no/file echo ran", "cannot write no/file")])
def test_bad_input(shell, words, message):
    run = shell.run("ocount", *words.split(), status=1)
    assert message in run.stderr and not run.stdout
