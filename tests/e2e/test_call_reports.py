"""Reports on traced calls, from slices whose figures are known to the nanosecond."""
import collections
import csv
import json
import re
from contextlib import closing

import pytest

from harness.browser import Browser
from harness.paths import BUILD, need_program


class Traces:
    """main calls left once and right twice; left calls work `n` times, and right six times."""

    def __init__(self, shell, program):
        self.shell, self.program = shell, program
        symbols = shell.run(need_program("nm", "binutils"), program).stdout
        self.at = {name: int(address, 16)
                   for address, name in re.findall(r"^(\w+) [Tt] (\w+)$", symbols, re.M)}

    def add(self, n=4, session="current", tgid=42, tally=0, serial=0, longest=900_000, more="",
            named=True):
        main, left, right, work = (self.at[name] for name in ("main", "left", "right", "work"))
        calls, time = n + 6, (n + 6) * 500_000
        lines = f"""\
function main {main} 1 3 1 {time + 60} {time + 60} {time + 60} 1 10 10 10
function left {left} 1 {n} 1 7 7 7 1 20 20 20
function right {right} 2 6 2 5 6 11 2 10 20 30
function work {work} {calls} 0 {calls} 100 {longest} {time} {calls} 100 {longest} {time}
arc - 0 {main} 1
arc - {main} {left} 1
arc - {main} {right} 2
arc - {left} {work} {n}
arc - {right} {work} 6
thread worker {tgid} 2 {calls + 4} 4096 1 2 3 {time + 60} 50 60
module - 4096 8192 0
{more}"""
        (self.shell.directory / "lines").write_text(
            lines if named else re.sub(r"function \w+", "function -", lines))
        self.shell.run("sh", "-c", '"$@" < lines', "sh", BUILD / "tests/unit/traced_slice",
                       f"oprofile_data/samples/{session}", self.program, str(tgid), str(tally),
                       str(serial))

    def rows(self, *words):
        return json.loads(self.shell.run("opreport", "--calls", "--format=json", *words).stdout)[
            "rows"]

    def work(self, *words):
        (row,) = [row for row in self.rows(*words) if row["symbol"] == "work"]
        return row["calls"], row["self_ns"], row["self_min_ns"], row["self_max_ns"]


@pytest.fixture
def traces(shell, workloads):
    return Traces(shell, workloads.native("call_shares.c", "-fPIE", "-pie"))


def test_rows_start_with_the_times_entered(shell, traces):
    traces.add(n=5_000_000_000)
    for words in (), ("-d",):
        text = shell.run("opreport", "--calls", *words).stdout
        assert re.findall(r"^(\d+) .* (\w+)$", text, re.M) == [
            ("5000000006", "work"), ("2", "right"), ("1", "left"), ("1", "main")]
    assert re.search(r"^ended +42 +42 +5000000010 +4096 +1 +2 +3 .* worker +app --fast$",
                     text, re.M)
    assert re.search(r" 100 ns +900\.00 us +2500000\.003 s .* work$", text, re.M)
    assert re.search(r"^unloaded +42 +0x1000 +0x2000 +0x0 +r-x ", text, re.M)
    rows = list(csv.DictReader(
        shell.run("opreport", "--calls", "-d", "--format=csv").stdout.splitlines()))
    assert [(row["kind"], row["calls"], row["total_ns"], row["sleep_ns"])
            for row in rows[1::3]] == [
        ("function", "2", "11", ""), ("thread", "5000000010", "", "60")]
    assert [row["symbol"] for row in traces.rows("-s", "symbol", "-e", "left")] == [
        "main", "right", "work"]


def test_dumps_and_processes_add_up(shell, traces):
    traces.add(n=14, tally=7, serial=2)
    traces.add(n=4, tally=7, serial=1, longest=999_999)
    assert traces.work() == (20, 10_000_000, 100, 900_000)
    traces.add(n=4, tally=8, serial=3, longest=950_000)
    traces.add(n=24, tally=9, tgid=43, more="limit frames 64 17\n")
    assert traces.work() == (60, 30_000_000, 100, 950_000)
    assert traces.work("tgid:42") == (30, 15_000_000, 100, 950_000)
    assert [(row["tid"], row["calls"]) for row in traces.rows("-d", "tgid:42")
            if row["kind"] == "thread"] == [(42, 38)]
    assert re.search("limit of 64 frames, so 17 calls .* THE_SETTING",
                     shell.run("opreport", "--calls").stderr)


def test_a_json_field_has_one_type_in_every_command(shell, traces):
    traces.add()
    shell.run("operf", "--session-dir=.", "--memory", "sh", "-c",
              "i=0; while [ $((i += 1)) -lt 50000 ]; do :; done")
    (shell.directory / "stacks").write_text("main;work 5\n")
    shell.run("opimport", "--session-dir=imported", "stacks")
    sampled = "opreport", "--session-dir=."
    commands = [
        ("opreport", "--calls", "-dgw"), ("opreport", "-c"), ("opreport", "-l", "{", "}", "{", "}"),
        sampled, (*sampled, "-dga"), (*sampled, "--tree"), (*sampled, "--memory", "-d"),
        *((*sampled, "-l", f"--by={group}") for group in ("process", "thread", "cgroup")),
        ("opsession", "list", "."), ("opsession", "list", "imported"), ("opsession", "stats"),
        ("opsession", "diff", "current", "current"), ("opcontrol", "--status", "--session-dir=."),
    ]
    types = collections.defaultdict(set)

    def note(members):
        for key, value in members.items():
            if value is not None:
                types[key].add(float if isinstance(value, int) else type(value))
        return members

    documents = {words: json.loads(shell.run(words[0], *words[1:], "--format=json").stdout,
                                   object_hook=note) for words in commands}
    assert {key: found for key, found in types.items() if len(found) > 1} == {}
    assert types["tgid"] == types["start"] == {float} and types["start_address"] == {str}
    assert {document["version"] for document in documents.values()} == {1}
    assert len({document["report"] for document in documents.values()}) == len(commands) - 1
    (row,) = documents["opsession", "list", "imported"]["rows"]
    assert (row["samples"], row["elapsed_ns"], row["lost_samples"]) == (5, None, None)


def test_functions_without_names_stay_apart(shell, traces):
    shell.run(need_program("strip", "binutils"), "-o", "bare", traces.program)
    traces.program = shell.directory / "bare"
    traces.add(named=False)
    shell.run("opsession", "merge", "-o", "sum", "oprofile_data")
    for words in (), ("--session-dir=sum",):
        calls = {row["symbol"]: row["calls"] for row in traces.rows(*words)}
        assert len(calls) == 4 and calls[f"bare+{traces.at['work']:#x}"] == 10


def test_other_reports(shell, traces):
    traces.add()
    for words in (), ("-l",):
        result = shell.run("opreport", *words)
        assert "opreport --calls" in result.stderr and "warning" not in result.stderr
    assert re.search(r"^5000000 .* work$", result.stdout, re.M)
    rows = json.loads(shell.run("opreport", "-c", "-i", "work", "--format=json").stdout)["rows"]
    assert [(row["role"], row["symbol"], row["figures"][0]["amount"]) for row in rows] == [
        ("caller", "left", 4), ("caller", "right", 6), ("function", "work", 10)]
    shell.run("opgprof")
    flat = shell.run(need_program("gprof", "binutils"), "-bp", traces.program).stdout
    assert "ms/call" in flat and re.search(r" 10 +0\.50 +0\.50 +work$", flat, re.M)
    assert re.search(r" 2 +[\d.]+ +[\d.]+ +right$", flat, re.M)


def test_merging_weighs_sums_but_no_extremes(shell, traces):
    traces.add(session="a")
    traces.add(session="b", n=15, longest=950_000, more="limit frames 64 18\n")
    shell.run("opsession", "merge", "-o", "sum", "--weights=3,1/3", "session:a", "session:b")
    assert traces.work("--session-dir=sum") == (37, 18_500_000, 100, 950_000)
    (thread,) = [row for row in traces.rows("-d", "--session-dir=sum") if row["kind"] == "thread"]
    assert (thread["sleep_ns"], thread["deepest_stack_bytes"]) == (200, 4096)
    result = shell.run("opreport", "-c", "-i", "left", "--session-dir=sum")
    assert re.search(r"^  17 .* work$", result.stdout, re.M) and "so 6 calls" in result.stderr
    shell.run("opsession", "check", "sum")
    shell.run("opsession", "merge", "-o", "even", "--normalize", "session:a", "session:b")
    assert traces.work("--session-dir=even")[2:] == (100, 950_000)
    assert traces.work("--session-dir=even")[0] == 31


def test_one_more_call_is_a_change(shell, traces):
    traces.add(session="a", n=999_994)
    traces.add(session="b", n=999_995)
    words = "opsession", "diff", "--format=json", "--fail-above=0", "session:a"
    rows = json.loads(shell.run(*words, "session:b", status=3).stdout)["rows"]
    assert [(row["symbol"], row["calls_before"], row["calls_after"])
            for row in rows if row["calls_mark"]] == [("work", 1_000_000, 1_000_001)]
    assert {row["symbol"]: row["total_after"] for row in rows}["right"] == 11
    shell.run(*words, "session:a")


def test_inspecting_and_removing(shell, traces):
    traces.add(session="a")
    dump = shell.run("opsession", "dump", "session:a").stdout
    assert "entered=10" in dump and not re.search("unknown|malformed|rest=", dump)
    assert "self-time" in shell.run("opsession", "list").stdout
    shell.run("opsession", "check", "session:a")
    (file,) = shell.directory.glob("oprofile_data/samples/a/*/calls.opt")
    file.write_bytes(file.read_bytes()[:-3])
    result = shell.run("opsession", "check", "session:a", status=1)
    assert "calls.opt" in result.stdout + result.stderr
    assert "calls.opt" in shell.run("opreport", "--calls", "session:a", status=1).stderr
    shell.run("opsession", "rm", "session:a")
    assert not file.parents[1].exists()


def test_the_viewer_has_a_column_of_calls(shell, traces):
    traces.add(n=1234)
    shell.run("opexport", "-o", "profile.html")
    with closing(Browser(shell)) as page:
        page.open(shell.directory / "profile.html")
        page.call("click", "#table-tab")
        assert {row[-2]: row[-3] for row in page.rows("#functions")} == {
            "work": "1,240", "right": "2", "left": "1", "main": "1"}
        assert {row[2]: row[0] for row in page.rows("#callers")} == {"left": "1,234", "right": "6"}
