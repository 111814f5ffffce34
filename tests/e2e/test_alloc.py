"""operf --alloc and --alloc-live, against the JVM's own count of allocated bytes."""
import pytest

from harness.stacks import folded, of_thread


def record(shell, workloads, jdk, mode, *options):
    """Gives each method's true and recorded bytes."""
    result = shell.run("operf", "--alloc=128K", *options, jdk.java, "-Xcheck:jni", "-Xmx256m",
                       "-cp", workloads.java("Allocations.java", jdk), "Allocations", mode)
    truth = {name: int(size) for name, size in map(str.split, result.stdout.splitlines())}
    stacks = of_thread(folded(shell, "event:alloc"), "allocator")
    return truth, {name: sum(weight for stack, weight in stacks.items()
                             if f"Allocations.{name}" in stack.frames[-1]) for name in truth}


@pytest.mark.jdks(11, 17, 21, 25)
def test_shares_and_total_match_the_jvms_count(shell, workloads, jdk):
    truth, recorded = record(shell, workloads, jdk, "garbage")
    total, true_total = sum(recorded.values()), sum(truth.values())
    assert total == pytest.approx(true_total, rel=0.1)
    for name in truth:
        assert recorded[name] / total == pytest.approx(truth[name] / true_total, abs=0.03), name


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
