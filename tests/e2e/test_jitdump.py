"""Code that a jitdump describes, from a toy JIT and from Node, and walks through generated code."""
import platform
import re
import shutil
from pathlib import Path

import pytest

from harness.paths import SOURCE
from harness.stacks import assert_nearly_all, folded, select, share
from harness.timing import assert_matches_clock

SCRIPT = SOURCE / "tests" / "workloads" / "calls.js"
CHAINS = [("", "drive", "outer", *rest)
          for rest in (["spin"], ["often", "tiny"], ["sorts", "compare"])]


@pytest.fixture
def toy(workloads):
    if platform.machine() != "x86_64":
        pytest.skip("the toy JIT emits x86-64 code")
    return workloads.native("dumping_jit.c", f"-I{SOURCE}")


@pytest.fixture
def node():
    return shutil.which("node") or pytest.skip("node is not installed")


def check_objects(shell):
    objects = list(shell.directory.rglob("*.jo"))
    assert objects
    result = shell.run("readelf", "--all", "--wide", "--debug-dump=info,decodedline", *objects)
    assert not result.stderr
    return result.stdout


def percent_on(listing, text):
    return sum(float(found) for found in re.findall(rf"^ *\d+ +([\d.]+) *:.*{text}", listing, re.M))


@pytest.mark.parametrize("situation", ["memfd", "big-endian", "tsc", "cut", "fork"])
def test_moved_and_reused_code_is_named(shell, toy, situation):
    run = shell.run("operf", toy, situation)
    report = shell.report()
    assert_matches_clock(report, run.stdout)
    assert not report.find("nothing")
    assert ("cut short" in report.warnings + report.header) == (situation == "cut")


def test_process_that_ran_first_has_names_lines_and_code(shell, toy):
    (shell.directory / "toy.src").write_text("the entry\nthe loop\n")
    process = shell.start(toy, "waiting")
    process.wait_for("waiting")
    pid = next(shell.directory.glob("jit-*.dump")).stem.removeprefix("jit-")
    operf = shell.start("operf", "-p", pid)
    operf.wait_for("Profiler started")
    process.send("\n")
    output = process.wait().stdout
    operf.wait()
    assert_matches_clock(shell.report(), output)
    assert 45 < percent_on(shell.run("opannotate", "-s", "-d", ".").stdout, "the loop") < 55
    assert percent_on(shell.run("opannotate", "-a").stdout, "(?:dec|jne)") > 90
    assert re.search(r"toy\.src +2 ", check_objects(shell))


@pytest.mark.parametrize("source", ["dump", "table", "map", "unnamed"])
def test_every_instruction_keeps_its_callers(shell, toy, source):
    run = shell.run("operf", toy, f"calls-{source}")
    for name in re.findall(r"^map (.*)", run.stdout, re.M):
        Path(name).unlink(missing_ok=True)
    names = ("anon", "anon") if source == "unnamed" else ("outer", "inner")

    def generated(stack):
        return tuple(name for name in (frame.split()[0] for frame in stack.frames) if name in names)

    def is_right(stack):
        return (stack.is_whole and generated(stack) in (names[:1], names)
                and f";main;run;{names[0]}" in ";".join(stack.frames))

    stacks = select(folded(shell), generated)
    assert_nearly_all(stacks, is_right)
    assert share(stacks, lambda stack: generated(stack) == names) > 10


def functions(stack):
    """The script's functions, of which the top level has no name."""
    return tuple(re.match(r"\w*", frame)[0] for frame in stack.frames if "calls.js" in frame)


@pytest.mark.parametrize("flags", ["--perf-prof-unwinding-info", "--no-opt", "--max-lazy",
                                   "--no-opt --no-sparkplug"])
def test_node_frame_for_frame(shell, node, flags):
    shell.run("operf", "--no-jit-agent", node, "--perf-prof", "--interpreted-frames-native-stack",
              "--no-turbo-inlining", *flags.split(), SCRIPT, "700")
    stacks = select(folded(shell), functions)

    def is_right(stack):
        found = functions(stack)
        return stack.is_whole and any(found == chain[:len(found)] for chain in CHAINS)

    assert_nearly_all(stacks, is_right)
    for chain in CHAINS:
        assert select(stacks, lambda stack: functions(stack) == chain), chain


def test_node_is_annotated(shell, node):
    shell.run("operf", "--no-jit-agent", node, "--perf-prof", "--no-turbo-inlining", SCRIPT, "600")
    in_spin = shell.report().percent(r"spin\b.*calls\.js")
    assert in_spin > 5
    source = shell.run("opannotate", "-s", "-t", "5").stdout
    assert percent_on(source, "the hot line") > in_spin / 3
    assert percent_on(source, "let sum = 0") < percent_on(source, "the hot line") / 5
    assert re.search(r"imul.*0x1f", shell.run("opannotate", "-a", "-t", "5").stdout)
    assert "calls.js" in check_objects(shell)
