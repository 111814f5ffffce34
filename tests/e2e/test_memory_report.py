"""opreport --memory, a JVM's heap, and the session tools on a recording with a trace."""
import csv
import json

import pytest

RETAINED = 96 << 20


def record(shell, workloads, jdk, *flags):
    shell.run("operf", "--memory=50", jdk.java, "-Xmx400m", *flags, "-cp",
              workloads.java("Retain.java", jdk), "Retain", str(RETAINED >> 20), "700")


def rows(shell, *words):
    return json.loads(shell.run("opreport", "--memory", "--format=json", *words).stdout)["rows"]


@pytest.mark.parametrize("collector", ["Serial", "G1"])
def test_heap_used_is_what_the_program_retains(shell, workloads, jdk, collector):
    record(shell, workloads, jdk, f"-XX:+Use{collector}GC")
    found = rows(shell, "-d")
    [heap] = [row for row in found if row["measure"] == "heap-used"]
    assert heap["end"] == pytest.approx(RETAINED, rel=0.1)
    assert sum(row["end"] for row in found if row["measure"] == "collections") >= 1


def test_a_jvm_without_counters_gets_a_notice_and_no_heap(shell, workloads, any_jdk):
    shell.run("operf", "--memory=50", any_jdk.java, "-XX:-UsePerfData", "-cp",
              workloads.java("Retain.java", any_jdk), "Retain", "1", "3000")
    report = shell.run("opreport", "--memory")
    assert "-XX:-UsePerfData" in report.stderr
    assert "resident" in report.stdout and "heap-used" not in report.stdout


def test_the_session_tools_know_the_trace(shell, scratch):
    shell.run("operf", "--memory=50", "-e", "major-faults:100000", "sleep", "0.3")
    found = rows(shell)
    assert found[0]["owner"] == "machine" and "sleep" in [row["name"] for row in found]
    table = csv.DictReader(shell.run("opreport", "--memory", "--format=csv").stdout.splitlines())
    assert [int(row["peak"]) for row in table] == [row["peak"] for row in found]
    assert "memory_reading" in shell.run("opsession", "dump", "current").stdout
    shell.run("opsession", "check", "current")

    shell.run("operf", "--memory=50", "-e", "page-faults:1", "sleep", "0.2")
    shell.run("oparchive", "-o", "saved")
    assert rows(shell, "archive:./saved") == rows(shell)
    merged = shell.run("opsession", "merge", "-o", "sum", "current", "current")
    assert "memory trace is left out" in merged.stderr
    shell.run("opsession", "rm", "previous")
    assert not (scratch / "oprofile_data/samples/previous").exists()
