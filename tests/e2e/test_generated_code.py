"""Generated code in unusual memory, and logs in unusual states."""
import re
from pathlib import Path

import pytest

from harness.paths import BUILD, SOURCE
from harness.timing import assert_matches_clock


@pytest.fixture
def tiny_jit(workloads):
    return workloads.native("tiny_jit.c", f"-I{SOURCE}", BUILD / ".libs" / "libop-agent.a")


@pytest.mark.parametrize("situation", ["mprotect", "memfd", "huge", "empty", "growing"])
def test_code_is_named(shell, tiny_jit, situation):
    if situation == "huge" and not re.search(r"HugePages_Free: +[1-9]",
                                             Path("/proc/meminfo").read_text()):
        pytest.skip("no huge pages are reserved (vm.nr_hugepages)")
    run = shell.run("operf", tiny_jit, situation)
    report = shell.report()
    assert_matches_clock(report, run.stdout, slack=0.1)
    assert not report.find("nothing_")
    assert not re.search("cut short|damaged", run.stderr + report.warnings)


def test_log_cut_mid_record_gives_what_is_whole_and_a_warning(shell, tiny_jit):
    run = shell.run("operf", tiny_jit, "cut")
    report = shell.report()
    assert_matches_clock(report, run.stdout)
    assert "cut short" in report.warnings + report.header
