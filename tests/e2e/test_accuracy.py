"""Programs that know where their time went."""
import re
from itertools import combinations

import pytest

from harness.stacks import folded, select, share
from harness.timing import PERIOD, assert_matches_clock, own_times, samples_of


@pytest.mark.parametrize("ordinary", [False, True], ids=["self", "ordinary"])
def test_c_program_matches_its_own_clock(shell, workloads, ordinary):
    run = shell.run("operf", workloads.native("self_timed.c"), 10, ordinary=ordinary)
    assert_matches_clock(shell.report(ordinary=ordinary), run.stdout)


def test_java_program_matches_its_own_clock(shell, workloads, jdk):
    run = shell.run("operf", jdk.java, "-agentpath:libjprof.so", "-cp",
                    workloads.java("SelfTimed.java", jdk), "SelfTimed", 20)
    report = shell.report()
    assert_matches_clock(report, run.stdout)
    assert len(report.find(r"SelfTimed\.half", r"^\d+\.jo$")) == 1, "compilations share one row"


def test_ordinary_user_gets_java_names_with_no_flag(shell, workloads, any_jdk):
    if shell.run("test", "-x", any_jdk.java, ordinary=True, status=None).returncode:
        pytest.skip(f"an ordinary user cannot run {any_jdk.java}")
    run = shell.run("operf", any_jdk.java, "-cp", workloads.java("SelfTimed.java"), "SelfTimed",
                    20, ordinary=True)
    assert_matches_clock(shell.report(ordinary=True), run.stdout)


def classes_that_shared_an_address(compilation_log):
    """By the JVM's own account, which owes nothing to our agent."""
    code = []
    for line in re.findall(r"<nmethod [^>]*Tenant\d+[^>]*>", compilation_log):
        fields = dict(re.findall(r"(\w+)='([^']*)'", line))
        start = int(fields["address"], 16)
        code.append((fields["method"].split()[0], start, start + int(fields["size"])))
    return {name for a, b in combinations(code, 2) for name in (a[0], b[0])
            if a[0] != b[0] and a[1] < b[2] and b[1] < a[2]}


@pytest.mark.jdks(17, 25)
@pytest.mark.parametrize("options, goal", [([], 0.97), (["--no-jit-agent"], 0.95)],
                         ids=["agent", "no-agent"])
def test_reused_addresses_go_to_the_class_that_held_them(shell, workloads, scratch, jdk, options,
                                                         goal):
    run = shell.run("operf", *options, jdk.java, "-XX:SweeperThreshold=0.001", "-Xbatch",
                    "-XX:CompileCommand=dontinline,*::applyAsLong",
                    "-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation", "-XX:LogFile=jit.xml",
                    "-cp", workloads.java("AddressReuse.java", jdk), "AddressReuse")
    times = own_times(run.stdout)
    assert len(classes_that_shared_an_address((scratch / "jit.xml").read_text())) > len(times) / 2
    report = shell.report()
    right = sum(min(time, samples_of(report, name) * PERIOD) for name, time in times.items())
    assert right / sum(times.values()) >= goal, report


@pytest.mark.jdks(25)
def test_a_new_caller_in_an_old_ones_place_is_noticed_at_once(shell, workloads, scratch, jdk):
    shell.run("operf", "--no-jit-agent", jdk.java, "-Xbatch", "-XX:-TieredCompilation",
              "-XX:CompileThreshold=100",
              "-XX:CompileCommand=compileonly,CallerReuse::spin",
              "-XX:CompileCommand=compileonly,*Tenant*::applyAsLong",
              "-XX:CompileCommand=dontinline,*::*",
              "-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation", "-XX:LogFile=jit.xml",
              "-cp", workloads.java("CallerReuse.java", jdk), "CallerReuse")
    assert len(classes_that_shared_an_address((scratch / "jit.xml").read_text())) == 2
    spinning = select(folded(shell), lambda stack: stack.frames[-1] == "CallerReuse.spin")
    assert share(spinning, lambda stack: stack.is_whole and "Tenant" in stack.frames[-2]) >= 95
