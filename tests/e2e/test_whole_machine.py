"""The daemon names JVMs that it did not start, and the cleaner tidies up after them."""
import pytest

from harness.shell import wait_until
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
    wait_until(lambda: not any(list(daemon.logs.glob(f"{jvm.pid}-*")) for jvm in ended),
               "the daemon to remove the closed logs")
    before = set(daemon.logs.iterdir())
    assert len(list(daemon.logs.glob(f"{living.pid}-*.jprof"))) == 1, before
    shell.run("opjitclean", f"--dir={daemon.logs}", "--older-than=0s")
    assert set(daemon.logs.iterdir()) == before

    living.wait()
    daemon.control("--shutdown")

    def only_the_notes_survive_cleaning():
        shell.run("opjitclean", f"--dir={daemon.logs}", "--older-than=0s")
        return [path.name for path in daemon.logs.glob("[!.]*")] == ["notes.txt"]

    wait_until(only_the_notes_survive_cleaning, "the machine's other collectors to let go")
    assert daemon.report().find(r"SelfTimed\.half", rf"^{living.pid}\.jo$")
