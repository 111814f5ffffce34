"""The page of opexport -o profile.html, used in Chromium. opreport gives the right figures."""
import json
import re
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import stacks
from harness.browser import Browser
from harness.report import Report
from harness.shell import Shell

MARKUP = "</script><img onerror=console.error(1) src=x><!--"
CPU = "event:cpu-clock"


class Recording(NamedTuple):
    shell: Shell
    page: Path
    report: Report
    stacks: Counter

    def under(self, *names):
        return stacks.select(self.stacks, lambda stack: set(names) & set(stack.frames)).total()


@pytest.fixture(scope="module")
def module_shell(commands, run_directory):
    (run_directory / "html").mkdir()
    with closing(Shell(commands, run_directory / "html")) as shell:
        yield shell


@pytest.fixture(scope="module")
def browser(module_shell):
    with closing(Browser(module_shell)) as browser:
        yield browser


def export(shell, *words):
    shell.run("opexport", "-o", "profile.html", *words)
    return shell.directory / "profile.html"


@pytest.fixture(scope="module")
def recording(module_shell, workloads):
    """call_shares runs left, right, descend and ping in turn, and then pools runs its threads."""
    shell = module_shell
    shell.run("operf", "-F", 1000, "-e", "cpu-clock,page-faults:1", "sh", "-c",
              f"{workloads.native('call_shares.c')}; {workloads.native('pools.c')}")
    return Recording(shell, export(shell), shell.report("--inline", CPU),
                     stacks.folded(shell, CPU))


@pytest.fixture
def page(browser, recording):
    browser.open(recording.page)
    return browser


def import_folded(shell, name, text):
    (shell.directory / f"{name}.folded").write_text(text)
    shell.run("opimport", f"--session-dir={name}", f"{name}.folded")


def number(text):
    return int(re.search(r"[\d,]+", text)[0].replace(",", ""))


def box(page, name):
    return max((label for label in page.labels("flame") if label.text == name),
               key=lambda label: label.width)


def names(page):
    return {label.text for label in page.labels("flame")}


def column(page, index):
    """Of the table of functions, by name, without the zeros."""
    amounts = Counter()
    for row in page.rows("#functions"):
        amounts[row[-2]] += number(row[index])
    return +amounts


def own_samples(report):
    amounts = Counter()
    for row in report.rows:
        amounts[row.symbol] += row.samples
    return amounts


def choose(page, chooser, start):
    """Gives the number in the chosen label's brackets, if it has one."""
    options = page.evaluate(f"[...document.getElementById('{chooser}').options].map(o => o.text)")
    (label,) = [text for text in options if text.startswith(start)]
    page.call("selectOption", f"#{chooser}", {"label": label})
    return label.rpartition("(")[2].rstrip(")")


def drag(page, start, end):
    """From and to shares of the time axis."""
    canvas = page.bounds("timeline")
    left = next(label.x for label in page.labels("timeline") if label.text == "0 s") - 4
    for share, action in (start, "mouse.down"), (end, "mouse.up"):
        page.call("mouse.move", left + share * (canvas["right"] - left - 1), canvas["y"] + 30)
        page.call(action)


def test_boxes_are_as_wide_as_their_samples_and_zoom(page, recording):
    total, whole = recording.report.total, box(page, "all").width
    assert number(page.text("#amount")) == total
    for name in "left", "right":
        assert box(page, name).width == pytest.approx(whole * recording.under(name) / total, abs=2)
    right = box(page, "right")
    page.click(right)
    figures = f"{recording.under('right')} samples, {recording.under('right') / total:.2%}"
    assert figures in page.text("#tooltip") and figures in page.text("#detail")
    assert box(page, "right").width == whole and "left" not in names(page)
    page.call("click", "#unzoom")
    assert box(page, "right") == right
    page.call("goBack")
    page.call("waitForSelector", "#unzoom")
    assert "left" not in names(page)


def test_inverted_starts_from_the_running_functions(page, recording):
    page.call("click", "#inverted")
    order = [box(page, name).y for name in ("all", "burn", "work", "left", "main")]
    assert order == sorted(set(order))
    page.click(box(page, "burn"))
    running = stacks.select(recording.stacks, lambda stack: stack.frames[-2:] == ("work", "burn"))
    assert number(page.text("#detail")) == running.total()


def test_search_counts_each_stack_once(page, recording):
    page.call("fill", "#search", "^(p[io]ng|right)$")
    share = recording.under("ping", "right") / recording.report.total
    assert page.text("#matched") == f"{share:.2%} matched"
    assert box(page, "ping").colour == box(page, "right").colour != box(page, "left").colour
    page.call("click", "#table-tab")
    assert set(column(page, 2)) == {"ping", "pong", "right"}
    page.call("fill", "#search", "(")
    assert page.text("#matched") == "Not a regular expression"


def test_a_dragged_range_filters_every_view(page, recording):
    drag(page, 0.15, -0.05)
    early = number(page.text("#amount"))
    assert 0 < early < recording.report.total / 2
    assert "left" in names(page) and not {"right", "serve"} & names(page)
    page.call("click", "#table-tab")
    assert column(page, 0).total() == early and "serve" not in column(page, 2)
    last = re.search(r"to=(\d+)", page.call("url"))[1]
    drag(page, 0.5, 1.1)
    page.open(recording.page, re.sub(r".*from=\d+", f"#from={last}", page.call("url")))
    assert early + number(page.text("#amount")) == recording.report.total
    assert "serve" in names(page)
    page.call("click", "#range")
    assert number(page.text("#amount")) == recording.report.total


def test_the_table_has_the_figures_of_opreport_and_sorts(page, recording):
    page.call("click", "#table-tab")
    assert column(page, 0) == own_samples(recording.report)
    for name in "main", "descend", "ping":
        assert column(page, 2)[name] == recording.under(name)
    for key, value, descending in (("total", lambda row: number(row[2]), True),
                                   ("total", lambda row: number(row[2]), False),
                                   ("name", lambda row: row[4], False)):
        page.call("click", f"[data-key={key}]")
        values = [value(row) for row in page.rows("#functions")]
        assert values == sorted(values, reverse=descending)


def test_callers_and_callees(page, recording):
    page.call("click", "#table-tab")
    page.call("click", "#functions button:text-is('main')")
    callees = {row[2]: number(row[0]) for row in page.rows("#callees")}
    chains = {name: recording.under(name) for name in ("left", "right", "descend", "ping")}
    assert chains.items() <= callees.items()
    page.call("click", "#callees button:text-is('ping')")
    assert {row[2] for row in page.rows("#callers")} == {"main", "pong"}
    assert {number(row[0]) for row in page.rows("#callers")} == {chains["ping"]}


def test_choosing_a_process_a_thread_and_an_event(page, recording):
    page.call("click", "#table-tab")
    pid = choose(page, "process", "pools")
    assert column(page, 0) == own_samples(recording.shell.report("--inline", CPU, f"tgid:{pid}"))
    tid = choose(page, "thread", "GC Thread#11")
    assert column(page, 0) == own_samples(recording.shell.report("--inline", CPU, f"tid:{tid}"))
    (lane,) = [label for label in page.labels("timeline") if "pool-1-thread-2" in label.text]
    page.click(lane)
    assert number(page.text("#amount")) == recording.shell.report(CPU, "comm:pool-1-thread-2").total
    choose(page, "process", "All")
    choose(page, "event", "page-faults")
    assert number(page.text("#amount")) == recording.shell.report("event:page-faults").total


def test_code_shows_the_hot_lines(page, recording):
    page.call("click", "#table-tab")
    page.call("click", "text=Show its code")
    assert "value" in page.text("#source .hot") or "for (" in page.text("#source .hot")
    counted = sum(number(row[0] or "0") for row in page.rows("#assembly"))
    assert counted == recording.shell.report(CPU).samples("^work$", "call_shares")


def test_the_keyboard_reaches_everything(page, recording):
    page.call("focus", "#flame")
    for _ in range(12):
        if not page.text("#detail").startswith("left "):
            page.press("ArrowDown")
    page.press("ArrowRight", "Enter")
    assert page.text("#detail").startswith("right ") and "left" not in names(page)
    page.press("Escape")
    assert "left" in names(page)
    page.press("i")
    assert box(page, "burn").y < box(page, "left").y
    page.call("focus", "#timeline")
    page.press("ArrowRight", *["Shift+ArrowRight"] * 6)
    assert 0 < number(page.text("#amount")) < recording.report.total
    page.press("Escape", "2", "/", *"^right")
    assert column(page, 2) == {"right": recording.under("right")}


def test_the_fragment_restores_a_view(page, recording):
    def view():
        return page.labels("flame"), page.text("main"), page.call("inputValue", "#search")

    choose(page, "process", "call_shares")
    drag(page, 0.1, 0.9)
    page.call("click", "#inverted")
    page.click(box(page, "right"))
    page.call("fill", "#search", "ma.n|&#%")
    page.call("click", "#theme")
    before = view()
    page.open(recording.page, "#" + page.call("url").partition("#")[2])
    assert view() == before
    page.open(recording.page, "#view=constructor&event=9&thread=-2&zoom=x.99999&sort=?&from=1e9"
              "&theme=x&cgroup=none")
    assert number(page.text("#amount")) == recording.report.total and "left" in names(page)


@pytest.mark.parametrize("view", ["flame", "table", "code"])
def test_a_narrow_window_needs_no_sideways_scrolling(browser, recording, view):
    browser.open(recording.page, f"#view={view}", width=360, theme="dark")
    assert browser.call("isVisible", f"#{view}-view")
    assert browser.evaluate("document.documentElement.scrollWidth") == 360


def test_a_comparison_colours_what_grew_and_shrank(browser, shell):
    import_folded(shell, "a", "app;main;slower 200\napp;main;same 500\napp;main;gone 300\n")
    import_folded(shell, "b", "app;main;slower 1000\napp;main;same 1000\n")
    browser.open(export(shell, "{", "session:./a/samples/current", "}",
                        "{", "session:./b/samples/current", "}"))
    for name, colour in ("slower", "grew"), ("gone", "shrank"), ("same", "other"):
        assert box(browser, name).colour == browser.evaluate(
            f"getComputedStyle(document.body).getPropertyValue('--{colour}')")
    browser.click(box(browser, "slower"))
    assert "before: 200 samples, 20.00% · after: 1,000 samples, 50.00%" in browser.text("#detail")
    browser.press("2")
    changes = {row[-2]: row[2] for row in browser.rows("#functions")}
    assert [changes[name] for name in ("slower", "same", "gone")] == [
        "+30.00 points", "", "−30.00 points"]


def test_a_comparison_has_a_lane_for_each_side(browser, recording, shell):
    side = "{", f"session:{recording.shell.directory}/oprofile_data/samples/current", "}"
    browser.open(export(shell, *side, *side))
    lanes = [label.text for label in browser.labels("timeline") if not label.text.endswith(" s")]
    assert list(filter(None, lanes)) == ["Before", "After"]
    browser.open(shell.directory / "profile.html", "#view=table", width=360)
    assert browser.evaluate("document.documentElement.scrollWidth") == 360
    assert browser.evaluate("document.querySelector('#functions td.name')"
                            ".getBoundingClientRect().right") <= 360


def test_an_empty_recording_says_so(browser, shell):
    shell.run("operf", "-e", "page-faults:1000000", "true")
    browser.open(export(shell))
    assert "has no samples" in browser.text("body")


def test_markup_in_a_name_stays_text(browser, shell):
    import_folded(shell, "odd", f"app;main;{MARKUP} 5\n")
    browser.open(export(shell, "--session-dir=odd"))
    browser.click(box(browser, MARKUP))
    assert browser.text("#tooltip :first-child") == MARKUP
    browser.press("2")
    assert column(browser, 0) == {MARKUP: 5} and browser.text("#neighbours h2") == MARKUP
    assert browser.evaluate("document.images.length") == 0


def memory_at(page, lane, share):
    """What the tooltip says at a share of the time axis."""
    (label,) = [label for label in page.labels("timeline") if label.text == lane]
    left = next(label.x for label in page.labels("timeline") if label.text == "0 s") - 4
    page.call("mouse.move", left + share * (page.bounds("timeline")["right"] - left), label.y)
    return page.text("#tooltip :last-child").partition(": ")[2]


@pytest.mark.parametrize("event", ["cpu-clock", "page-faults:100000000"], ids=["samples", "none"])
def test_memory_lanes_have_the_figures_of_opreport(browser, shell, workloads, event):
    # The subshell is a second "sh", as any child is until its exec.
    script = f"echo $$; (sleep 0.3; :); {workloads.native('touch_memory.c')} 64 600; sleep 0.3"
    pid = int(shell.run("operf", "--memory=50", "-e", event, "sh", "-c", script).stdout)
    browser.open(export(shell))
    assert ("has no samples" in browser.text("body")) == (event != "cpu-clock")
    (row,) = [row for row in json.loads(shell.run("opreport", "--memory", "--format=json").stdout)
              ["rows"] if row["name"] == "touch_memory"]
    readings = [memory_at(browser, "touch_memory: resident", step / 20 + 0.01)
                for step in range(20)]
    assert readings[0] == readings[-1] == "no reading"
    assert max(float(text.split()[0]) for text in readings if text.endswith("MiB")) == (
        pytest.approx(row["peak"] / (1 << 20), rel=0.05))
    assert memory_at(browser, "Machine: used", 0.5).endswith("iB")
    choose(browser, "process", f"sh ({pid})")
    assert memory_at(browser, "sh: resident", 0.5).endswith("iB")


def test_an_oversized_recording_is_reduced_and_keeps_its_total(browser, shell):
    import_folded(shell, "wide", "".join(
        f"app;a{i};b{j};c;d;e;f;g;h;i;j 1\n" for i in range(220) for j in range(220)))
    browser.open(export(shell, "--session-dir=wide"))
    assert "400000 heaviest" in browser.text("#reductions")
    assert number(browser.text("#amount")) == 220 * 220
