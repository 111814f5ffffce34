"""opreport's options and messages, on real recordings."""
import os
import re
import subprocess

import pytest


@pytest.fixture
def program(shell, workloads):
    """A program that has been recorded into the scratch directory."""
    path = workloads.native("self_timed.c")
    shell.run("operf", path, 3)
    return path


def test_summary_and_symbols_agree(shell, scratch, program):
    summary = shell.run("opreport")
    report = shell.report()
    assert f"Using {scratch}/oprofile_data/samples/ for samples directory.\n" in summary.stderr
    cpu, counted, times = summary.stdout.split("\n")[:3]
    assert cpu.startswith("CPU: ") and counted.startswith("Counted ")
    assert times.startswith("Elapsed ")
    total = re.search(r"^ +(\d+) 100\.000 self_timed$", summary.stdout, re.MULTILINE)
    assert total and int(total[1]) == pytest.approx(report.total, rel=0.05)


def test_options(shell, scratch, program):
    rows = shell.run("opreport", "-lnft", "40", "--session-dir=oprofile_data")
    assert re.fullmatch(r"\d+ +[\d.]+ +timed_half\n", rows.stdout)
    assert "Using" not in rows.stderr
    assert f" {program}\n" in shell.run("opreport", "-f").stdout
    assert shell.run("opreport", "-l", "-o", "out.txt").stdout == ""
    assert (scratch / "out.txt").read_text() == shell.report().text


def test_sessions(shell, program):
    first = shell.report().total
    shell.run("operf", program, 1)
    assert shell.report("session:previous").total == first
    assert shell.report("session:current,previous").total > first
    missing = shell.run("opreport", "session:x", status=1)
    assert "session:current, session:previous" in missing.stderr


def test_processes_get_columns_until_merged(shell, workloads):
    program = workloads.native("self_timed.c")
    shell.run("operf", "-t", "sh", "-c", f"{program} 1; {program} 1; true")
    split = shell.report()
    assert split.header.count("Processes with a thread ID of") == len(split.rows[0].counts) >= 2
    assert len(shell.report("-m", "tgid").rows[0].counts) == 1


def test_a_waiting_program_is_plain_to_see(shell, workloads):
    shell.run("operf", "sh", "-c", f"{workloads.native('self_timed.c')} 1; sleep 1")
    busy = re.search(r"\(([\d.]+)% of one CPU\)", shell.report().header)
    assert busy and 0 < float(busy[1]) < 25


def test_failing_output(shell, scratch, program):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        result = subprocess.run([shell.commands / "opreport", "-l"], cwd=scratch, env=shell.env,
                                stdout=closed, stderr=subprocess.PIPE, text=True, check=True)
    assert "pipe" not in result.stderr
    assert "No space left" in shell.run("opreport", "-o", "/dev/full", status=1).stderr


@pytest.mark.parametrize("words, message", [
    ([], "record with 'operf COMMAND'"),
    (["-t", "200"], "from 0 to 100"),
    (["-m", "cpus"], "use cpu, tid"),
    (["sesion:x"], "session:LIST"),
])
def test_bad_input_names_the_remedy_and_keeps_the_old_output(shell, scratch, words, message):
    (scratch / "out.txt").write_text("kept")
    result = shell.run("opreport", "--session-dir=none", "-o", "out.txt", *words, status=1)
    assert message in result.stderr
    assert (scratch / "out.txt").read_text() == "kept"
