"""Every action and setting of opcontrol, on a real daemon."""
import contextlib
import os
import re
import signal
import socket
import stat
from pathlib import Path

import pytest

from harness.daemon import Daemon
from harness.shell import wait_until


@pytest.fixture
def work(shell, workloads):
    """Burns CPU time in functions whose names start with the word."""
    def run(word):
        shell.run(workloads.native("self_timed.c", f"-DPREFIX=opcontrol_{word}"), 3)
    return run


def seen(daemon, *words):
    return set(re.findall(r"opcontrol_([a-z]+)_", daemon.report(*words).text))


def status(daemon):
    """Without the figures, which change."""
    return re.split("^(?:Rate|Samples|Disk used): ", daemon.control("--status").stdout,
                    flags=re.M)[0]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return True


def connect(daemon):
    client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    client.settimeout(60)
    client.connect(str(daemon.directory / "control"))
    return client


def test_help_and_events_need_no_privilege(shell):
    assert "--start-daemon" in shell.run("opcontrol", ordinary=True).stdout
    assert shell.run("opcontrol", "-?").stdout == shell.run("opcontrol", "--help").stdout
    assert re.search(r"^cpu-clock: ", shell.run("opcontrol", "-l", ordinary=True).stdout, re.M)


def test_start_dump_shutdown(daemon, work):
    assert daemon.control("--start").stdout.endswith("Daemon started.\nProfiler running.\n")
    pid = daemon.pid()
    assert os.getsid(pid) == pid
    assert (daemon.directory / "lock").read_text() == f"{pid}\n"
    assert re.fullmatch(f"Daemon running: pid {pid}\nSession-dir: {daemon.directory}\n"
                        r"Event 0: \S+ at 99 Hz\nSeparate options: none\n"
                        "vmlinux file: /proc/kallsyms\nImage filter: none\n"
                        "Call-graph depth: unlimited\n", status(daemon))
    assert daemon.control("-s").stdout == "Profiler running.\n"
    work("first")
    daemon.control("--dump")
    assert seen(daemon) == {"first"}
    work("second")
    assert daemon.control("-h").stdout == "Stopping profiling.\nKilling daemon.\n"
    assert seen(daemon) == {"first", "second"}
    assert status(daemon).startswith("Daemon not running\n")
    wait_until(lambda: has_ended(pid), "the daemon to end", timeout=5)


def test_pause_and_resume(daemon, work):
    daemon.control("--start-daemon")
    assert status(daemon).startswith("Daemon paused")
    work("first")
    daemon.control("--start")
    work("second")
    assert daemon.control("--stop").stdout == "Stopping profiling.\n"
    assert status(daemon).startswith("Daemon paused")
    assert seen(daemon) == {"second"}
    work("third")
    daemon.control("--dump")
    daemon.control("--start")
    work("fourth")
    daemon.control("-t")
    assert seen(daemon) == {"second", "fourth"}


def test_save_and_reset_while_running(daemon, work):
    daemon.control("--start")
    work("first")
    daemon.control("--save=kept one")
    work("second")
    assert "exists" in daemon.control("--save=kept one", status=1).stderr
    daemon.control("--dump")
    assert seen(daemon) == {"second"}
    assert daemon.control("--reset").stdout == "Signalling daemon... done\n"
    work("third")
    daemon.control("--dump")
    assert seen(daemon) == {"third"}
    assert seen(daemon, "session:kept one") == {"first"}


def test_opsession_removes_saved_sessions_beside_the_daemon(shell, daemon, work):
    daemon.control("--start")
    work("first")
    daemon.control("--save=kept")
    work("second")
    daemon.control("--dump")
    remove = "opsession", "rm", f"--session-dir={daemon.directory}"
    assert "is recording" in shell.run(*remove, "current", status=1).stderr
    shell.run(*remove, "kept")
    assert not (daemon.directory / "samples/kept").exists() and seen(daemon) == {"second"}


def test_actions_with_no_daemon(daemon):
    samples = daemon.directory / "samples"
    daemon.control("--reset")
    assert "nothing to save" in daemon.control("--save=kept", status=1).stderr
    assert "no daemon is running" in daemon.control("--dump", status=1).stderr
    for action in ("--stop", "--shutdown", "--deinit"):
        assert daemon.control(action).stdout == "Daemon not running\n"
    assert not daemon.directory.exists()
    for action in ("--save=kept", "--reset"):
        daemon.control("--start")
        daemon.control("--shutdown")
        daemon.control(action)
        assert sorted(os.listdir(samples)) == ["kept", "oprofiled.log"]


def test_reset_takes_closed_logs(shell, daemon, any_jdk):
    daemon.control("--start")
    daemon.control("--shutdown")
    before = set(os.listdir(daemon.logs))
    shell.run(any_jdk.java, f"-agentpath:{shell.agent}=dir={daemon.logs}", "-version")
    logs = set(os.listdir(daemon.logs)) - before
    daemon.control("--start")  # It removes only logs that it has read.
    wait_until(lambda: shell.run("opjitclean", f"--dir={daemon.logs}", "--older-than=0s",
                                 "--dry-run").stdout, "the daemon to pass the log by")
    assert logs <= set(os.listdir(daemon.logs))
    daemon.control("--reset")
    assert logs and not logs & set(os.listdir(daemon.logs))


def test_settings_persist_and_apply_at_the_next_start(daemon):
    daemon.control("--setup", "-e", "cpu-clock", "--event=page-faults:50:0:0:1", "-F", 49,
                   "--separate=lib,thread", "-c", 7, "--no-vmlinux", "--ring-size=256K")
    expected = ("Event 0: cpu-clock at 49 Hz\nEvent 1: page-faults:50:0:0:1\n"
                "Separate options: lib,thread\nvmlinux file: none\nImage filter: none\n"
                "Call-graph depth: 7\n")
    daemon.control("--start", "-V")
    assert expected in status(daemon)
    assert "old settings" in daemon.control("--event=default", "--no-callgraph").stderr
    assert expected in status(daemon)
    assert "next start" in status(daemon)
    daemon.control("--deinit")
    daemon.control("--start")
    assert "Event 1" not in status(daemon)
    assert " at 49 Hz" in status(daemon)
    assert status(daemon).endswith("Call-graph depth: 0\nRing size: 256.0 KiB\n")


def test_image_filter(daemon, workloads, work, scratch):
    (scratch / "link").symlink_to(workloads.native("self_timed.c", "-DPREFIX=opcontrol_first"))
    daemon.control("--start", "--image=link")
    work("first")
    work("second")
    daemon.control("--dump")
    assert seen(daemon) == {"first"}


def test_bad_requests_change_nothing(daemon):
    daemon.control("--start-daemon", "-F", 50)
    saved, state = (daemon.directory / "daemonrc").read_text(), status(daemon)
    for words, message in [
        (["--event=cpu-clok"], "cpu-clock"), (["--event="], "empty"),
        (["--frequency=0"], "--frequency"), (["--callgraph=-1"], "--callgraph"),
        (["--callgraph=3", "--no-callgraph"], "contradicts"), (["--separate=x"], "choose from"),
        (["--image=absent"], "full path"), (["--image=/a\nEVENTS=b"], "line break"),
        (["--image=/" + "x" * 40000], "limit"), (["--vmlinux=/etc/passwd"], "not an ELF"),
        (["--ring-size=big"], "--ring-size"), (["--verbose=chatty"], "choose from"),
        (["--stop"], "one at a time"), (["stray"], "unexpected"), (["--bogus"], "unknown"),
    ]:
        assert message in daemon.control("--start", "--separate=cpu", *words, status=1).stderr
    assert "takes no settings" in daemon.control("--dump", "-F", 10, status=1).stderr
    assert "cannot name" in daemon.control("--save=../up", status=1).stderr
    assert ((daemon.directory / "daemonrc").read_text(), status(daemon)) == (saved, state)


@pytest.mark.parametrize("ending", ["\r\n", "\r", " \n \n"])
def test_settings_survive_an_editor(daemon, ending):
    daemon.control("--frequency=49", "--image=/bin/a b")
    expected = daemon.control("--status").stdout
    lines = ["\ufeffIMAGE_FILTER=/bin/a b", "  # mine", "\tFREQUENCY = 49", ""]
    (daemon.directory / "daemonrc").write_bytes(ending.join(lines).encode())
    assert daemon.control("--status").stdout == expected
    assert "blank" in daemon.control("--image=/bin/a ", status=1).stderr


def test_obsolete_options_get_a_notice(daemon):
    for option in ("--init", "--buffer-size=1", "--buffer-watershed=1", "--cpu-buffer-size=1",
                   "--kernel-range=c0,c1", "--xen=x", "--active-domains=1",
                   "--s390hwsampbufsize=1"):
        assert re.fullmatch(f"opcontrol: ignoring {option.split('=')[0]}: .*\n",
                            daemon.control(option).stderr)


def test_start_up_errors_are_shown(shell, daemon):
    operf = shell.start("operf", "-d", daemon.directory, "cat")
    operf.wait_for("Profiler started")
    for action in ("--start", "--reset"):
        assert f"process {operf.pid} is recording" in daemon.control(action, status=1).stderr
    operf.wait()
    (daemon.directory / "daemonrc").write_text("FREQUENCY=9\nFREQUENCY=often\n")
    assert "daemonrc: line 2: FREQUENCY" in daemon.control("--start", status=1).stderr
    assert daemon.pid() is None


def test_crash_needs_no_repair(daemon):
    daemon.control("--start")
    pid = daemon.pid()
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: has_ended(pid) and daemon.pid() is None, "the daemon to die")
    daemon.control("--start")
    assert daemon.pid() not in (None, pid)


def test_sighup_reopens_and_sigterm_ends(daemon, work):
    samples = daemon.directory / "samples"
    daemon.control("--start")
    pid = daemon.pid()
    (samples / "oprofiled.log").rename(samples / "old.log")
    os.kill(pid, signal.SIGHUP)
    wait_until((samples / "oprofiled.log").exists, "a new log")
    assert len(os.listdir(samples / "current")) == 2
    work("first")
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: has_ended(pid), "the daemon to end")
    assert seen(daemon) == {"first"}
    assert "ended after" in (samples / "oprofiled.log").read_text()


def test_other_users_may_only_dump(shell, daemon):
    shell.run("sh", "-c", "umask 077; opcontrol --start", env={"OP_SESSION_DIR": daemon.directory})
    daemon.control("--dump", ordinary=True)
    for action in ("--stop", "--shutdown", "--reset", "--save=mine", "--frequency=5"):
        assert "only root" in daemon.control(action, ordinary=True, status=1).stderr
    direct = ("import socket, sys; client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET); "
              "client.connect(sys.argv[1]); client.send(b'stop'); print(client.recv(99).decode())")
    assert shell.run("python3", "-c", direct, daemon.directory / "control",
                     ordinary=True).stdout.startswith("-only root")
    assert status(daemon).startswith("Daemon running")
    assert stat.S_IMODE(daemon.logs.stat().st_mode) == 0o1777
    shell.run("touch", daemon.logs / "mine", ordinary=True)
    for name in ("current", "oprofiled.log"):
        shell.run("test", "-r", daemon.directory / "samples" / name, ordinary=True, status=1)


def test_silent_and_confused_clients_hold_nothing_up(daemon, work):
    daemon.control("--start")
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connect(daemon)) for _ in range(50)]
        clients[-1].send(b"\xff" * 5000)
        assert clients[-1].recv(999).startswith(b"-")
        clients[-2].send(b"dump")
        clients[-2].close()
        work("first")
        daemon.control("--dump")
    assert seen(daemon) == {"first"}


def test_two_daemons_and_a_long_path(shell, daemon, scratch):
    with contextlib.closing(Daemon(shell, scratch / ("long" * 50))) as other:
        daemon.control("--start")
        other.control("--start-daemon")
        assert status(other).startswith("Daemon paused")
        other.control("--shutdown")
        assert status(daemon).startswith("Daemon running")


def test_daemon_keeps_no_inherited_pipe(shell, daemon):
    result = shell.run("sh", "-c", "opcontrol --start 2>&1 7>&1 | cat", timeout=30,
                       env={"OP_SESSION_DIR": daemon.directory})
    assert "Profiler running." in result.stdout
