"""JVMs that were running first, with no agent, are read from their own tables."""
import re
import signal

import pytest

from harness.paths import WORKLOADS
from harness.stacks import check_threads, describe, folded, select, share
from harness.timing import assert_matches_clock
from test_stacks_java import COMMANDS, EXPECTED, MIX, SOURCE, library

EXACT = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]


def start_jvm(shell, workloads, jdk, source, flags, *arguments, **how):
    classes = f"{workloads.java('Waiting.java', jdk)}:{workloads.java(source, jdk)}"
    name = source.removesuffix(".java").removeprefix("stacks/").replace("/", ".")
    jvm = shell.start(jdk.java, *flags, "-cp", classes, "Waiting", name, *arguments, **how)
    jvm.wait_for("ready")
    return jvm


def work(jvm):
    jvm.send("\n")
    jvm.wait_for("done")


def record(shell, jvm, *options, **how):
    recorder = shell.start("operf", *options, "-p", jvm.pid, **how)
    recorder.wait_for("Profiler started")
    work(jvm)
    recorder.signal(signal.SIGINT)
    return recorder.wait()


def assert_named_and_whole(report, stacks, thread="java"):
    java = report.samples(image=r"\.jo$|^anon |^\[interpreted")
    assert report.samples(image="^anon ") + report.samples(r"^\[interpreted") <= java / 100, report
    main = select(stacks, lambda stack: stack.thread == thread)
    assert share(main, lambda stack: stack.is_whole and "Waiting.main" in stack.frames) >= 97


def test_a_jvm_with_no_flags_is_named_by_pid_and_by_the_daemon(shell, workloads, jdk, daemon):
    jvm = start_jvm(shell, workloads, jdk, "SelfTimed.java", [], 10, ordinary=True)
    daemon.control("--start", "--frequency=999")
    record(shell, jvm, ordinary=True)
    daemon.control("--stop")
    output = jvm.wait().stdout
    for words in [], [f"--session-dir={daemon.directory}", f"tgid:{jvm.pid}"]:
        report = shell.report(*words)
        assert_matches_clock(report, output)
        assert_named_and_whole(report, folded(shell, *words))
        assert "safepoints only" in report.warnings


def test_stacks_come_out_frame_for_frame(shell, workloads, jdk):
    flags = ["-XX:+UseSerialGC", "-Dcold=true", *COMMANDS, *MIX, *EXACT,
             f"-Dlibrary={library(workloads)}"]
    record(shell, start_jvm(shell, workloads, jdk, SOURCE, flags, *EXPECTED), "-F", 4000)
    stacks = folded(shell)
    if jdk.version == 8:
        # It tells the kernel no thread names, so all the chains are one thread's.
        chains = [chain for expected in EXPECTED.values() for chain in expected.chains]
        together = type(EXPECTED["deep"])(EXPECTED["deep"].own.pattern, *chains)
        together.check(select(stacks, lambda stack: "Chains.main" not in stack.frames and
                              together.touch(stack)))
    else:
        check_threads(stacks, EXPECTED)
    assert "safepoints" not in shell.report().warnings


@pytest.mark.jdks(17, 25)
def test_annotation_works_as_with_the_agent(shell, workloads, jdk):
    record(shell, start_jvm(shell, workloads, jdk, SOURCE, EXACT, "leaf"), "-F", 4000)
    source = shell.run("opannotate", "-s", f"--search-dirs={(WORKLOADS / SOURCE).parent}").stdout
    assert float(re.search(r"([\d.]+) :.*the hot line", source)[1]) > 80, source
    assembly = shell.run("opannotate", "-a", "-t", 20).stdout
    assert re.search(r"^ +\d+ +[\d.]+ : +[0-9a-f]+:\s+(imul|add|madd)", assembly, re.MULTILINE)


@pytest.mark.jdks(21, 25)
def test_virtual_threads_under_zgc(shell, workloads, jdk):
    record(shell, start_jvm(shell, workloads, jdk, "Virtual.java", ["-XX:+UseZGC", "-Xmx64m"]),
           "-F", 2000)
    report = shell.report()
    assert report.percent(image="^anon ") < 1, report
    working = select(folded(shell, "--hide-native"), lambda stack: "Virtual.churn" in stack.frames)
    assert working.total() > 200
    assert share(working, lambda stack: stack.is_whole and "Virtual.task" in stack.frames and
                 not any("::" in frame for frame in stack.frames)) >= 97, describe(working, 200)


@pytest.mark.root
def test_a_jvm_whose_log_has_no_more_room_is_read_from_its_tables(shell, workloads, any_jdk):
    (shell.directory / "small").mkdir()
    if shell.run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    run = shell.run("operf", "--no-jit-agent", "unshare", "-m", "sh", "-ec",
                    'mount -t tmpfs -o size=400k none small; exec "$@"', "sh", any_jdk.java,
                    f"-agentpath:{shell.agent}=dir=small", "-cp", workloads.java("SelfTimed.java"),
                    "SelfTimed", 10)
    assert "No space left" in run.stderr
    report = shell.report()
    assert_matches_clock(report, run.stdout)
    assert report.percent(image="^anon ") < 2 and "safepoints only" in report.warnings, report


def test_a_jvm_that_may_not_be_read_gets_one_notice(shell, workloads, any_jdk):
    run = shell.run("operf", "--no-jit-agent", any_jdk.java,
                    f"-agentpath:{library(workloads)}=unreadable", "-cp",
                    workloads.java("SelfTimed.java"), "SelfTimed", 5, ordinary=True)
    report = shell.report(ordinary=True)
    assert len(re.findall("has no names.*profile as root", report.warnings)) == 1, run
    assert "seems to be a JVM" not in report.warnings + run.stderr
    assert report.percent(image="^anon ") > 50 and report.find(image="libjvm"), report
