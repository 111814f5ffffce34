"""The daemon as a service: its units, readiness, capabilities, readers and status."""
import grp
import json
import os
import re
import signal
import socket
import time
from pathlib import Path

import pytest

from harness.paths import BUILD, SOURCE, need_program
from harness.shell import wait_until
from harness.timing import own_times

UNITS = ["opjitclean.service", "opjitclean.timer", "oprofiled.service"]
ALWAYS = {"up", "sampling", "disk_used_bytes", "oldest_timestamp_seconds"}
METRICS = ALWAYS | {"uptime_seconds", "rate_hertz", "samples_total", "lost_samples_total",
                    "lost_records_total", "cpu_seconds_total", "resident_memory_bytes"}


def capabilities(unit):
    text = (SOURCE / "utils/systemd" / f"{unit}.in").read_text()
    return " ".join(re.findall("^CapabilityBoundingSet=(.*)", text, re.M)).split()


def confined(names):
    kept = "".join(f",+{name.removeprefix('CAP_').lower()}" for name in names)
    return [need_program("setpriv", "util-linux"), "--no-new-privs", f"--bounding-set=-all{kept}"]


def in_foreground(shell, daemon, *before, env=None):
    process = shell.start(*before, "oprofiled", "--foreground",
                          f"--session-dir={daemon.directory}", env=env)
    process.wait_for(" started, pid")
    return process


def figures(daemon):
    return json.loads(daemon.control("--status", "--format=json").stdout)


def test_installed_units_are_accepted(shell, scratch):
    analyze = need_program("systemd-analyze", "systemd")
    places = [f"prefix={scratch}", f"bindir={shell.commands}"]
    shell.run("make", "-C", BUILD, "-o", "Makefile", "install-units", *places)
    units = sorted((scratch / "lib/systemd/system").iterdir())
    assert [unit.name for unit in units] == UNITS
    assert not any("@" in unit.read_text() for unit in units)
    # A setting that it does not know is only a warning.
    said = shell.run(analyze, "verify", "--man=no", *units).stderr
    assert not any(unit in said for unit in UNITS), said
    shell.run("make", "-C", BUILD, "-o", "Makefile", "uninstall-units", *places)
    assert not any(unit.exists() for unit in units)


@pytest.mark.parametrize("prefix", ["", "@"], ids=["path", "abstract"])
def test_readiness_watchdog_and_opcontrol(shell, daemon, scratch, prefix):
    name = f"{prefix}{scratch}/notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(name.replace("@", "\0", 1) if prefix else name)
        manager.settimeout(60)
        process = in_foreground(shell, daemon, env={"NOTIFY_SOCKET": name, "WATCHDOG_USEC": 400000})
        assert manager.recv(99) == b"READY=1"
        assert daemon.pid() == process.pid and figures(daemon)["sampling"] == 1
        assert "Managed by: systemd\n" in daemon.control("--status").stdout
        assert "systemctl restart" in daemon.control("--frequency=50").stderr
        daemon.control("--stop")
        assert [manager.recv(99), manager.recv(99)] == [b"WATCHDOG=1"] * 2
        assert daemon.control("--start").stdout == "Profiler running.\n"
        process.signal(signal.SIGHUP)
        process.wait_for("reopened")
        manager.setblocking(False)
        with pytest.raises(BlockingIOError):
            while manager.recv(99) == b"WATCHDOG=1":
                pass
        assert "systemctl start" in daemon.control("--shutdown").stderr
        # With any other status, systemd would start it again.
        assert "ended after" in process.wait(0).stderr
        while (message := manager.recv(99)) == b"WATCHDOG=1":
            pass
        assert message == b"STOPPING=1"
    assert not (daemon.directory / "samples/oprofiled.log").exists()


def test_a_daemon_that_cannot_start_is_never_ready(shell, daemon, scratch):
    daemon.control("--start-daemon")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as manager:
        manager.bind(f"{scratch}/notify")
        assert "is recording" in shell.run(
            "oprofiled", "--foreground", f"--session-dir={daemon.directory}", status=1,
            env={"NOTIFY_SOCKET": scratch / "notify"}).stderr
        with pytest.raises(BlockingIOError):
            manager.recv(99)
    assert "Managed by" not in daemon.control("--status").stdout


def record_confined(shell, daemon, workloads, jdk, names):
    """Gives what was recorded of another user's programs, each as a truth value."""
    if shell.run("test", "-x", jdk.java, ordinary=True, status=None).returncode:
        pytest.skip(f"an ordinary user cannot run {jdk.java}")
    if shell.run("unshare", "--mount", "--pid", "--fork", "true", status=None).returncode:
        pytest.skip("cannot make namespaces")
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        names = [*names, "CAP_SYS_ADMIN"]
    java = ["-cp", workloads.java("SelfTimed.java"), "SelfTimed", 6, "wait"]
    shell.run("cp", workloads.native("self_timed.c", "-DPREFIX=service_contained"), "contained")
    shell.run("cp", workloads.native("self_timed.c", "-DPREFIX=service_deleted"), "deleted")
    daemon.control("--memory=200", "--frequency=299", "--group=daemon")
    process = in_foreground(shell, daemon, *confined(names))
    jvms = {"agent": shell.start(jdk.java, f"-agentpath:{shell.agent}=dir={daemon.logs}", *java,
                                 ordinary=True),
            "no agent": shell.start(jdk.java, *java, ordinary=True)}
    contained = shell.start(
        "unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-ec",
        "mount -t tmpfs none /tmp; install -m700 -o4321 contained /tmp; "
        "exec setpriv --reuid=4321 /tmp/contained 6")
    # Run by the loader, it is mapped as a library is: neither the executable nor an open file.
    loader = re.search(r"/\S+/ld-\S+", shell.run("ldd", "deleted").stdout)[0]
    shell.run("sh", "-c", f"exec 3<deleted; rm deleted; (exec 3<&- {loader} /proc/$$/fd/3 6); :",
              ordinary=True)
    brief = shell.start("dd", "if=/dev/zero", "of=/dev/null", "bs=20M", "count=1", ordinary=True)
    brief.wait()
    shell.run("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=60", ordinary=True)
    contained.wait()
    for jvm in jvms.values():
        jvm.wait_for("waiting")
    daemon.control("--dump")
    for jvm in jvms.values():
        jvm.wait()
    daemon.control("--shutdown")
    process.wait()
    report = daemon.report()

    def memory(process, *words):
        table = shell.run("opreport", f"--session-dir={daemon.directory}", "--memory", *words,
                          "--format=json", f"tgid:{process.pid}", status=None).stdout
        return json.loads(table)["rows"] if table else []

    return {
        **{kind: all(report.find(name, rf"^{jvm.pid}\.jo$") for name in own_times(jvm.stdout))
           for kind, jvm in jvms.items()},
        "container": report.find("service_contained_"),
        "deleted program": report.find("service_deleted_"),
        "kernel": report.find("chacha|random", "kallsyms"),
        "brief peak": any(row["name"] == "dd" and row["peak"] >= 20 << 20 for row in memory(brief)),
        "heap": any(row["measure"] == "heap-committed" and row["peak"]
                    for row in memory(jvms["no agent"], "-d")),
        "agent's log": f"JIT log of process {jvms['agent'].pid}:" not in report.warnings,
    }


def test_the_units_capabilities_are_enough(shell, daemon, workloads, any_jdk):
    found = record_confined(shell, daemon, workloads, any_jdk,
                            capabilities("oprofiled.service"))
    assert not [what for what, seen in found.items() if not seen]
    shell.run(any_jdk.java, f"-agentpath:{shell.agent}=dir={daemon.logs}", "-version",
              ordinary=True)
    assert list(daemon.logs.glob("*.jprof"))

    def cleaning_takes_the_logs():
        shell.run(*confined(capabilities("opjitclean.service")), "opjitclean", "--older-than=0s",
                  f"--dir={daemon.logs}")
        return not list(daemon.logs.glob("*.jprof"))

    wait_until(cleaning_takes_the_logs, "the machine's other collectors to let go")


def test_group_reads_old_and_new_slices_and_nobody_else_does(shell, daemon, workloads):
    first, second = [group for group in grp.getgrall() if group.gr_gid][:2]

    def run_in(group, *words, status):
        return shell.run("setpriv", "--reuid=4321", "--regid=4321", f"--groups={group.gr_gid}",
                         *words, f"--session-dir={daemon.directory}", status=status)

    def check(group, words):
        status = 0 if words else 1
        report = run_in(group, "opreport", "-l", status=status).stdout
        assert set(re.findall("readers_([a-z]+)_", report)) == words
        saved = run_in(group, "opreport", "-l", "session:kept", status=status).stdout
        assert ("readers_saved_" in saved) == bool(words)
        assert ("--group" in run_in(group, "opcontrol", "--status", status=status).stderr) == status

    def work(word):
        shell.run(workloads.native("self_timed.c", f"-DPREFIX=readers_{word}"), 2)

    daemon.control("--start")
    work("saved")
    daemon.control("--save=kept")
    work("old")
    daemon.control("--dump")
    check(first, set())
    pid = daemon.pid()
    assert "no group" in daemon.control("--start", "--group=no-such-group", status=1).stderr
    assert daemon.pid() == pid and not (daemon.directory / "daemonrc").exists()

    daemon.control("--shutdown")
    daemon.control("--start", f"--group={first.gr_name}")
    work("new")
    daemon.control("--dump")
    check(first, {"old", "new"})
    check(second, set())
    assert "only root" in run_in(first, "opcontrol", "--stop", status=1).stderr
    writable = shell.run("find", daemon.directory / "samples", "-perm", "/022")
    assert not writable.stdout

    daemon.control("--shutdown")
    daemon.control("--start-daemon", f"--group={second.gr_gid}")
    daemon.control("--shutdown")
    check(first, set())
    check(second, {"old", "new"})
    daemon.control("--start-daemon", "--group=default")
    check(second, set())


def test_status_figures_are_true(shell, daemon, workloads):
    absent = dict.fromkeys(METRICS | {"pid", "pushed_timestamp_seconds"})
    assert figures(daemon) == absent | {"version": 1, "report": "status", "up": 0, "sampling": 0,
                                        "disk_used_bytes": 0}
    began = time.time()
    daemon.control("--start", "--frequency=49")
    shell.run(workloads.native("self_timed.c", "-DPREFIX=readers_old"), 2)
    assert 0 < figures(daemon)["rate_hertz"] <= 49
    assert re.search(r"\nRate: \S+ Hz\nSamples: \d+ in .*\nLost: \d+ samples .*\nDaemon CPU: .*\n"
                     r"Daemon memory: .*iB\nDisk used: .*\nOldest data: \d{4}-",
                     daemon.control("--status").stdout)
    daemon.control("--stop")
    now = figures(daemon)
    fields = Path(f"/proc/{now['pid']}/stat").read_text().rpartition(") ")[2].split()
    assert (now["up"], now["sampling"], now["rate_hertz"]) == (1, 0, 0)
    assert now["samples_total"] == daemon.report().samples()
    assert now["cpu_seconds_total"] == pytest.approx(
        sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK"), abs=0.2)
    assert now["resident_memory_bytes"] == pytest.approx(
        int(fields[21]) * os.sysconf("SC_PAGESIZE"), rel=0.3)
    assert began <= now["oldest_timestamp_seconds"] <= time.time()
    assert 0 < now["uptime_seconds"] <= time.time() - began
    used = int(shell.run("du", "-sB1", daemon.directory / "samples/current").stdout.split()[0])
    assert now["disk_used_bytes"] == pytest.approx(used, abs=8192)
    daemon.control("--shutdown")
    assert {name for name, value in figures(daemon).items()
            if value is not None} == ALWAYS | {"version", "report"}
    assert figures(daemon)["oldest_timestamp_seconds"] == now["oldest_timestamp_seconds"]
    assert figures(daemon)["disk_used_bytes"] == pytest.approx(used, abs=8192)
    assert "choose from" in daemon.control("--status", "--format=xml", status=1).stderr
    assert "only with --status" in daemon.control("--dump", "--format=json", status=1).stderr


def test_prometheus_reads_the_status(daemon):
    parser = pytest.importorskip("prometheus_client.parser")
    daemon.control("--start")
    daemon.control("--stop")
    text = daemon.control("--status", "--format=prometheus").stdout
    found = {sample.name.removeprefix("oprofiled_"): (family.type, sample.value)
             for family in parser.text_string_to_metric_families(text) for sample in family.samples}
    assert set(found) == METRICS
    expected = figures(daemon)
    for name in ALWAYS:
        assert found[name] == ("gauge", expected[name])
    assert found["samples_total"] == ("counter", expected["samples_total"])
    manual = (SOURCE / "doc/man/opcontrol.1").read_text()
    assert all(re.search(rf"^\.B {name}$", manual, re.M) for name in METRICS)
