"""liboptrace: exact counts, honest times and hard cases."""
import json
import re

import pytest

from harness.paths import BUILD, SOURCE, need_program

HOOKS = "-finstrument-functions"
INCLUDE = f"-I{SOURCE}"
COMPILERS = pytest.mark.parametrize("build", ["gcc -O2", "gcc -O0", "clang -O2"])


class Calls:
    """What opreport --calls says of the current session."""

    def __init__(self, shell):
        result = shell.run("opreport", "--calls", "-d", "--format=json")
        rows = json.loads(result.stdout)["rows"]
        self.notices = result.stderr
        self.functions = {row["symbol"]: row for row in rows if row["kind"] == "function"}
        self.counts = {name: row["calls"] for name, row in self.functions.items()}
        self.threads = [row for row in rows if row["kind"] == "thread"]
        self.modules = [row for row in rows if row["kind"] == "module"]
        for row in self.functions.values():
            assert row["self_min_ns"] <= row["self_max_ns"] <= row["self_ns"], row
            assert row["total_min_ns"] <= row["total_max_ns"] <= row["total_ns"], row

    def made(self, name):
        return self.functions[name]["calls_made"]

    def sum(self, field):
        return sum(thread[field] for thread in self.threads)


def cases(workloads, build="gcc -O2", *flags):
    compiler, level = build.split()
    return workloads.native("traced/cases.c", HOOKS, INCLUDE, "-rdynamic", "-fPIC", level,
                            "-foptimize-sibling-calls", *flags, compiler=compiler)


def trace(shell, *command, **options):
    """The figures, and the words that the program printed."""
    output = shell.run("operf", "--trace", *command, **options).stdout
    return Calls(shell), [int(word, 0) for word in output.split()]


@COMPILERS
def test_recursion_inlining_and_callbacks(shell, workloads, build):
    calls, (compared,) = trace(shell, cases(workloads, build), "recursion")
    assert calls.counts == {"recursion": 1, "fib": 1973, "inlined": 10, "leaf": 10,
                            "compare": compared}
    assert [calls.made(name) for name in ("recursion", "fib", "inlined", "leaf")] == [
        11 + compared, 1972, 10, 0]
    fib = calls.functions["fib"]
    assert fib["total_ns"] == fib["self_ns"]
    assert calls.sum("unwinds") == calls.sum("rejected") == 0


@COMPILERS
def test_alloca_and_stack_arguments(shell, workloads, build):
    calls, _ = trace(shell, cases(workloads, build), "growth")
    assert calls.counts == {"growth": 1, "grow": 20, "inlined": 20, "wide": 20, "leaves": 20,
                            "leaf": 110}
    assert [calls.made(name) for name in ("growth", "grow", "inlined", "wide")] == [2, 58, 20, 20]
    assert calls.sum("unwinds") == calls.sum("rejected") == 0


@pytest.mark.parametrize("flushing", [[], ["flush"]])
def test_64_threads(shell, workloads, flushing):
    calls, _ = trace(shell, cases(workloads), "threads", *flushing)
    assert calls.counts == {"threads": 1, "worker": 64, "leaves": 64, "leaf": 320000}
    assert [(row["calls"], row["state"]) for row in calls.threads
            if row["name"] == "worker"] == [(5002, "ended")] * 64


def test_threads_under_thread_sanitizer(shell, workloads):
    sources = [*SOURCE.glob("agents/optrace/*.c"), *SOURCE.glob("agents/common/*.c")]
    sources = [path for path in sources if path.name not in ("wrappers.c", "heap.c")]
    library = workloads.library(str(sources[0]), *sources[1:], "-O1", "-fsanitize=thread",
                                "-Wno-tsan", "-include", BUILD / "config.h", f"-I{SOURCE}",
                                BUILD / ".libs/libop-agent.a", name="libsanitized.so")
    program = cases(workloads, "gcc -O2", "-fsanitize=thread", "-Wl,--no-as-needed", library)
    # The sanitizer cannot cope with every layout of memory.
    result = shell.run(need_program("setarch", "util-linux"), "-R", program, "threads", "flush")
    assert result.stderr == ""
    assert Calls(shell).counts["leaf"] == 320000


@COMPILERS
def test_longjmp(shell, workloads, build):
    calls, _ = trace(shell, cases(workloads, build), "jumps")
    assert calls.counts == {"jumps": 1, "descend": 500, "jump": 200, "roomy": 100}
    assert [calls.made(name) for name in ("jumps", "descend", "jump")] == [300, 500, 0]
    assert calls.sum("unwinds") == 200


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_exceptions(shell, workloads, compiler):
    calls, _ = trace(shell, workloads.native("traced/throws.cpp", HOOKS, compiler=compiler))
    assert calls.counts == {"main": 1, "thrower": 500, "roomy": 100}
    assert (calls.made("main"), calls.made("thrower")) == (200, 400)


@pytest.mark.parametrize("clock", ["", "monotonic"])
def test_spins_and_sleeps(shell, workloads, clock):
    calls, (spun, slept) = trace(shell, cases(workloads), "timing", env={"OPTRACE_CLOCK": clock})
    assert calls.functions["spin"]["self_ns"] == pytest.approx(spun, rel=0.05)
    assert calls.functions["descend"]["total_ns"] == pytest.approx(spun, rel=0.05)
    assert calls.sum("sleep_ns") == pytest.approx(slept, rel=0.05)
    assert calls.functions["nap"]["total_ns"] < slept * 0.05


def test_signal_handlers_that_interrupt_hooks(shell, workloads):
    calls, (handled, leaves) = trace(shell, cases(workloads), "signals")
    assert (calls.counts["handler"], calls.counts["leaf"]) == (handled, handled + leaves)
    assert calls.made("handler") == handled


def test_signal_handlers_that_jump_out_of_hooks(shell, workloads):
    calls, _ = trace(shell, cases(workloads), "escapes")
    assert [calls.counts[name] for name in ("escape", "jump", "fib")] == [50, 50, 1973]
    assert calls.made("jump") == 0


@pytest.mark.parametrize("where", [[], ["in a frame"]])
def test_other_stacks(shell, workloads, where):
    calls, _ = trace(shell, cases(workloads), "switches", *where)
    assert calls.counts == {"switches": 1, "leaf": 10}
    assert (calls.made("switches"), calls.sum("rejected"), calls.sum("unwinds")) == (10, 31, 0)


def test_exit_from_deep_while_a_thread_lives(shell, workloads):
    calls, _ = trace(shell, cases(workloads), "endings", status=7)
    assert calls.counts == {"endings": 1, "forever": 1, "descend": 20, "quit": 1}
    sleeper, = (row for row in calls.threads if row["calls"] == 1)
    assert sleeper["state"] == "sleeping" and sleeper["sleep_ns"] > 10e6


def test_fork_and_exec(shell, workloads):
    calls, _ = trace(shell, cases(workloads), "forks")
    assert calls.counts == {"forks": 1, "many": 1, "leaves": 11, "leaf": 1181}


def test_libraries_that_share_an_address(shell, workloads):
    one, two = (workloads.library("traced/plugin.c", HOOKS, f"-DNAME={name}", name=f"{name}.so")
                for name in ("one", "two"))
    calls, addresses = trace(shell, cases(workloads), "plugins", one, "one", two, "two", one, "one")
    assert len(set(addresses)) == 1
    assert calls.counts == {"plugins": 1, "one": 8, "two": 4}
    gone = [row for row in calls.modules if row["state"] == "unloaded"]
    assert {row["image"].split("/")[-1] for row in gone} == {"one.so", "two.so"}
    assert {"r-x", "rw-"} <= {row["protection"] for row in gone}


def test_dump_reset_and_flush_when_linked(shell, workloads):
    libraries = shell.commands / ".libs"
    flags = re.search(r"Libs: \S+ (.*)", (BUILD / "optrace.pc").read_text())[1]
    shell.run(cases(workloads, "gcc -O2", f"-L{libraries}", f"-Wl,-rpath,{libraries}", flags),
              "resets")
    assert Calls(shell).counts == {"resets": 0, "leaves": 3, "leaf": 111}


@pytest.mark.parametrize("variable, size, case, counts", [
    ("OPTRACE_FRAMES", 3, "jumps", {"jumps": 1, "descend": 200, "jump": 100, "roomy": 100}),
    ("OPTRACE_FUNCTIONS", 2, "jumps", {"jumps": 1, "descend": 500}),
    ("OPTRACE_ARCS", 1, "jumps", {"jumps": 1, "descend": 500, "jump": 200, "roomy": 100}),
    ("OPTRACE_THREADS", 4, "threads", {"threads": 1, "worker": 64, "leaves": 64, "leaf": 320000}),
])
def test_limits(shell, workloads, variable, size, case, counts):
    calls, _ = trace(shell, cases(workloads), case, env={variable: str(size)})
    assert calls.counts == counts
    assert variable in calls.notices


def test_bad_settings_leave_the_program_running(shell, workloads):
    (shell.directory / "file").touch()
    result = shell.run(cases(workloads), "endings", status=7,
                       env={"LD_PRELOAD": shell.commands / ".libs/liboptrace.so",
                            "OPTRACE_ARCS": "many", "OP_SESSION_DIR": "file"})
    limit, session = result.stderr.splitlines()
    assert "OPTRACE_ARCS must be a number" in limit and "set OP_SESSION_DIR" in session


def test_without_perf_event(shell, workloads):
    shell.run(workloads.native("without_perf.c"), "operf", "--trace", cases(workloads), "many", "9",
              ordinary=True)
    assert Calls(shell).counts["leaf"] == 9


def test_symbols(shell):
    symbols = shell.run(need_program("nm", "binutils"), "-D",
                        shell.commands / ".libs/liboptrace.so").stdout
    assert "optrace_flush@@OPTRACE_1.0" in symbols
    # Memory from these would reach the library's own free(), or take libc's locks.
    assert not re.findall(r" U (\w*alloc|free|strn?dup|\w*asprintf\w*|getline|fopen)\b", symbols)
    assert not re.findall(r" [TDB] op_\w+", symbols)
