"""Java programs with known call chains come out frame for frame."""
import re

import pytest

from harness.jdk import default_jdk
from harness.paths import WORKLOADS
from harness.stacks import (GAP, INTERPRETED, Chains, assert_nearly_all, check_threads, folded,
                            of_thread, select, share)

SOURCE = "stacks/Chains.java"
OWN = r"Chains[.$]|(Java_Chains|chain)_\w+$|\[interpreted\]"
VIRTUAL = "[virtual thread]"
CYCLE = ["interpreted", "byC1", "byC2", "inlined"]
COMMANDS = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Chains::interpreted*",
            "-XX:CompileCommand=inline,Chains::inlined",
            *(f"-XX:CompileCommand=dontinline,Chains::{name}" for name in
              "interpreted* byC1 byC2 leaf passer thrower select victim nest pauser".split())]
# Only what Chains.warm() calls gets as far as C2.
MIX = ["-Xbatch", "-XX:+PrintCompilation", "-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintInlining",
       *(f"-XX:Tier4{name}Threshold=200000" for name in ("Invocation", "MinInvocation", "Compile"))]


def chain(*names):
    return [f"Chains.{name}" if re.fullmatch(r"[a-z][a-zA-Z\d$]*", name) else name
            for name in ("run", *names)]


EXPECTED = {
    "deep": Chains(OWN, chain("deep", *CYCLE * 60, "leaf")),
    "deoptimised": Chains(OWN, chain("victim", "interpretedHold", "leaf")),
    "calls": Chains(OWN, chain("calls", *CYCLE * 2, "leaf")),
    "exceptions": Chains(OWN, chain("exceptions", "passer", "thrower", r"~Chains\.leaf")),
    "dispatch": Chains(
        OWN, chain("dispatch", "select", r"~Chains\$\$Lambda.*\.applyAsInt", "lambda$static$0",
                   "leaf"),
        *(chain("dispatch", "select", f"Chains${name}.applyAsInt", "leaf")
          for name in ("Left", "Right"))),
    "jni": Chains(OWN, chain("jni", "down", "Java_Chains_down", "chain_native", GAP, "up", "leaf")),
}


def library(workloads):
    include = default_jdk().home / "include"
    return workloads.library("stacks/chain_jni.c", f"-I{include}", f"-I{include / 'linux'}", "-ldl")


def record(shell, workloads, jdk, flags, scenarios, **how):
    return shell.run("operf", "-F", 4000, jdk.java, "-XX:+UseSerialGC", *COMMANDS, *flags,
                     f"-Dlibrary={library(workloads)}", "-cp", workloads.java(SOURCE, jdk),
                     "Chains", *scenarios, **how)


def assert_mixed(output):
    """By the JVM's own account, the scenario "deep" ran each kind of frame."""
    log = output[:output.index("finished deep")]

    def tiers(method):
        return re.findall(rf"\b([1-4]) +Chains::{method} \(\d+ bytes\)(?! +made)", log)

    assert not tiers("interpreted")
    assert tiers("byC1") and "4" not in tiers("byC1")
    assert tiers("byC2")[-1] == "4"
    assert re.search(r"%.* Chains::deep @", log)
    assert re.search(r"Chains::inlined .*force inline", log)


def assert_deoptimised(output):
    before, _ = output.split("holding")
    assert re.search(r"4 +Chains::victim ", before)
    assert re.search(r"4 +Chains::victim .*made not entrant", output)


@pytest.mark.parametrize("ordinary", [False, True], ids=["self", "ordinary"])
def test_every_kind_of_frame(shell, workloads, jdk, ordinary):
    run = record(shell, workloads, jdk, MIX, EXPECTED, ordinary=ordinary)
    assert_mixed(run.stdout)
    assert_deoptimised(run.stdout)
    stacks = folded(shell, ordinary=ordinary)
    check_threads(stacks, EXPECTED)
    for thread in ("deep", "deoptimised"):
        assert share(of_thread(stacks, thread), lambda stack: "Chains.leaf" in stack.frames) > 80


def test_interpreter_alone(shell, workloads, jdk):
    threads = ["calls", "exceptions", "dispatch", "jni"]
    name = "a thread with a name beyond 15 bytes"
    record(shell, workloads, jdk, ["-Xint"], [*threads, name])
    stacks = folded(shell)
    check_threads(stacks, {thread: EXPECTED[thread] for thread in threads} |
                  {name: Chains(OWN, chain("leaf"))})
    assert share(of_thread(stacks, name), lambda stack: "Chains.leaf" in stack.frames) > 98


@pytest.mark.jdks(8, 17, 25)
def test_interpreted_leaf_has_its_line(shell, workloads, jdk):
    record(shell, workloads, jdk, ["-Xint"], ["leaf"])
    source = shell.run("opannotate", "-s", f"--search-dirs={(WORKLOADS / SOURCE).parent}").stdout
    on_line = int(re.search(r"(\d+) +[\d.]+ :.*the hot line", source)[1])
    assert on_line >= 0.995 * shell.report().samples(r"Chains\.leaf") > 300, source[:3000]


@pytest.mark.jdks(21, 25)
def test_virtual_threads(shell, workloads, jdk):
    record(shell, workloads, jdk, ["-Dvirtual=true"], ["calls", "yielding"])
    stacks = select(folded(shell), EXPECTED["calls"].touch)
    carried = select(stacks, lambda stack: "ForkJoinPool" in stack.thread)
    whole = [";".join(names) + ";" for names in (
        EXPECTED["calls"].chains[0], chain("yielding", *["nest"] * 40, "pauser", "leaf"))]

    def right(stack):
        """What is on the carrier is an unbroken part of a chain, above the marker."""
        if VIRTUAL not in stack.frames:
            return False
        own = [at for at, name in enumerate(stack.frames) if re.match(OWN, name)]
        part = ";".join(stack.frames[own[0]:own[-1] + 1]) + ";"
        return stack.frames.index(VIRTUAL) < own[0] and any(part in names for names in whole)

    assert_nearly_all(carried, right)
    # One that has never yielded has all its frames there.
    EXPECTED["calls"].check(select(carried, lambda stack: "Chains.byC1" in stack.frames))
    assert select(carried, lambda stack: "Chains.pauser" in stack.frames).total() > 300


def test_without_the_code_bytes(shell, workloads, any_jdk):
    record(shell, workloads, any_jdk, MIX, ["deep"],
           env={"JAVA_TOOL_OPTIONS": f"-agentpath:{shell.agent}=code=no"})
    EXPECTED["deep"].check(of_thread(folded(shell), "deep"))


def test_a_jvm_that_may_not_be_read(shell, workloads, any_jdk):
    run = record(shell, workloads, any_jdk, [*MIX, f"-agentpath:{library(workloads)}=unreadable"],
                 ["deep"], ordinary=True)
    # The entry point and the loop may be interpreted too, so the chain is judged from the cycle.
    cycle = [INTERPRETED, "Chains.byC1", "Chains.byC2", "Chains.inlined"]
    expected = ";".join([*cycle * 60, "Chains.leaf"])
    stacks = select(of_thread(folded(shell), "deep"), lambda stack: "Chains.leaf" in stack.frames)
    assert_nearly_all(stacks, lambda stack: stack.is_whole and expected in ";".join(stack.frames)
                      and stack.frames.count("Chains.byC1") == 60)
    report = shell.report()
    assert re.search(r"(?i)interpreted.*(ptrace|denied|permi)|(ptrace|denied|permi).*interpreted",
                     run.stderr + report.header + report.warnings), run


def test_an_unknown_jvm_loses_stacks_and_says_so(shell, workloads, any_jdk):
    run = record(shell, workloads, any_jdk, MIX, ["deep"],
                 env={"JAVA_TOOL_OPTIONS": f"-agentpath:{library(workloads)}=_frame_size"})
    stacks = select(of_thread(folded(shell), "deep"), lambda stack: "Chains.leaf" in stack.frames)
    assert_nearly_all(stacks, lambda stack: stack.frames[:2] == ("[cut]", "Chains.leaf"))
    stats = shell.run("opreport", "--verbose=stats")
    assert "unknown-runtime" in stats.stdout + stats.stderr
    report = shell.report()
    assert re.search(r"JVM.*(tables|underst|unknown)", run.stderr + report.header + report.warnings)
