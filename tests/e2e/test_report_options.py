"""opreport's columns, specifications, comparisons and formats, checked against one another."""
import csv
import io
import json
import os
import shutil

import pytest

from harness.shell import Shell

HOSTILE = os.fsdecode(b'=1+1,"a"\\\n\xff\xc3\xa9')


@pytest.fixture(scope="module")
def recorded(commands, run_directory, workloads):
    """`previous` ran call_shares. `current` ran self_timed twice, once under a hostile name."""
    directory = run_directory / "report-options"
    directory.mkdir()
    shell = Shell(commands, directory)
    for name in "timed", HOSTILE:
        shutil.copy(workloads.native("self_timed.c"), directory / name)
    shell.run("operf", workloads.native("call_shares.c"))
    shell.run("operf", "sh", "-c", './timed 2; "./$0" 1', HOSTILE)
    yield shell
    shell.close()


def rows(shell, *words):
    return json.loads(shell.run("opreport", "--format=json", *words).stdout)["rows"]


def amount(row):
    return row["figures"][0]["amount"]


def total(shell, *words):
    return sum(map(amount, rows(shell, "-l", *words)))


@pytest.mark.parametrize("words", [
    "", "-l", "-lgwa", "-dg", "-cgw", "--tree", "--inverted", "-l { timed } { image-exclude:sh }"])
def test_csv_and_json_agree(recorded, words):
    expected = rows(recorded, *words.split())
    text = recorded.run("opreport", "--format=csv", *words.split()).stdout
    table = list(csv.DictReader(io.StringIO(text), strict=True))
    assert len(table) == len(expected) > 1
    for line, row in zip(table, expected):
        row.update(row.pop("figures")[0])
        assert line.keys() == row.keys()
        for key, value in row.items():
            if isinstance(value, (int, float)):
                assert float(line[key]) == value
            elif value and value.startswith("="):
                assert line[key] == "'" + value.replace("\n", "\ufffd")
            else:
                assert line[key] == (value or "")


def test_names_stay_text(recorded):
    assert '=1+1,"a"\\\n\ufffd\xe9' in {row["application"] for row in rows(recorded)}
    assert '"\'=1+1,""a""\\\ufffd\ufffd\xe9"' in recorded.run("opreport", "--format=csv").stdout


def test_details_add_up(recorded):
    function, *addresses = rows(recorded, "-dga", "-i", "timed_half", "timed")
    assert (function["symbol"], function["file"]) == ("timed_half", "self_timed.c")
    assert addresses and all(row["depth"] == 1 and row["line"] for row in addresses)
    numbers = [int(row["address"], 16) for row in [function, *addresses]]
    assert numbers == sorted(numbers)
    assert addresses[-1]["figures"][0]["cumulative_amount"] == amount(function)
    shares = [row["figures"][0]["percent"] for row in rows(recorded, "-d%") if row["depth"]]
    assert sum(shares) == pytest.approx(100)


def test_sorting(recorded):
    names = [row["symbol"].encode() for row in rows(recorded, "-l", "-s", "symbol")]
    assert names == sorted(names)
    assert rows(recorded, "-lr") == rows(recorded, "-l")[::-1]


def test_selections_partition_the_samples(recorded):
    whole, own = total(recorded), total(recorded, "image:timed")
    assert 0 < own < whole
    assert total(recorded, "image-exclude:*/timed") == whole - own
    assert total(recorded, "./timed") == own
    assert total(recorded, "-x", "timed") == total(recorded, "lib-image:t?med")
    assert total(recorded, "-i", "timed_half") + total(recorded, "-e", "timed_half") == whole
    assert total(recorded, "image:=1+1\\,*,timed") > own
    assert total(recorded, "session:current,previous", "session-exclude:previous") == whole
    assert total(recorded, "cpu:all", "unit-mask:0x0") == whole


@pytest.mark.parametrize("tag", ["tgid:", "tid:", "cpu:", "count:"])
def test_no_match_lists_what_is_held(recorded, tag):
    message = recorded.run("opreport", "timed", f"{tag}99999999", status=1).stderr
    held = message.split("the recording holds ")[1].strip().split(", ")
    assert sum(total(recorded, word) for word in held) == total(recorded)


def test_archive(recorded, scratch):
    shutil.copytree(recorded.directory / "oprofile_data", scratch / "var/lib/oprofile")
    assert rows(recorded, "-l", f"archive:{scratch}") == rows(recorded, "-l")


def test_comparison(recorded):
    words = ["-l", "{", "session:previous", "}", "{}"]
    by_name = {row["symbol"]: row for row in rows(recorded, *words)}
    assert (by_name["work"]["status"], amount(by_name["work"])) == ("gone", 0)
    assert by_name["timed_half"]["status"] == "new"
    old = by_name["work"]["figures"][0]["first_amount"]
    assert f"\n{old:<9}---      ---       " in recorded.run("opreport", *words).stdout
    assert rows(recorded, "-l", "-t", "0.001", "{}", "{}") == []


def test_tree_depths_give_the_stack(recorded):
    path = []
    stacks = set()
    for row in rows(recorded, "--tree", "session:previous"):
        assert row["depth"] <= len(path)
        path[row["depth"]:] = [row["symbol"]]
        stacks.add(tuple(path[-4:]))
    assert {("main", side, "work", "burn") for side in ("left", "right")} <= stacks


@pytest.mark.parametrize("words, message", [
    ("-g", "add --symbols"), ("-l%", "add -d or -c"), ("-dc", "give one"),
    ("-x -m lib", "give one"), ("-s size", "use sample"), ("--format=xls", "json or csv"),
    ("-D x", "smart"), ("-l { timed }", "{ FIRST } { SECOND }"), ("{} {}", "give -l"),
    ("-l -i nothing", "whole names"), ("cpu:x", "cpu:x"), ("archive:.", "not an archive"),
    ("-R nowhere", "--root"), ("nothing", "/timed"),
])
def test_refusals(recorded, words, message):
    assert message in recorded.run("opreport", *words.split(), status=1).stderr


def test_columns_and_demangling(shell, scratch):
    source = scratch / "mangled.c"
    source.write_text("""
        void _ZNSt6vectorIiSaIiEE5clearEv(void) { for (volatile int i = 0; i < 1e8; i++); }
        int main(void) { void (*volatile run)(void) = _ZNSt6vectorIiSaIiEE5clearEv; run(); }""")
    shell.run("cc", source, "-o", "mangled")
    shell.run("operf", "-t", "sh", "-c", "./mangled; ./mangled; true")
    names = [rows(shell, "-lx", "-D", mode, "-m", "tgid", "mangled")[0]["symbol"]
             for mode in ("none", "normal", "smart")]
    assert names == ["_ZNSt6vectorIiSaIiEE5clearEv",
                     "std::vector<int, std::allocator<int> >::clear()", "vector<int>::clear()"]
    report = json.loads(shell.run("opreport", "--format=json", "mangled").stdout)
    text = shell.run("opreport", "--format=csv", "mangled").stdout
    line = next(csv.DictReader(io.StringIO(text)))
    assert len(report["columns"]) == 2
    for column, figures in zip(report["columns"], report["rows"][0]["figures"]):
        assert column["total"] == figures["amount"] == int(line[f"amount {column['label']}"])
        assert total(shell, "mangled", column["label"]) == column["total"]
