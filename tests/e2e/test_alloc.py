"""operf --alloc and --alloc-live, against the JVM's own count of allocated bytes."""
import signal

import pytest

from harness.stacks import by_class, folded, of_thread, select


def command(workloads, jdk, *words):
    return [jdk.java, "-Xcheck:jni", "-Xmx256m", "-cp", workloads.java("Allocations.java", jdk),
            "Allocations", *words]


def record(shell, workloads, jdk, mode, *options, env=None):
    result = shell.run("operf", "--alloc=128K", *options, *command(workloads, jdk, mode), env=env)
    return true_and_recorded(shell, result.stdout)


def true_and_recorded(shell, output):
    """Each method's bytes."""
    truth = {name: int(size) for name, size in map(str.split, output.splitlines())}
    stacks = of_thread(folded(shell, "event:alloc"), "allocator")
    return truth, {name: sum(weight for stack, weight in stacks.items()
                             if f"Allocations.{name}" in stack.frames[-1]) for name in truth}


def assert_agree(truth, recorded):
    total, true_total = sum(recorded.values()), sum(truth.values())
    assert total == pytest.approx(true_total, rel=0.1)
    for name in truth:
        assert recorded[name] / total == pytest.approx(truth[name] / true_total, abs=0.03), name


@pytest.mark.jdks(11, 17, 21, 25)
def test_shares_and_total_match_the_jvms_count(shell, workloads, jdk):
    truth, recorded = record(shell, workloads, jdk, "garbage")
    assert_agree(truth, recorded)
    classes = by_class(shell, "event:alloc")
    for method, name in ("small", "Allocations$Node"), ("medium", "byte[]"), ("large", "long[]"):
        assert classes[name] == pytest.approx(recorded[method], rel=0.03), name


@pytest.mark.jdks(17)
def test_nothing_is_lost_between_the_logs_segments(shell, workloads, jdk):
    assert_agree(*record(shell, workloads, jdk, "garbage", env={"JPROF_SEGMENT_SIZE": 400000}))


@pytest.mark.jdks(21)
def test_an_attached_agent_samples(shell, workloads, jdk):
    jvm = shell.start(*command(workloads, jdk, "garbage", "wait"))
    jvm.wait_for("ready")
    recorder = shell.start("operf", "--attach-agent", "--alloc=128K", "-p", jvm.pid)
    recorder.wait_for("Profiler started")
    jvm.send("\n")
    jvm.wait_for("leak")
    recorder.signal(signal.SIGINT)
    recorder.wait()
    assert_agree(*true_and_recorded(shell, jvm.wait().stdout))


@pytest.mark.jdks(11, 25)
def test_unloaded_classes_keep_their_names(shell, workloads, jdk):
    record(shell, workloads, jdk, "unload")
    guests = select(folded(shell, "event:alloc", "class:Allocations$Guest*"),
                    lambda stack: "Allocations$Guest.run" in stack.frames[-1])
    assert guests.total() == pytest.approx(5 * 1000 * 4016, rel=0.4)


@pytest.mark.jdks(11, 17)
@pytest.mark.parametrize("options", [[], ["--alloc-live"]], ids=["all", "live"])
def test_a_suspended_thread_does_not_hang_the_others(shell, workloads, jdk, options):
    result = shell.run("operf", "--alloc=16K", *options, jdk.java, "-cp",
                       workloads.java("Suspends.java", jdk), "Suspends", timeout=60)
    assert result.stdout == "finished\n"


@pytest.mark.jdks(11, 25)
def test_a_leak_stands_out_from_garbage(shell, workloads, jdk):
    truth, recorded = record(shell, workloads, jdk, "leak", "--alloc-live")
    assert recorded.pop("leak") == pytest.approx(truth["leak"], rel=0.25)
    assert not any(recorded.values())


@pytest.mark.jdks(8)
@pytest.mark.parametrize("options, notice", [([], "JDK 11 or later"),
                                             (["--no-jit-agent"], "no agent that samples")])
def test_a_jvm_that_cannot_sample_gets_a_notice(shell, jdk, options, notice):
    assert notice in shell.run("operf", "--alloc", *options, jdk.java, "-version").stderr
    assert folded(shell)


def test_a_crippling_interval_is_refused(shell):
    assert "the minimum is 16" in shell.run("operf", "--alloc=1K", "true", status=1).stderr
