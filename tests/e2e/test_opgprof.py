"""opgprof's files, as GNU gprof reads them."""
import re
import shutil

import pytest

from harness.paths import WORKLOADS, need_program
from harness.timing import own_times


def gprof(shell, *words):
    return shell.run(need_program("gprof", "binutils"), "-b", *words).stdout


def flat_profile(shell, binary, file="gmon.out"):
    """Each function's samples."""
    text = gprof(shell, "-p", binary, file)
    assert "Each sample counts as 1 samples." in text
    rows = re.findall(r"^ *[\d.]+ +[\d.]+ +([\d.]+) .* (\S+)$", text, re.MULTILINE)
    return {name: float(samples) for samples, name in rows if float(samples)}


@pytest.mark.parametrize("flags", [(), ("-no-pie",)], ids=["pie", "fixed"])
def test_histogram_and_arcs(shell, workloads, flags):
    program = workloads.native("call_shares.c", *flags)
    times = own_times(shell.run("operf", program).stdout)
    shell.run("opgprof", program)
    rows = re.findall(r"^(\d+) +\S+ +(\S+)$", shell.run("opreport", "-lnx").stdout, re.MULTILINE)
    assert flat_profile(shell, program)["work"] == {n: int(s) for s, n in rows}["work"]

    graph = gprof(shell, "-q", program)
    (block,) = [part for part in graph.split("-----\n") if re.search(r"^\[.* work \[", part, re.M)]
    callers = re.findall(r" (\d+)/(\d+) +(\w+)", block.split("\n[")[0])
    shares = {name: int(part) / int(whole) for part, whole, name in callers}
    assert shares.keys() == {"left", "right", "descend", "pong"}
    for chain, caller in ("left", "left"), ("right", "right"), ("ping", "pong"):
        assert shares[caller] == pytest.approx(times[chain] / sum(times.values()), abs=0.04)


def test_choices_and_refusals(shell, workloads):
    program = shutil.copy(workloads.native("call_shares.c"), shell.directory)
    shell.run("operf", "-e", "cpu-clock,task-clock", "sh", "-c", f"{program}; seq 9999999 | tail")
    assert "one event at a time" in shell.run("opgprof", program, status=1).stderr
    assert f"lib-image:{program}" in shell.run("opgprof", "event:cpu-clock", status=1).stderr
    assert not (shell.directory / "gmon.out").exists()

    shell.run("opgprof", "-o", "top.out", "-t", "50", "event:cpu-clock", program)
    assert flat_profile(shell, program, "top.out").keys() == {"work"}
    shutil.copy("/bin/true", program)
    assert "has changed" in shell.run("opgprof", "event:cpu-clock", program, status=1).stderr


def test_counts_beyond_the_fields_of_the_format(shell, workloads):
    program = workloads.native("gmon_counts.c", "-no-pie", f"-I{WORKLOADS.parents[1]}",
                               WORKLOADS.parents[1] / "libop/gmon/writer.c")
    shell.run(program)
    flat = gprof(shell, "-p", program)
    assert "Each sample counts as 0.01 seconds." in flat
    assert re.search(r" 2000\.03 +5000000000 .* callee\n", flat)
    assert re.search(r" 0\.07 +caller\n", flat)
