"""operf --lock, on a program that times its own waits."""
import pytest

from harness.stacks import folded, of_thread

KINDS = {"monitor", "reentrant", "readWrite", "stamped", "semaphore"}


def test_each_kind_of_lock_gets_its_wait(shell, workloads, jdk):
    result = shell.run("operf", "--lock", jdk.java, "-Xcheck:jni", "-cp",
                       workloads.java("Locks.java", jdk), "Locks", "platform")
    # JDK 8 warns of its own launcher's call.
    truth = dict(line.split() for line in result.stdout.splitlines()
                 if not line.endswith("from CallStaticObjectMethod"))
    assert set(truth) == KINDS
    stacks = folded(shell, "event:lock")
    for kind, waited in truth.items():
        recorded = sum(weight for stack, weight in stacks.items()
                       if f"Locks.{kind}" in stack.frames[-1])
        # The program's clock also counts being preempted on the way in and out.
        assert 0.5 * int(waited) < recorded < 1.1 * int(waited), kind
    # It waited on a condition throughout, and can meet its queue's lock only for an instant.
    assert of_thread(stacks, "idle").total() < 0.2 * int(truth["monitor"])


@pytest.mark.parametrize("option, message", [("--lock=1us", "the minimum is 10"),
                                             ("--lock=1h", "the maximum is 2")])
def test_bad_intervals_are_refused(shell, option, message):
    assert message in shell.run("operf", option, "true", status=1).stderr
