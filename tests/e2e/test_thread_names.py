"""Java threads have their full names, however they got them."""
from harness.stacks import folded, select

SOURCE = "ThreadNames.java"


def test_samples_have_their_threads_full_name(shell, workloads, jdk):
    run = shell.run("operf", jdk.java, "-Xcheck:jni", "-cp", workloads.java(SOURCE, jdk),
                    "ThreadNames")
    assert "WARNING" not in run.stdout + run.stderr
    names = {line.split(" ", 1)[1] for line in run.stdout.splitlines()}
    assert len(names) == 6
    working = select(folded(shell), lambda stack: "ThreadNames.work" in stack.frames)
    assert {stack.thread for stack in working} == names


def test_the_jvm_exits_cleanly_while_threads_come_and_go(shell, workloads, scratch, jdk):
    words = ["-Xcheck:jni", "-cp", workloads.java(SOURCE, jdk), "ThreadNames", "churn"]
    # JDK 8 warns about its own JNI calls here.
    alone = shell.run(jdk.java, *words)
    run = shell.run(jdk.java, f"-agentpath:{shell.agent}=dir=.", *words)
    assert (run.stdout, run.stderr) == (alone.stdout, alone.stderr)
    [log] = scratch.glob("*.jprof")
    assert b"by itself" in log.read_bytes()
