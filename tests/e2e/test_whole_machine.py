"""The daemon names JVMs that it did not start, and the cleaner tidies up after them."""
import pytest

from harness.timing import own_times


def test_daemon_names_jvms_of_two_users_then_cleaner_takes_closed_logs(shell, daemon, workloads,
                                                                       any_jdk):
    if shell.run("test", "-x", any_jdk.java, ordinary=True, status=None).returncode:
        pytest.skip(f"an ordinary user cannot run {any_jdk.java}")
    java = [any_jdk.java, f"-agentpath:{shell.agent}=dir={daemon.logs}", "-cp",
            workloads.java("SelfTimed.java"), "SelfTimed", 10]
    daemon.control("--start")
    ended = [shell.start(*java), shell.start(*java, ordinary=True)]
    living = shell.start(*java, "wait", ordinary=True)
    for jvm in ended:
        jvm.wait()
    living.wait_for("waiting")
    daemon.control("--dump")

    report = daemon.report()
    for jvm in [*ended, living]:
        image = rf"^{jvm.pid}\.jo$"
        times = own_times(jvm.stdout)
        expected = sum(times.values()) * 99e-9
        assert report.samples("SelfTimed", image) == pytest.approx(expected, 0.4), report
        assert all(report.find(name, image) for name in times), report

    (daemon.logs / "notes.txt").write_text("not a log\n")
    before = set(daemon.logs.iterdir())
    logs = {jvm: set(daemon.logs.glob(f"{jvm.pid}-*.jprof")) for jvm in [*ended, living]}
    assert all(len(found) == 1 for found in logs.values()), before
    shell.run("opjitclean", f"--dir={daemon.logs}", "--older-than=0s")
    assert before - set(daemon.logs.iterdir()) == logs[ended[0]] | logs[ended[1]]

    living.wait()
    daemon.control("--shutdown")
    shell.run("opjitclean", f"--dir={daemon.logs}", "--older-than=0s")
    assert [path.name for path in daemon.logs.glob("[!.]*")] == ["notes.txt"]
    assert daemon.report().find(r"SelfTimed\.half", rf"^{living.pid}\.jo$")
