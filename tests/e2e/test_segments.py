"""JIT logs that roll into segments while they are followed."""
import signal

from harness.jprof_log import Log
from harness.paths import SOURCE
from harness.shell import wait_until
from harness.timing import assert_matches_clock, own_times
from test_attach import agent_files, attach

SMALL = {"JPROF_SEGMENT_SIZE": "4096"}


def test_no_name_is_lost_or_wrong_at_a_joint(shell, workloads):
    libraries = shell.commands / ".libs"
    program = workloads.native("opagent/rolling_jit.c", f"-I{SOURCE}/agents/opagent",
                               libraries / "libopagent.so")
    run = shell.run("operf", "--verbose=convert", program,
                    env={**SMALL, "LD_LIBRARY_PATH": libraries})
    assert (run.stdout + run.stderr).count("logs its code to") > 64  # more than are held at once
    report = shell.report()
    assert_matches_clock(report, run.stdout)
    assert not report.find("never_runs") and not report.find("anon"), report
    assert "JIT log" not in report.warnings


def test_the_daemon_follows_a_jvm_and_removes_its_segments(shell, daemon, workloads, any_jdk):
    daemon.control("--start")
    jvm = shell.start(any_jdk.java, f"-agentpath:{shell.agent}=dir={daemon.logs}", "-cp",
                      workloads.java("SelfTimed.java"), "SelfTimed", 10, "wait", env=SMALL)
    jvm.wait_for("waiting")

    def segments():
        return [path.stem.split("-")[2] for path in daemon.logs.glob(f"{jvm.pid}-*")]

    wait_until(lambda: len(segments()) == 1, "the consumed segments to go")
    assert int(segments()[0][8:16], 16) > 3
    jvm.wait()
    wait_until(lambda: not segments(), "the closed log to go")
    daemon.control("--dump")
    report = daemon.report()
    assert all(report.find(name, rf"^{jvm.pid}\.jo$") for name in own_times(jvm.stdout)), report


def test_an_attached_agent_rolls_its_log_and_leaves_nothing(shell, workloads, any_jdk):
    jvm = shell.start(any_jdk.java, "-cp", workloads.java("SelfTimed.java"), "SelfTimed", 3, "wait",
                      env=SMALL)
    jvm.wait_for("waiting")
    recorder = attach(shell, jvm.pid)
    [(link, file)] = [item for item in agent_files(jvm.pid).items() if item[1].suffix == ".jprof"]
    assert int(file.stem.split("-")[2][8:16], 16) > 1
    assert Log(link).named("LSelfTimed;half(J)V")
    assert len(list(file.parent.glob("*.jprof"))) <= 2
    recorder.signal(signal.SIGINT)
    recorder.wait()
    wait_until(lambda: not agent_files(jvm.pid) and not file.parent.exists(), "the log to go")
    assert jvm.wait().stdout.endswith("finished\n")
