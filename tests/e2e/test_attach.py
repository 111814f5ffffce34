"""operf --attach-agent, on JVMs that the tests start."""
import fcntl
import os
import signal
import time
from pathlib import Path

import pytest

from harness.jprof_log import Log
from harness.shell import wait_until
from harness.stacks import folded
from harness.timing import assert_matches_clock
import test_agentless

WORKERS = {f"a worker with a long name {i}" for i in range(2)}
REPLAYED, SAFEPOINTS_ONLY = 4, 8
SUM = "LBusy$Sum;getAsLong()J"


def start_jvm(shell, workloads, jdk, *flags, before=(), **how):
    jvm = shell.start(*before, jdk.java, "-XX:+UseSerialGC", *flags, "-cp",
                      workloads.java("Busy.java", jdk), "Busy", **how)
    jvm.wait_for("ready")
    return jvm


def finish(jvm):
    assert jvm.wait().stdout == "ready\ncorrect\n"


def attach(shell, pid, **how):
    recorder = shell.start("operf", "--attach-agent", "-p", pid, **how)
    recorder.wait_for("Profiler started")
    assert "not attaching" not in recorder.stderr
    return recorder


def record(shell, pid, duration="300ms", **how):
    return shell.run("operf", "--attach-agent", "--duration", duration, "-p", pid, **how).stderr


def descriptors(pid):
    return {link: Path(os.path.realpath(link)) for link in Path(f"/proc/{pid}/fd").iterdir()}


def agent_files(pid):
    return {link: file for link, file in descriptors(pid).items() if ".opscope" in str(file)}


def threads(pid):
    return len(os.listdir(f"/proc/{pid}/task"))


def test_attaching_again_and_again_leaves_the_jvm_as_it_was(shell, workloads, jdk):
    flags = ["-XX:-UseDynamicNumberOfCompilerThreads"] if jdk.version > 8 else []
    # Otherwise its many threads keep each operf waiting for a CPU.
    jvm = start_jvm(shell, workloads, jdk, *flags, before=["nice", "-n", 5])
    assert "not attaching" not in record(shell, jvm.pid)
    assert WORKERS <= {stack.thread for stack in folded(shell)}
    before = threads(jvm.pid), len(descriptors(jvm.pid))
    for _ in range(100 if jdk.version == 17 else 5):
        assert "not attaching" not in record(shell, jvm.pid, "5ms")
    wait_until(lambda: threads(jvm.pid) <= before[0] and len(descriptors(jvm.pid)) <= before[1],
               "threads and descriptors to be as before")
    assert not agent_files(jvm.pid)
    record(shell, jvm.pid)
    assert WORKERS <= {stack.thread for stack in folded(shell)}
    assert shell.report().samples(r"Busy\$Sum") > 0
    finish(jvm)


@pytest.mark.jdks(8, 25)
def test_replayed_code_is_named_and_walked(shell, workloads, jdk):
    jvm = test_agentless.start_jvm(shell, workloads, jdk, "SelfTimed.java", [], 10)
    assert "not attaching" not in test_agentless.record(shell, jvm, "--attach-agent").stderr
    report = shell.report()
    assert_matches_clock(report, jvm.wait().stdout)
    test_agentless.assert_named_and_whole(report, folded(shell), thread="main")
    assert "safepoints only" in report.warnings


@pytest.mark.parametrize("exact", [False, True])
def test_only_older_code_is_approximate_and_a_killed_operf_leaves_nothing(
        shell, workloads, any_jdk, exact):
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"] if exact else []
    jvm = start_jvm(shell, workloads, any_jdk, "-Xbatch", *flags, ordinary=True)
    recorder = attach(shell, jvm.pid, ordinary=exact)
    [(link, file)] = [item for item in agent_files(jvm.pid).items() if item[1].suffix == ".jprof"]
    wait_until(lambda: any(not code.flags & REPLAYED and len(chain) == 2
                           for code in Log(link).named(SUM) for chain in code.chains()),
               "new code with an inlined method")
    kinds = {code.flags & (REPLAYED | SAFEPOINTS_ONLY) for code in Log(link).named(SUM)}
    assert kinds == {0, REPLAYED if exact else REPLAYED | SAFEPOINTS_ONLY}
    recorder.signal(signal.SIGKILL)
    wait_until(lambda: not agent_files(jvm.pid) and not file.parent.exists(), "a quiet agent")
    recorder = attach(shell, jvm.pid, ordinary=exact)
    finish(jvm)
    recorder.wait()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to attach as another user")
def test_a_jvm_in_namespaces_of_its_own(shell, workloads, any_jdk):
    script = ('cd "$1" && mount -t tmpfs none "$2" && mount -t tmpfs none /tmp && cp ./* /tmp && '
              'cd /tmp && exec "$0" -cp /tmp Busy')
    if shell.run("unshare", "-Urpfm", "true", ordinary=True, status=None).returncode:
        pytest.skip("an ordinary user cannot make namespaces here")
    box = shell.start("unshare", "-Urpfm", "--mount-proc", "sh", "-c", script, any_jdk.java,
                      workloads.java("Busy.java"), shell.commands, ordinary=True)
    box.wait_for("ready")
    pid = int(Path(f"/proc/{box.pid}/task/{box.pid}/children").read_text())
    tmp = Path(f"/proc/{pid}/root/tmp")
    before = set(os.listdir(tmp))
    for _ in range(2):
        assert "not attaching" not in record(shell, pid)
        assert shell.report().samples(r"Busy\$Sum") > 0
        assert set(os.listdir(tmp)) - before == {".java_pid1"}
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    assert len({line.split()[5] for line in lines if "libjprof" in line}) == 1
    finish(box)


@pytest.mark.jdks(8, 25)
def test_refusals_name_their_cause_and_send_no_signal(shell, workloads, jdk):
    for flag, cause in [("-XX:+DisableAttachMechanism", "runs with -XX:+DisableAttachMechanism"),
                        (f"-agentpath:{shell.agent}=dir=.", "started with the agent"),
                        ("-Dplain", "is stopped")]:
        jvm = start_jvm(shell, workloads, jdk, flag)
        if cause == "is stopped":
            jvm.signal(signal.SIGSTOP)
            wait_until(lambda: ") T " in Path(f"/proc/{jvm.pid}/stat").read_text(), "a stop")
        assert cause in record(shell, jvm.pid, "5ms")
        jvm.signal(signal.SIGCONT)
        assert not Path(f"/tmp/.java_pid{jvm.pid}").exists()
        finish(jvm)


def test_two_recordings_attach_at_once(shell, workloads, any_jdk):
    jvm = start_jvm(shell, workloads, any_jdk)
    for name in "ab":
        (shell.directory / name).mkdir()
    recorders = [shell.start("operf", "-d", name, "--attach-agent", "--duration=700ms", "-p",
                             jvm.pid) for name in "ab"]
    for name, recorder in zip("ab", recorders):
        said = recorder.wait().stderr
        assert "not attaching" not in said or "another recording" in said
        assert shell.report(f"--session-dir={name}").samples(r"Busy\$Sum") > 0
    assert not agent_files(jvm.pid)
    finish(jvm)


def test_no_second_signal_while_another_recording_starts_the_listener(shell, workloads, any_jdk):
    jvm = start_jvm(shell, workloads, any_jdk)
    trigger = Path(f"/tmp/.attach_pid{jvm.pid}")
    with trigger.open("w") as held:
        try:
            fcntl.flock(held, fcntl.LOCK_EX)
            recorder = shell.start("operf", "--attach-agent", "--duration=300ms", "-p", jvm.pid)
            time.sleep(0.5)  # long enough for a recorder that does not wait to signal first
            jvm.signal(signal.SIGQUIT)
            assert "not attaching" not in recorder.wait().stderr
        finally:
            trigger.unlink()
    finish(jvm)


@pytest.mark.parametrize("flag, cause", [("-Dplain", None),
                                         ("-XX:+DisableAttachMechanism", "may run with"),
                                         ("-XX:-UsePerfData", "may run with")])
def test_a_jvm_whose_memory_may_not_be_read(shell, workloads, any_jdk, flag, cause):
    """As under Yama. Only the JVM's counters can show that a signal is safe."""
    confined = workloads.native("without_perf.c", "-DREFUSED=SYS_process_vm_readv")
    jvm = start_jvm(shell, workloads, any_jdk, flag)
    said = shell.run(confined, "operf", "--attach-agent", "--duration", "5ms" if cause else "300ms",
                     "-p", jvm.pid).stderr
    if cause:
        assert cause in said and not Path(f"/tmp/.java_pid{jvm.pid}").exists()
    else:
        assert "not attaching" not in said and shell.report().samples(r"Busy\$Sum") > 0
    finish(jvm)


@pytest.mark.jdks(21)
def test_the_jvms_own_refusal_is_passed_on(shell, workloads, jdk):
    jvm = start_jvm(shell, workloads, jdk, "-XX:-EnableDynamicAgentLoading")
    assert "-XX:+EnableDynamicAgentLoading" in record(shell, jvm.pid, "5ms")
    finish(jvm)


@pytest.mark.jdks(8, 11, 25)
def test_a_starting_jvm_is_refused_until_it_is_ready(shell, workloads, jdk):
    jvm = shell.start(jdk.java, "-cp", workloads.java("Busy.java", jdk), "Busy")

    def attaches():
        said = record(shell, jvm.pid, "5ms")
        assert "not attaching" not in said or "try again" in said
        return "not attaching" not in said

    wait_until(attaches, "an attach")
    finish(jvm)


def test_xrs_is_attached_only_while_it_listens(shell, workloads, any_jdk):
    jvm = start_jvm(shell, workloads, any_jdk, "-Xrs")
    assert "not attaching" not in record(shell, jvm.pid, "5ms")
    os.unlink(f"/tmp/.java_pid{jvm.pid}")
    assert "runs with -Xrs and is not listening" in record(shell, jvm.pid, "5ms")
    finish(jvm)


def test_another_program_is_recorded_unharmed(shell):
    cat = shell.start("cat")
    assert "is not a JVM" in record(shell, cat.pid, "5ms")
    cat.wait()
    assert "give -p PID" in shell.run("operf", "--attach-agent", "true", status=1).stderr
