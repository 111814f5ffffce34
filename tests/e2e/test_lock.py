"""operf --lock, on a program that times its own waits."""
import signal

import pytest

from harness.stacks import by_class, folded, of_thread

CLASSES = {"monitor": "Locks$Ledger", "reentrant": "ReentrantLock$NonfairSync",
           "readWrite": "ReentrantReadWriteLock$NonfairSync", "stamped": "StampedLock",
           "semaphore": "Semaphore$NonfairSync"}


def command(workloads, jdk, mode):
    return [jdk.java, "-Xcheck:jni", "-cp", workloads.java("Locks.java", jdk), "Locks", mode]


def assert_waits_match(shell, output):
    # JDK 8 warns of its own launcher's call.
    truth = dict(line.split() for line in output.splitlines()
                 if not line.endswith("from CallStaticObjectMethod"))
    assert set(truth) == set(CLASSES)
    stacks = folded(shell, "event:lock")
    classes = {name.rpartition(".")[2]: wait
               for name, wait in by_class(shell, "event:lock").items()}
    for kind, waited in truth.items():
        recorded = sum(weight for stack, weight in stacks.items()
                       if f"Locks.{kind}" in stack.frames[-1])
        # The program's clock also counts being preempted on the way in and out.
        assert 0.5 * int(waited) < recorded < 1.1 * int(waited), kind
        assert classes[CLASSES[kind]] >= 0.99 * recorded, kind
    # It waited on a condition throughout, and can meet its queue's lock only for an instant.
    assert of_thread(stacks, "idle").total() < 0.2 * int(truth["monitor"])


def test_each_kind_of_lock_gets_its_wait(shell, workloads, jdk):
    result = shell.run("operf", "--lock", *command(workloads, jdk, "platform"))
    assert_waits_match(shell, result.stdout)


@pytest.mark.jdks(8, 25)
def test_an_agent_that_is_attached_a_second_time_sees_them_too(shell, workloads, jdk):
    jvm = shell.start(*command(workloads, jdk, "attach"))
    jvm.wait_for("ready")
    attach = ["operf", "--attach-agent", "--lock", "-p", jvm.pid]
    shell.run(*attach, "--duration=10ms")
    recorder = shell.start(*attach)
    recorder.wait_for("Profiler started")
    jvm.send("\n")
    jvm.wait_for("finished")
    recorder.signal(signal.SIGINT)
    recorder.wait()
    assert_waits_match(shell, jvm.wait().stdout)


@pytest.mark.jdks(21, 25)
def test_a_virtual_threads_wait_for_a_monitor(shell, workloads, jdk):
    result = shell.run("operf", "--lock", *command(workloads, jdk, "virtual"))
    waited = int(dict(map(str.split, result.stdout.splitlines()))["monitor"])
    assert 0.5 * waited < by_class(shell, "event:lock")[CLASSES["monitor"]] < 1.1 * waited


@pytest.mark.parametrize("option, message", [("--lock=1us", "the minimum is 10"),
                                             ("--lock=1h", "the maximum is 2")])
def test_bad_intervals_are_refused(shell, option, message):
    assert message in shell.run("operf", option, "true", status=1).stderr
