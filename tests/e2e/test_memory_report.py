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


def test_details_list_only_the_largest_files_for_people(shell, workloads, any_jdk):
    record(shell, workloads, any_jdk)
    files = sorted((row for row in rows(shell, "-d")
                    if row["measure"] == "region" and row["qualifier"].startswith("/")),
                   key=lambda row: -row["peak"])
    lines = [line.strip() for line in shell.run("opreport", "--memory", "-d").stdout.splitlines()]
    note = lines.index(f"and {len(files) - 5} smaller files")
    assert [line.split()[-1] for line in lines[note - 5:note]] == [
        row["qualifier"].rpartition("/")[2] for row in files[:5]]


@pytest.mark.root
@pytest.mark.parametrize("where", ["user", "container"])
def test_the_heap_of_a_jvm_that_runs_apart(shell, workloads, any_jdk, where):
    """As another user, or with its own /tmp and process ids."""
    classes = workloads.java("Retain.java", any_jdk)
    apart = {"user": ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"],
             "container": ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec",
                           'mount -t tmpfs none /tmp; cp *.class /tmp; cd /tmp; exec "$@"',
                           "sh"]}[where]
    shell.run("operf", "--memory=50", "env", "-C", classes, "-u", "JAVA_TOOL_OPTIONS", *apart,
              any_jdk.java, "-Xmx400m", "-XX:+UseSerialGC", "Retain", RETAINED >> 20, 700)
    [heap] = [row for row in rows(shell) if row["measure"] == "heap-used"]
    assert heap["end"] == pytest.approx(RETAINED, rel=0.1)
