"""pprof files and LLVM's sample profiles, against Go's and LLVM's own tools."""
import gzip
import re
from collections import Counter

import pytest

from harness.paths import WORKLOADS
from harness.runtimes import go

CLANG_FLAGS = ("-fdebug-info-for-profiling", "-Wl,--build-id")


def pprof(shell, *words):
    return go(shell, "tool", "pprof", "-symbolize=none", *words)


def pprof_leaves(shell, file, index, unit=""):
    top = pprof(shell, "-top", "-nodefraction=0", f"-sample_index={index}",
                *([f"-unit={unit}"] if unit else []), file)
    leaves = Counter()
    for flat, name in re.findall(r"(?m)^ *(\d+)\S* +\S+% +\S+% +\S+ +\S+% +(.*)$", top):
        leaves[re.sub(r" \((partial-)?inline\)$", "", name)] += int(flat)
    return +leaves


def stacks(shell, *words):
    lines = shell.run("opexport", *words).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def our_leaves(shell, *words):
    leaves = Counter()
    for stack, count in stacks(shell, *words).items():
        leaves[stack.rsplit(";", 1)[1]] += count
    return leaves


@pytest.fixture
def program(shell, workloads):
    built = workloads.native("biased.cpp", *CLANG_FLAGS, compiler="clang++")
    shell.run("operf", built)
    return built


def test_go_reads_our_profile(shell, program):
    shell.run("opexport", "-o", "out.pb.gz")
    ours = our_leaves(shell)
    assert ours["stir"] > 20
    assert pprof_leaves(shell, "out.pb.gz", "samples") == ours
    raw = pprof(shell, "-raw", "out.pb.gz")
    assert "PeriodType: cpu nanoseconds" in raw and "samples/count cpu/nanoseconds" in raw
    period = int(re.search(r"Period: (\d+)", raw)[1])
    assert sum(pprof_leaves(shell, "out.pb.gz", "cpu", "ns").values()) == \
        period * sum(ours.values())
    build_id = re.search(r"Build ID: (\w+)", shell.run("readelf", "-n", program).stdout)[1]
    assert re.search(rf"Mappings\n1: \S+ {program} {build_id}", raw)
    assert re.search(r"stir \S*biased.cpp:8\b.*\n +churn \S*biased.cpp:15\b", raw)
    assert "thread:[biased]" in raw and "process:[biased]" in raw
    assert "Time: " in raw and "Duration: " in raw


def test_events_share_a_file(shell, workloads):
    shell.run("operf", "-e", "cpu-clock,page-faults:1", workloads.native("biased.cpp"))
    shell.run("opexport", "-o", "out.pprof")
    raw = pprof(shell, "-raw", "out.pprof")
    assert "cpu/nanoseconds[dflt] page-faults/count" in raw
    faults = our_leaves(shell, "event:page-faults")
    assert faults and pprof_leaves(shell, "out.pprof", "page-faults") == faults


def test_a_recording_comes_back_whole(shell, program):
    shell.run("opexport", "-o", "out.pprof")
    plain = gzip.decompress((shell.directory / "out.pprof").read_bytes())
    (shell.directory / "plain").write_bytes(plain)
    for file in "out.pprof", "plain":
        shell.run("opimport", f"--session-dir={file}.d", file)
        assert stacks(shell, "--threads", f"--session-dir={file}.d") == stacks(shell, "--threads")
    assert "+0.00%" in shell.run("opsession", "diff", "current", "plain.d").stdout


def test_profiles_from_go_keep_their_totals(shell):
    go(shell, "run", WORKLOADS / "self_profiled.go")
    for name in "cpu", "heap":
        shell.run("opimport", f"--session-dir={name}", f"{name}.pprof")
    for name, event, index, unit in (("cpu", "cpu-clock", "samples", ""),
                                     ("heap", "alloc_objects", "alloc_objects", ""),
                                     ("heap", "inuse_space", "inuse_space", "B")):
        theirs = pprof_leaves(shell, f"{name}.pprof", index, unit)
        assert theirs and our_leaves(shell, f"--session-dir={name}", f"event:{event}") == theirs
    counted = sum(pprof_leaves(shell, "cpu.pprof", "samples").values())
    header = shell.run("opreport", "--session-dir=cpu").stdout
    assert header.count("Counted ") == 1 and f" {counted} samples" in header
    shell.run("opexport", "--session-dir=cpu", "-o", "again.pprof")
    assert pprof_leaves(shell, "again.pprof", "cpu", "ns") == \
        pprof_leaves(shell, "cpu.pprof", "cpu", "ns")
    assert "phase:[spin]" in pprof(shell, "-raw", "again.pprof")

    pprof(shell, "-proto", "-output=change.pprof", "-diff_base=cpu.pprof", "cpu.pprof")
    refusal = shell.run("opimport", "--session-dir=change", "change.pprof", status=1)
    assert "is negative" in refusal.stderr and not (shell.directory / "change").exists()


def test_clang_applies_our_profile(shell, program):
    shell.run("opexport", "--format=llvm-sample", "-o", "app.prof", "image:biased")
    text = (shell.directory / "app.prof").read_text()
    assert re.search(r"(?m)^_Z5churnm:\d+:\d+$", text)
    samples = re.search(r"(?m)^ 4: _ZL4stirm:\d+\n(?:  .*\n)*?  2: (\d+)$", text)[1]
    built = shell.run("clang++", "-O2", "-g", CLANG_FLAGS[0], "-fprofile-sample-use=app.prof",
                      "-Rpass-analysis=sample-profile", "-S", "-emit-llvm", "-o", "-",
                      WORKLOADS / "biased.cpp")
    assert f"Applied {samples} samples from profile (offset: 2)" in built.stderr
    assert "function_entry_count" in built.stdout and "branch_weights" in built.stdout


def test_an_llvm_profile_needs_lines(shell, workloads):
    library = workloads.library("busy_constructor.c")
    shell.run("operf", "env", f"LD_PRELOAD={library}", workloads.native("biased.cpp", "-g0"))
    shell.run("opexport", "-o", "library.prof", f"lib-image:{library}")
    result = shell.run("opexport", "-o", "app.prof", "image:biased", status=1)
    assert "build it with -g" in result.stderr and not (shell.directory / "app.prof").exists()
