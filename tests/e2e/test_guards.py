"""What another user leaves lying about cannot mislead root, or make it remove anything."""
import os
import shutil

import pytest

from harness.paths import need_program
from harness.shell import wait_until
from harness.timing import assert_matches_clock

pytestmark = pytest.mark.root

STRANGER = 54321
BUILD_ID = "5a" * 20


@pytest.fixture
def twins(workloads, scratch):
    """Two programs with one build-id. The second has other names, and is a stranger's."""
    for name in "genuine", "forged":
        shutil.copy(workloads.native("self_timed.c", f"-DPREFIX={name}",
                                     f"-Wl,--build-id=0x{BUILD_ID}"), scratch / name)
    os.chown(scratch / "forged", STRANGER, STRANGER)
    return scratch / "genuine", scratch / "forged"


def strangers(path):
    os.chown(path, STRANGER, STRANGER, follow_symlinks=False)
    return path


def test_a_copied_build_id_names_only_its_own_file(shell, twins):
    run = shell.run("operf", "sh", "-ec",
                    "mv forged app; ./app 4; mv genuine app; ./app 2; ./app 2")
    report = shell.report()
    assert report.percent("^forged_") == pytest.approx(50, abs=10), report
    assert_matches_clock(report, run.stdout)


def test_a_strangers_debug_file_is_passed_over(shell, scratch, twins):
    genuine, forged = twins
    shell.run(need_program("strip", "binutils"), genuine)
    (scratch / ".debug").mkdir()
    debug = forged.rename(scratch / ".debug" / f"{BUILD_ID}.debug")
    shell.run("operf", genuine, 2)
    assert shell.report().percent(r"^genuine\+0x") > 80
    os.chown(debug, 0, 0)
    assert shell.report().percent("^forged_") > 80


def test_files_of_the_kernel_are_not_read_as_data(shell):
    run = shell.run("opsession", "dump", "/proc/self/status", status=None)
    assert run.returncode and "an interface of the kernel" in run.stderr


@pytest.mark.parametrize("command", [["operf", "true"], ["opcontrol", "--frequency=50"],
                                     ["oprofiled", "--foreground"]], ids=lambda words: words[0])
def test_a_planted_session_directory_is_refused(shell, scratch, command):
    target = scratch / "target"
    target.mkdir()
    (scratch / "link").symlink_to(target)
    (scratch / "directory").mkdir()
    for planted in strangers(scratch / "link"), strangers(scratch / "directory"):
        for place in planted, planted / "below":
            run = shell.run(command[0], f"--session-dir={place}", *command[1:], status=None,
                            timeout=20)
            assert run.returncode and f"{planted} belongs to user {STRANGER}" in run.stderr
            assert not list(planted.iterdir())


def test_the_user_behind_sudo_is_trusted(shell, scratch):
    (scratch / "mine").mkdir()
    shell.run("operf", "-d", strangers(scratch / "mine"), "true", env={"SUDO_UID": STRANGER})


def test_the_daemon_needs_a_directory_of_its_own(shell, scratch):
    run = shell.run("opcontrol", f"--session-dir={scratch}", "--frequency=50", status=None)
    assert run.returncode and "anyone can write to" in run.stderr


def test_the_log_directory_is_kept_in_order(daemon):
    def put(name, megabytes, owner):
        with open(daemon.logs / name, "wb") as file:
            file.truncate(megabytes << 20)
            os.fchown(file.fileno(), owner, owner)

    # What a stranger moves in may hold files that only root can remove.
    (daemon.logs / ".collector" / "roots").mkdir(parents=True)
    (daemon.logs / ".collector" / "roots" / "precious").touch()
    strangers(daemon.logs / ".collector")
    daemon.logs.chmod(0o1770)
    put("1-1-a.jprof", 100, STRANGER)
    put("2-2-b.jprof", 200, STRANGER + 1)
    put("3-3-c.jprof", 400, 0)
    daemon.control("--start", "--max-size=256M")
    daemon.control("--dump")
    assert len(list(daemon.logs.glob("*.jprof"))) == 3

    put("junk", 200, STRANGER)
    wait_until(lambda: not (daemon.logs / "junk").exists(), "the largest file to go", 20)
    daemon.control("--shutdown")
    assert len(list(daemon.logs.glob("*.jprof"))) == 3
    assert len(list(daemon.logs.glob("*/roots/precious"))) == 1
    assert daemon.logs.stat().st_mode & 0o7777 == 0o1770
    log = next(daemon.directory.rglob("oprofiled.log")).read_text()
    assert f"user {STRANGER} passed the limit of 256.0 MiB of JIT logs" in log
    assert f"user {STRANGER} keeps a directory" in log
