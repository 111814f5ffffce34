"""The reports and exports that use stacks, on a program whose call chains and times are known."""
import re
from collections import Counter
from typing import NamedTuple

import pytest

from harness import stacks
from harness.shell import Shell

CHAINS = {
    "left": ("main", "left", "work", "burn"),
    "right": ("main", "right", "work", "burn"),
    "descend": ("main", *["descend"] * 80, "work", "burn"),
    "ping": ("main", *["ping", "pong"] * 5, "work", "burn"),
}
RULE = "-" * 79 + "\n"


class Recording(NamedTuple):
    shell: Shell
    timed: dict[str, float]  # each chain's percentage, by the program's own clock
    stacks: Counter

    def output(self, *words):
        return self.shell.run(*words).stdout

    def through(self, *frames):
        """The samples whose stacks have these frames in a row."""
        return stacks.select(
            self.stacks, lambda stack: f";{';'.join(frames)};" in f";{';'.join(stack.frames)};"
        ).total()

    def ending(self, *frames):
        return stacks.select(self.stacks,
                             lambda stack: stack.frames[-len(frames):] == frames).total()


@pytest.fixture(scope="module")
def recording(commands, run_directory, workloads):
    directory = run_directory / "call-shares"
    directory.mkdir()
    shell = Shell(commands, directory)
    printed = shell.run("operf", workloads.native("call_shares.c")).stdout
    times = {name: int(time) for name, time in re.findall(r"timed (\w+) (\d+)", printed)}
    yield Recording(shell, {name: 100 * time / sum(times.values()) for name, time in times.items()},
                    stacks.folded(shell))
    shell.close()


def tree_rows(text):
    """Each row's counts and name, without its branches and image."""
    rows = [re.fullmatch(r"((?:\d+ +[\d.e-]+ +)+)[ |`-]*(.+?)(?:  \(.*\))?", line)
            for line in text.splitlines()]
    assert all(rows), text
    return [(row[2], *map(int, row[1].split()[::2])) for row in rows]


def call_graph(text):
    """Each function's callers, own samples and callees."""
    blocks = {}
    for block in text.split(RULE)[1:-1]:
        rows = [re.fullmatch(r"(  )?(\d+) +(\S+) +\S+ +(.+)", line) for line in block.splitlines()]
        (own,) = [i for i, row in enumerate(rows) if not row[1]]
        groups = rows[:own], rows[own + 1:]
        for group in groups:
            if any(int(row[2]) for row in group):
                assert sum(float(row[3]) for row in group) == pytest.approx(100, abs=0.01)
        callers, callees = ([(row[4], int(row[2])) for row in group] for group in groups)
        blocks[rows[own][4]] = callers, int(rows[own][2]), callees
    return blocks


def test_folded_stacks_have_the_known_chains_and_shares(recording):
    for name, chain in CHAINS.items():
        share = 100 * recording.through(*chain) / recording.stacks.total()
        assert share == pytest.approx(recording.timed[name], abs=5), name
    text = recording.output("opexport")
    assert re.search(r"^call_shares;_start;.*;main;left;work;burn \d+$", text, re.MULTILINE)
    assert recording.stacks.total() == recording.shell.report().total
    assert recording.output("opexport", "-o", "out.folded") == ""
    assert (recording.shell.directory / "out.folded").read_text() == text


def test_call_graph(recording):
    text = recording.output("opreport", "-c")
    assert f"samples  %        image name               symbol name\n{RULE}" in text
    assert text.endswith(RULE)
    blocks = call_graph(text)
    assert next(iter(blocks)) == "work" and "burn" not in blocks
    callers, own, callees = blocks["work"]
    assert dict(callers) == {name: recording.through(name, "work")
                             for name in ("left", "right", "descend", "pong")}
    assert [name for name, _ in callers[-2:]] == ["right", "left"]
    assert own == recording.shell.report().samples("^work$")
    assert callees[0] == ("work [self]", own)
    assert [name for name, _ in blocks["main"][2][:2]] == ["left", "right"]
    # A sample counts once on an arc, however often its stack repeats it.
    assert dict(blocks["descend"][0])["descend"] == recording.through("descend", "descend")
    collapsed = call_graph(recording.output("opreport", "-c", "--collapse-recursion"))
    assert collapsed["descend"][0] == [("main", recording.through("descend"))]
    inlined = call_graph(recording.output("opreport", "-c", "--inline"))
    assert inlined["burn"][0] == [("work", recording.through("work", "burn"))]


def test_tree(recording):
    rows = tree_rows(recording.output("opreport", "--tree", "-n", "-t", "0"))
    assert sum(own for _, _, own in rows) == recording.stacks.total()
    assert sum(name == "descend" for name, _, _ in rows) == 80
    start = [name for name, _, _ in rows].index("main")
    chain = CHAINS["left"]
    assert rows[start:start + 3] == [
        (chain[depth - 1], recording.through(*chain[:depth]), recording.ending(*chain[:depth]))
        for depth in (1, 2, 3)]
    assert ("burn", recording.through(*chain), recording.ending(*chain)) in rows


def test_tree_fits_a_screen_and_says_what_it_left_out(recording):
    text = recording.output("opreport", "--tree")
    assert len(text.splitlines()) < 60
    assert re.search(r"\.\.\. \d+ frames$", text, re.MULTILINE)
    assert text.splitlines()[-1].startswith("Left out: ")
    for name in CHAINS:
        assert re.search(rf"^{recording.through('main', name)} .*-{name}$", text, re.MULTILINE)


def test_a_tree_that_fits_keeps_its_chains(recording):
    text = recording.output("opreport", "--tree", "-n", "--focus=^pong$",
                            "--ignore=time|printf|asm_")
    names = [row[0] for row in tree_rows(text)]
    assert ";".join(CHAINS["ping"]) in ";".join(names)


def test_inverted_tree(recording):
    rows = tree_rows(recording.output("opreport", "--tree", "--inverted", "-n", "-t", "5"))
    assert rows[:3] == [("burn", recording.ending("burn")),
                        ("work", recording.ending("work", "burn")),
                        ("left", recording.ending("left", "work", "burn"))]
    assert ("right", recording.ending("right", "work", "burn")) in rows


def test_inline_charges_the_inlined_function(recording):
    physical, inlined = recording.shell.report(), recording.shell.report("--inline")
    assert physical.rows[0].symbol == "work" and not physical.find("^burn$")
    assert (inlined.rows[0].symbol, inlined.rows[0].samples) == ("burn", recording.ending("burn"))
    assert inlined.total == physical.total


@pytest.mark.parametrize("words, wanted", [
    (["--focus=^(left|right)$"], lambda frames: "left" in frames or "right" in frames),
    (["--ignore=^left$"], lambda frames: "left" not in frames),
    (["--focus=^burn$", "--focus=^pong$"], lambda frames: "burn" in frames and "pong" in frames),
    (["--focus=^work$", "--ignore=^left$", "--ignore=^ping$"],
     lambda frames: "work" in frames and not {"left", "ping"} & set(frames)),
])
def test_filters_apply_to_every_output(recording, words, wanted):
    kept = stacks.select(recording.stacks, lambda stack: wanted(stack.frames))
    assert stacks.folded(recording.shell, *words) == kept
    report = recording.shell.report(*words)
    assert report.total == kept.total()
    assert f"Filters kept {100 * kept.total() / recording.stacks.total():.2f}%" in report.header
    assert f" {kept.total()} 100.000 call_shares\n" in recording.output("opreport", *words)
    rows = tree_rows(recording.output("opreport", "--tree", "-nt0", *words))
    assert sum(own for _, _, own in rows) == kept.total()
    graph = call_graph(recording.output("opreport", "-c", *words))
    assert sum(own for _, own, _ in graph.values()) == kept.total()
    for mode in "-s", "-a":
        total = re.search(r"/\* work total: +(\d+) ", recording.output("opannotate", mode, *words))
        assert int(total[1]) == report.samples("^work$")


def test_collapse_recursion(recording):
    collapsed = recording._replace(stacks=stacks.folded(recording.shell, "--collapse-recursion"))
    assert collapsed.through("main", "descend", "work", "burn") == recording.through(
        *CHAINS["descend"]) > 0
    assert collapsed.through("main", "ping", "pong", "work", "burn") == recording.through(
        *CHAINS["ping"]) > 0
    assert collapsed.stacks.total() == recording.stacks.total()
    rows = tree_rows(recording.output("opreport", "--tree", "-nt0", "--collapse-recursion"))
    assert sum(name == "descend" for name, _, _ in rows) == 1


def test_whole_stacks_are_counted(recording):
    assert "Stacks: 100.0% whole\n" in recording.shell.report("--focus=^_start$").header
    text = recording.output("opreport", "--verbose=stats,debug")
    whole = stacks.select(recording.stacks, lambda stack: stack.is_whole).total()
    assert re.search(rf"^  whole +{whole} ", text, re.MULTILINE)


def test_cut_stacks_are_counted_and_explained(shell, workloads):
    shell.run("operf", workloads.native("call_shares.c", "-DDESCENT_FRAME=4096"))
    folded = stacks.folded(shell)
    cut = stacks.select(folded, lambda stack: not stack.is_whole)
    deep = stacks.select(cut, lambda stack: "work" in stack.frames).total()
    assert 100 * deep / folded.total() == pytest.approx(12.5, abs=5)
    text = shell.run("opreport", "--verbose=stats").stdout
    assert f"% whole, {100 * cut.total() / folded.total():.1f}% cut (" in text
    assert deep <= int(re.search(r"copy-exhausted +(\d+) ", text)[1]) <= cut.total()
    assert stacks.folded(shell, r"--focus=^\[cut]$") == cut


def test_library_code_on_top_points_to_the_tree(shell, recording):
    shell.run("operf", "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=300000")
    assert "opreport --tree" in shell.report().warnings
    assert "opreport --tree" not in shell.run("opreport", "--tree").stderr
    assert "opreport --tree" not in recording.shell.report().warnings


def test_event_tag(shell, workloads):
    shell.run("operf", "-e", "cpu-clock:1000000,page-faults:1",
              workloads.native("self_timed.c"), 1)
    both = shell.report()
    for column, name in enumerate(["cpu-clock", "page-faults"]):
        expected = sum(row.counts[column] for row in both.rows)
        one = shell.report(f"event:{name}")
        assert one.total == expected > 0 and one.header.count("Counted ") == 1
        assert stacks.folded(shell, f"event:{name}").total() == expected
    assert "this is cpu-clock alone" in shell.run("opexport").stderr


@pytest.mark.parametrize("words, message", [
    (["opreport", "--focus=("], "not a regular expression"),
    (["opannotate", "-s", "--ignore="], "empty pattern"),
    (["opexport", "--focus=no_such_function"], "no stack passes"),
    (["opreport", "-c", "--tree"], "give one"),
    (["opreport", "--verbose=x"], "takes stats"),
    (["opexport", "event:x"], "the recording holds event:"),
    (["opexport", "--format=x"], "choose from: "),
    (["opexport", "-o", "out.x"], "give --format"),
])
def test_bad_input_names_the_remedy(recording, words, message):
    assert message in recording.shell.run(*words, status=1).stderr
