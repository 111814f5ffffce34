"""The daemon's slices, their retention, and what it survives."""
import errno
import random
import shutil
import time

import pytest

from harness.daemon import Daemon
from harness.kills import kill_repeatedly
from harness.shell import wait_until
from harness.timing import own_times


def slices(daemon, session="current"):
    return sorted((daemon.directory / "samples" / session).glob("*Z-*"))


def test_jvm_keeps_its_samples_and_names_across_slices(shell, daemon, workloads, any_jdk):
    classes = workloads.java("SelfTimed.java")
    daemon.control("--start", "--slice=1s")
    jvm = shell.start(any_jdk.java, f"-agentpath:{shell.agent}=dir={daemon.logs}", "-cp", classes,
                      "SelfTimed", 25)
    expected = sum(own_times(jvm.wait().stdout).values()) * 99e-9
    daemon.control("--shutdown")
    image = rf"^{jvm.pid}\.jo$"
    assert daemon.report().samples("SelfTimed", image) == pytest.approx(expected, 0.3)
    converted = [path for path in slices(daemon) if list(path.glob(f"{jvm.pid}-*.jo"))]
    assert len(converted) >= 3
    for path in slices(daemon):
        if path != converted[1]:
            shutil.rmtree(path)
    assert daemon.report().find(r"SelfTimed\.half", image)


def test_old_slices_expire_and_saved_ones_do_not(daemon):
    daemon.control("--start", "--slice=1s", "--max-age=1s")
    daemon.control("--save=kept")
    saved = set((daemon.directory / "samples" / "kept").rglob("*"))
    first = slices(daemon)[0]
    wait_until(lambda: not first.exists(), "the first slice to expire")
    assert saved and all(path.exists() for path in saved)


def test_a_restart_applies_a_smaller_size_limit(daemon):
    daemon.control("--start")
    daemon.control("--shutdown")
    first = slices(daemon)[0]
    (first / "1-1-1.jo").write_bytes(bytes(2 << 20))
    daemon.control("--start", "--max-size=1M")
    wait_until(lambda: not first.exists(), "the large slice to be deleted")


def test_bad_settings_leave_the_daemon_alone(daemon):
    daemon.control("--start", "--slice=5m")
    pid = daemon.pid()
    for option, remedy in (("--slice=999ms", "1s or more"), ("--slice=10", "such as 30s"),
                           ("--max-size=100K", "1M or more"), ("--max-size=-1", "such as 512M"),
                           ("--max-age=0", "1s or more")):
        assert remedy in daemon.control(option, "--shutdown", status=1).stderr
    assert daemon.pid() == pid
    assert (daemon.directory / "daemonrc").read_text() == "SLICE=5m\n"


def test_a_kill_costs_two_seconds_at_most(shell, daemon, workloads):
    busy = shell.start(workloads.native("self_timed.c"), 10_000)
    lives = [random.uniform(0, 1), random.uniform(2, 2.5)]
    assert max(kill_repeatedly(shell, daemon, busy.pid, lives)) <= 2, lives


def test_the_directory_comes_back(shell, daemon, workloads):
    program = workloads.native("self_timed.c")
    daemon.control("--start", "--slice=5m")
    pid = daemon.pid()
    wait_until(lambda: shutil.rmtree(daemon.directory, True) or not daemon.directory.exists(),
               "the directory to go")
    wait_until(lambda: slices(daemon), "a new slice")
    shell.run(program, 3)
    daemon.control("--dump")
    assert daemon.report().find("timed_half")
    assert daemon.pid() == pid
    assert daemon.logs.stat().st_mode & 0o7777 == 0o1777
    assert (daemon.directory / "daemonrc").read_text() == "SLICE=5m\n"


@pytest.fixture
def cramped(shell, scratch):
    """A daemon on a file system of 16 MiB."""
    disk = scratch / "disk"
    disk.mkdir()
    if shell.run("mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk, status=None).returncode:
        pytest.skip("cannot mount a tmpfs")
    daemon = Daemon(shell, disk / "daemon")
    yield daemon
    daemon.close()
    shell.run("umount", "--lazy", disk)


def fill_disk(filler):
    with pytest.raises(OSError) as failure, filler.open("ab") as file:
        file.write(bytes(16 << 20))
    assert failure.value.errno == errno.ENOSPC


def test_a_full_disk_leaves_a_gap_and_harms_nothing(shell, cramped, workloads, any_jdk):
    classes = workloads.java("SelfTimed.java")
    program = workloads.native("self_timed.c")
    cramped.control("--start")
    jvm = shell.start(any_jdk.java, f"-agentpath:{shell.agent}=dir={cramped.logs}", "-cp", classes,
                      "SelfTimed", 8, "wait")
    jvm.wait_for("waiting")
    cramped.control("--dump")
    image = rf"^{jvm.pid}\.jo$"
    before = cramped.report().samples("SelfTimed", image)
    assert before > 20

    filler = cramped.directory.parent / "filler"
    fill_disk(filler)
    # The JVM must still be running, because the removal of its log makes room.
    wait_until(lambda: "nothing is being recorded" in cramped.control("--dump", status=None).stderr
               or time.sleep(0.2), "the daemon to notice")
    fill_disk(filler)  # the daemon has given back its reserve
    assert "finished" in jvm.wait().stdout
    report = cramped.report()
    assert report.samples("SelfTimed", image) >= before
    assert "broke off" in report.warnings and "No space left" in report.warnings

    filler.unlink()
    wait_until(lambda: len(slices(cramped)) == 2, "recording to resume")
    shell.run(program, 3)
    cramped.control("--dump")
    report = cramped.report()
    assert report.find("timed_half") and report.samples("SelfTimed", image) >= before
    assert "there is a gap of" in report.warnings
    cramped.control("--shutdown")
    shell.run("opsession", "check", f"--session-dir={cramped.directory}", "current")
