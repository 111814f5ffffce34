"""operf --wall and opcontrol --wall, against programs that time their own waiting."""
import os
import re
import signal
import time
from collections import Counter

import pytest

from harness.stacks import Stack, describe, folded, of_thread, select, share
from harness.timing import own_times

SECOND = 10 ** 9
NO_STACK = ("[no stack]",)
USERS = [pytest.param(False, id="root", marks=pytest.mark.root), pytest.param(True, id="ordinary")]


def wall(shell, *words, ordinary=False) -> Counter[Stack]:
    return folded(shell, "--idle", "event:wall", *words, ordinary=ordinary)


def total(stacks: Counter[Stack]) -> int:
    return sum(stacks.values())


def within(stacks: Counter[Stack], name: str) -> Counter[Stack]:
    pattern = re.compile(rf"(^|\.){name}\b")
    return select(stacks, lambda stack: any(pattern.search(frame) for frame in stack.frames))


def assert_matches_own_clock(stacks: Counter[Stack], output: str) -> None:
    times = own_times(output)
    life = times.pop("life")
    assert total(stacks) == pytest.approx(life, rel=0.02)
    found = {name: 100 * total(within(stacks, name)) / total(stacks) for name in times}
    true = {name: 100 * taken / life for name, taken in times.items()}
    assert found == pytest.approx(true, abs=3), describe(stacks, total(stacks))


def start_idlers(shell, workloads, count, ordinary=False, name=None):
    program = shell.start(workloads.native("waits.c", name=name), "idle", count, ordinary=ordinary)
    program.wait_for("waiting")
    return program


@pytest.mark.parametrize("ordinary", USERS)
def test_c_program(shell, workloads, ordinary):
    # The program fails if any of its calls is interrupted.
    result = shell.run("operf", "--wall", workloads.native("waits.c"), "mix", 30, ordinary=ordinary)
    worker = of_thread(wall(shell), "worker")
    assert_matches_own_clock(worker, result.stdout)
    assert share(worker, lambda stack: stack.is_whole) > 99
    asleep = of_thread(wall(shell, "state:sleeping"), "worker")
    assert not within(asleep, "computing")
    in_kernel = share(within(asleep, "locking"), lambda stack: "do_futex" in stack.frames)
    assert in_kernel == 0 if ordinary else in_kernel > 99


@pytest.mark.jdks(8, 17, 25)
@pytest.mark.parametrize("ordinary", USERS)
def test_java_program(shell, workloads, jdk, ordinary):
    result = shell.run("operf", "--wall", jdk.java, "-cp", workloads.java("Waits.java", jdk),
                       "Waits", 12, ordinary=ordinary)
    assert_matches_own_clock(of_thread(wall(shell), "worker"), result.stdout)
    asleep = wall(shell, "state:sleeping")
    assert share(asleep, lambda stack: stack.is_whole) > 99.5, describe(
        select(asleep, lambda stack: not stack.is_whole), total(asleep))


def test_compiled_java_frames_are_whole(shell, workloads, any_jdk):
    shell.run("operf", "--wall", any_jdk.java, "-Xcomp", "-XX:TieredStopAtLevel=1",
              "-XX:CompileCommand=compileonly,Waits*::*", "-cp",
              workloads.java("Waits.java", any_jdk), "Waits", 3)
    asleep = of_thread(wall(shell, "state:sleeping"), "worker")
    assert share(asleep, lambda stack: stack.is_whole) > 99.5, describe(asleep, total(asleep))
    for name in "sleeping", "entering", "locking", "reading", "receiving":
        assert within(asleep, name)


def test_four_threads_on_one_cpu(shell, workloads):
    result = shell.run("operf", "--wall", workloads.native("waits.c"), "crowd", 1000, ordinary=True)
    times = own_times(result.stdout)
    everything = of_thread(wall(shell), "crowded")
    runnable = of_thread(wall(shell, "state:runnable"), "crowded")
    assert total(everything) == pytest.approx(times["life"], rel=0.02)
    # Other programs on that CPU add to the three quarters.
    waited = total(runnable) / total(everything)
    assert waited == pytest.approx(1 - times["running"] / times["life"], abs=0.03)
    assert waited > 0.72
    assert total(within(runnable, "compute_for")) > 0.8 * times["life"] * waited


def test_uninterruptible_sleep(shell, workloads):
    result = shell.run("operf", "--wall", workloads.native("waits.c"), "vfork", 500)
    blocked = total(wall(shell, "state:io"))
    assert 0.45 * SECOND < blocked < 1.5 * own_times(result.stdout)["awaiting_child"]


def test_threads_that_sleep_throughout(shell, workloads):
    program = start_idlers(shell, workloads, 50, ordinary=True)
    before = time.monotonic()
    shell.run("operf", "--wall", "-p", program.pid, "--duration=2.2s", ordinary=True)
    elapsed = time.monotonic() - before
    idlers = of_thread(wall(shell, "state:sleeping"), "idler")
    assert 2.2 <= total(idlers) / 50 / SECOND <= elapsed
    assert share(idlers, lambda stack: stack.is_whole and "reading" in stack.frames) > 99.5
    program.wait()


def test_unreadable_process_keeps_its_time(shell, workloads):
    script = "import ctypes, time; ctypes.CDLL(None).prctl(4, 0); time.sleep(0.6)"  # not dumpable
    result = shell.run("operf", "--wall", "--no-jit-agent", "/usr/bin/python3", "-c", script,
                       ordinary=True)
    assert "cannot be read while it sleeps" in result.stderr
    asleep = wall(shell, "state:sleeping")
    assert total(select(asleep, lambda stack: stack.frames == NO_STACK)) >= 0.59 * SECOND


def test_lost_switches_are_counted_and_the_time_kept(shell, workloads):
    relay = workloads.native("waits.c")
    operf = shell.start("operf", "--wall", "--ring-size=16K", "sh", "-c",
                        f"echo ready; read line; exec {relay} relay 20000 0")
    operf.wait_for("Profiler started")
    operf.send("\n")
    while "timed life" not in operf.stdout:
        operf.signal(signal.SIGSTOP)
        time.sleep(0.02)
        operf.signal(signal.SIGCONT)
        time.sleep(0.02)
    result = operf.wait()
    assert re.search(r"\d+ context-switch records were lost", result.stderr)
    assert total(wall(shell)) >= own_times(result.stdout)["life"]


def test_thread_whose_end_was_lost_does_not_live_on(shell, workloads):
    relay = workloads.native("waits.c")
    operf = shell.start("operf", "--wall", "--ring-size=16K", "sh", "-c",
                        f"read line; {relay} relay 2000 0; echo waiting; read line")
    operf.wait_for("Profiler started")
    operf.signal(signal.SIGSTOP)
    before = time.monotonic()
    operf.send("\n")
    operf.wait_for("waiting")
    time.sleep(0.1)  # the shell falls asleep, after which no record announces the loss
    operf.signal(signal.SIGCONT)
    stopped = time.monotonic() - before
    time.sleep(1.5)
    operf.send("\n")
    assert re.search(r"\d+ context-switch records were lost", operf.wait().stderr)
    relayed = select(wall(shell), lambda stack: stack.process.startswith("waits"))
    assert 0 < total(relayed) / 2 / SECOND < stopped + 0.7


def test_pipeline_with_a_stopped_process(shell):
    script = "sleep 0.2 | cat & sleep 0.1; kill -STOP $!; sleep 0.5; kill -CONT $!; wait"
    before = time.monotonic()
    shell.run("operf", "--wall", "sh", "-c", script, ordinary=True)
    elapsed = time.monotonic() - before
    lives: Counter[str] = Counter()
    for stack, taken in wall(shell).items():
        lives[stack.process] += taken
    assert 0.8 <= lives["sleep"] / SECOND <= 2 * elapsed
    assert 0.5 <= lives["cat"] / SECOND <= elapsed


def test_daemon_follows_the_chosen_across_slices(shell, workloads, daemon):
    by_id = start_idlers(shell, workloads, 2, name="by_id")
    start_idlers(shell, workloads, 2, name="ignored")
    by_path = workloads.native("waits.c", name="by_path")
    before = time.monotonic()
    daemon.control("--start", f"--wall=tgid:{by_id.pid}", f"--wall={by_path}", "--slice=1s")
    started = time.monotonic()
    assert f"Wall time of: tgid:{by_id.pid},{by_path}" in daemon.control("--status").stdout
    result = shell.run(by_path, "mix", 20)
    stopping = time.monotonic()
    daemon.control("--stop")
    elapsed = time.monotonic() - before

    stacks = wall(shell, f"--session-dir={daemon.directory}")
    assert {stack.process for stack in stacks} == {"by_id", "by_path"}
    worker = of_thread(stacks, "worker")
    times = own_times(result.stdout)
    assert total(worker) == pytest.approx(times["life"], rel=0.02)
    assert total(within(worker, "locking")) == pytest.approx(times["locking"],
                                                             abs=0.03 * times["life"])
    idlers = of_thread(stacks, "idler")
    assert stopping - started <= total(idlers) / 2 / SECOND <= elapsed
    assert share(idlers, lambda stack: "reading" in stack.frames) > 98
    daemon.control("--no-wall")
    assert "WALL" not in (daemon.directory / "daemonrc").read_text()


@pytest.mark.parametrize("words, message", [
    (["operf", "--wall", "--wall-interval=10us", "true"], "give 1ms or more"),
    (["operf", "--wall-interval=2", "true"], "needs --wall"),
    (["operf", "--wall", "-s"], "-p PID or --cgroup instead of -s"),
    (["operf", "--wall", "-e", "page-faults:100", "true"], "does not measure CPU time"),
    pytest.param(["opcontrol", "--session-dir=daemon", "--wall=java"], "tgid:PID or cgroup:PATH",
                 marks=pytest.mark.root),
])
def test_bad_input(shell, words, message):
    assert message in shell.run(*words, status=1).stderr
    assert not os.listdir(shell.directory)
