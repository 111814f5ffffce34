"""Reports on wall, alloc and lock, from the exact figures of tests/unit/waiting_slice.c."""
import csv
import gzip
import json
import re
import shutil
from collections import Counter
from contextlib import closing
from xml.etree import ElementTree

import pytest

from harness.browser import Browser
from harness.paths import BUILD

SECOND = 10 ** 9
MILLISECOND = 10 ** 6
IDLE = "[2 idle threads: --idle shows them]"
WALL = {IDLE: 20 * SECOND, "pthread_mutex_lock": 10 * SECOND, "[no stack]": 8 * SECOND,
        "nap": 5 * SECOND, "crunch": 3 * SECOND, "read": 3 * SECOND, "await_work": SECOND}


@pytest.fixture
def made(shell):
    directory = shell.run(BUILD / "tests/unit/waiting_slice").stdout.strip()
    shutil.move(directory, shell.directory / "oprofile_data")
    return shell


def data(shell, *words):
    return json.loads(shell.run("opreport", "--format=json", *words).stdout)


def amounts(shell, *words, key="symbol"):
    sums = Counter()
    for row in data(shell, "-l", *words)["rows"]:
        if not row["depth"]:
            sums[row[key]] += row["figures"][0]["amount"]
    return dict(sums)


def test_a_report_shows_the_cpu_and_names_the_rest(made):
    result = made.run("opreport", "-l")
    assert re.search(r"^1000 +100.000 +crunch\n\Z", result.stdout, re.M)
    assert ", 1000 samples," in result.stdout and "wall" not in result.stdout
    assert "add event:wall or event:alloc or event:lock" in result.stderr
    assert "operf --wall" not in result.stderr
    assert made.run("opexport").stdout == "demo;main;crunch 1000\n"
    both = made.run("opreport", "-l", "event:ticks,alloc").stdout
    assert re.search(r"^samples +% +alloc +% .*\n1000 +100.000 +1.00MiB +25.0000 ", both, re.M)


def test_text_has_units_and_shares_follow_weights(made):
    text = made.run("opreport", "-l", "event:wall").stdout
    assert "50.00s, 2.1% running, 5.0% runnable, 86.9% sleeping, 6.0% io\n" in text
    assert "Stacks: 90.0% whole, 10.0% cut" in text
    assert re.search(r"^3.00s +6.0000 +demo +crunch$", text, re.M)
    assert re.search(r"^250.0ms +100.000 ", made.run("opreport", "-l", "event:lock").stdout, re.M)
    assert "  4.00MiB 100.000 demo" in made.run("opreport", "event:alloc").stdout
    assert "Filters kept 6.00%" in made.run("opreport", "event:wall", "--focus=^read").stdout


@pytest.mark.parametrize("view", [[], ["-d"], ["-g"], ["--inline"], ["--hide-native"]])
def test_every_flat_view_folds_the_same_threads(made, view):
    assert amounts(made, "event:wall", *view) == WALL


@pytest.mark.parametrize("command", [
    "opreport -c", "opreport --tree", "opreport --inverted", "opreport --by=thread",
    "opreport --by=state", "opreport -X", "opreport -l --format=csv", "opexport",
    "opexport --format=speedscope", "opexport --format=firefox", "opexport --format=svg"])
def test_idle_shows_what_was_folded(made, command):
    assert IDLE in made.run(*command.split(), "event:wall").stdout
    assert "idle thread" not in made.run(*command.split(), "event:wall", "--idle").stdout


@pytest.mark.parametrize("options, shown", [
    ((), True), (("--include-symbols=nap",), False), (("--exclude-symbols=nap",), True)])
def test_the_call_graph_filters_the_cut_frame_like_any_function(made, options, shown):
    rows = data(made, "-c", "-t", "0", "event:wall", *options)["rows"]
    assert ("[cut]" in [row["symbol"] for row in rows if row["role"] == "function"]) == shown


def test_machine_formats_are_exact(made):
    rows = csv.DictReader(made.run("opreport", "-l", "--format=csv", "event:wall").stdout
                          .splitlines())
    assert {row["symbol"]: int(row["amount"]) for row in rows} == WALL
    root = ElementTree.fromstring(made.run("opreport", "-X", "event:wall").stdout)
    assert sum(int(count.text) for count in root.findall(".//symbol/count")) == 50 * SECOND
    lines = made.run("opexport", "event:wall").stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in lines) == 50 * SECOND


def test_chosen_threads_are_not_folded(made):
    assert amounts(made, "event:wall", "--idle")["await_work"] == 19_990 * MILLISECOND
    assert amounts(made, "event:wall", "tid:42,43")["await_work"] == 9 * SECOND
    assert amounts(made, "event:wall", "comm:service")["await_work"] == 9 * SECOND


def test_states(made):
    assert amounts(made, "state:io") == {"read": 3 * SECOND}
    assert amounts(made, "state:running,runnable") == {"crunch": 3 * SECOND,
                                                       IDLE: 560 * MILLISECOND}
    assert amounts(made, "--by=state", "--idle", key="group") == {
        "running": 1060 * MILLISECOND, "runnable": 2500 * MILLISECOND,
        "sleeping": 43_440 * MILLISECOND, "io": 3 * SECOND}
    rows = {row["group"]: row for row in data(made, "--by=thread", "event:wall")["rows"]}
    assert rows["demo"]["figures"] == [{
        "amount": 10 * SECOND, "percent": 20, "running": SECOND, "runnable": 2 * SECOND,
        "sleeping": 4 * SECOND, "io": 3 * SECOND}]
    assert rows[IDLE]["threads"] == 2
    assert re.search(r"^10.00s +20.0000 +10.0% +20.0% +40.0% +30.0% +demo$",
                     made.run("opreport", "--by=thread", "event:wall").stdout, re.M)
    assert "(tgid 42, 4 threads and 2 idle)" in made.run(
        "opreport", "--by=process", "event:wall").stdout


def test_classes(made):
    assert amounts(made, "--by=class", "event:alloc", key="group") == {
        "byte[]": 3 << 20, "java.lang.String": 1 << 20}
    assert amounts(made, "class:byte[]") == {"read": 3 << 20}
    columns = data(made, "--by=class", "class:java.lang.*")["columns"]
    assert [(column["event"], column["unit"], column["total"]) for column in columns] == [
        ("alloc", "bytes", 1 << 20), ("lock", "ns", 250 * MILLISECOND)]


@pytest.mark.parametrize("words, message", [
    ("state:asleep", "'asleep' is not a state; use running, runnable, sleeping or io"),
    ("state:io event:ticks", "'operf --wall'"),
    ("--by=class event:wall", "'operf --alloc'"),
    ("class:Nothing", "the recording holds class:java.lang.String, "),
])
def test_misuse(made, words, message):
    assert message in made.run("opreport", *words.split(), status=1).stderr


def test_a_range_takes_its_part_of_each_stretch(made):
    assert amounts(made, "event:wall", "tid:42", "from:1970-01-01T00:01:42.5Z",
                   "to:1970-01-01T00:01:46.25Z") == {
        "crunch": 500 * MILLISECOND, "read": 3 * SECOND, "nap": 250 * MILLISECOND}


def test_merge_and_diff(made):
    made.run("opsession", "scale", "--weight=2", "-o", "twice", "current")
    assert amounts(made, "--session-dir=twice", "event:wall") == {
        name: 2 * amount for name, amount in WALL.items()}
    text = made.run("opsession", "diff", "current", "twice", "event:wall").stdout
    assert "wall: 50.00s before, 100.0s after (+100.00%, not tested)" in text
    assert "does not apply" in text and not re.search(r"\bup\b", text)
    assert re.search(r"^20.00s +40.00s .*\[idle threads: --idle shows them]", text, re.M)
    assert "does not apply to lock" in made.run("opsession", "diff", "--fail-above=5", "current",
                                                "twice", "event:lock", status=1).stderr
    assert "ticks" in made.run("opsession", "diff", "current", "twice").stdout
    stats = json.loads(made.run("opsession", "stats", "--format=json", "event:wall").stdout)
    assert 50 * SECOND in stats["rows"][0].values()


def test_pprof_comes_back_the_same(made):
    made.run("opexport", "--idle", "-o", "all.pb.gz")
    plain = gzip.decompress((made.directory / "all.pb.gz").read_bytes())
    assert all(word in plain for word in (b"wall", b"alloc_space", b"delay", b"bytes"))
    made.run("opimport", "--session-dir=back", "all.pb.gz")
    for words in ([], ["event:wall"], ["state:io"], ["event:alloc"], ["class:*Object"]):
        assert amounts(made, "--session-dir=back", *words) == amounts(made, *words)
    made.run("opexport", "-o", "lock.pb.gz", "event:lock")
    assert b"cpu" not in gzip.decompress((made.directory / "lock.pb.gz").read_bytes())


def test_live_objects_stay_apart_from_allocations(made):
    directory = made.run(BUILD / "tests/unit/waiting_slice", "live").stdout.strip()
    shutil.move(directory, made.directory / "live")
    made.run("opexport", "--session-dir=live", "-o", "live.pb.gz", "event:alloc")
    assert b"inuse_space" in gzip.decompress((made.directory / "live.pb.gz").read_bytes())
    made.run("opimport", "--session-dir=back", "live.pb.gz")
    assert re.search(r"^live +%.*\n3.00MiB ", made.run("opreport", "-l", "--session-dir=back",
                                                       "event:alloc").stdout, re.M)
    assert "cannot compare live objects" in made.run("opsession", "diff", "current", "back",
                                                     "event:alloc", status=1).stderr
    made.run("opsession", "merge", "-o", "sum", "current", "live")
    assert len(data(made, "--session-dir=sum", "event:alloc")["columns"]) == 2


def test_the_viewer_shows_states_where_they_were(made):
    made.run("opexport", "-o", "page.html")
    with closing(Browser(made)) as browser:
        browser.open(made.directory / "page.html")
        assert browser.text("#amount") == "1,000 samples of ticks"
        assert browser.text("#states") == ""
        browser.call("selectOption", "#event", "wall")
        assert browser.text("#amount") == "50.00 s of wall"
        assert browser.text("#states").split() == ["running", "runnable", "io", "sleeping"]
        assert IDLE in browser.text("#thread")
        browser.call("selectOption", "#threadState", "io")
        assert browser.text("#amount") == "3.00 s of wall"
        # The page has steps of 20 ms, and the reads lasted from 3 s to 6 s.
        browser.open(made.directory / "page.html", "#event=1&threadState=io&from=100&to=175")
        assert browser.text("#amount") == "500.0 ms of wall"


def test_a_program_that_waited_is_told_of_wall_time(shell):
    shell.run("operf", "sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; sleep 0.7")
    assert "'operf --wall' shows where it waited" in shell.run("opreport", "-l").stderr
    result = shell.run("opreport", "-l", "--format=json")
    assert "--wall" not in result.stdout + result.stderr
    shell.run("opexport", "-o", "cpu.pb.gz")
    shell.run("opimport", "--session-dir=imported", "cpu.pb.gz")
    assert "--wall" not in shell.run("opreport", "--session-dir=imported").stderr


def test_a_range_with_no_samples_of_any_event(made):
    gap = "--from=+1.1ms", "--to=+1.2ms"
    assert "there are no samples from" in made.run("opreport", *gap, status=1).stderr
