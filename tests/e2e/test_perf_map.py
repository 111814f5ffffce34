"""Code that is named only in /tmp/perf-PID.map."""
import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness.shell import wait_until
from harness.timing import assert_matches_clock

FIRST_SLOT = "2000000000 1000"


class Jit:
    """Runs mapped_jit under operf, and removes the maps that it leaves."""

    def __init__(self, shell, program):
        self.shell = shell
        self.program = program
        self.processes = []

    def start(self, *steps, options=(), ordinary=False):
        self.processes.append(self.shell.start("operf", *options, self.program, *steps,
                                               ordinary=ordinary))
        return self.processes[-1]

    def record(self, *steps):
        return self.start(*steps).wait().stdout, self.shell.report()

    def maps(self):
        return [Path(f"/tmp/perf-{pid}.map") for process in self.processes
                for pid in re.findall(r"^pid (\d+)$", process.stdout, re.MULTILINE)]

    def record_after(self, prepare, *steps):
        """Calls `prepare` with the map's path before the steps begin."""
        process = self.start("wait", *steps)
        process.wait_for("waiting")
        self.maps()[0].unlink(missing_ok=True)
        prepare(self.maps()[0])
        return process.wait().stdout, self.shell.report()


@pytest.fixture
def jit(shell, workloads):
    runner = Jit(shell, workloads.native("mapped_jit.c"))
    yield runner
    for path in runner.maps():
        path.unlink(missing_ok=True)


def notes(report):
    return report.header + report.warnings


def test_the_last_of_five_million_lines_names_its_code(jit):
    _, report = jit.record("fill:4999999", "name:0:hot", "run:0:hot:1500")
    assert report.samples("^hot$") > 100
    assert not report.samples(image="^anon") and "limit" not in notes(report)


@pytest.mark.parametrize("steps", [
    "name:0:first run:0:first:150",
    "memfd name:0:first run:0:first:150",
    "name:0:first run:0:first:200 name:1:second run:1:second:200 name:0:first run:0:first:100",
    "run:0:first:300 name:0:first",
    "name:0:first fork run:0:first:150 name:1:second run:1:second:150 fork run:0:first:100 "
    "run:1:second:100",
    "name:0:first run:0:first:300 empty name:1:second name:0:first run:1:second:150",
], ids=["brief", "memfd", "growing", "written_at_exit", "forked", "rewritten"])
def test_code_is_named(jit, steps):
    output, report = jit.record(*steps.split())
    assert_matches_clock(report, output)
    assert report.samples("first|second") == report.samples("first|second", image=r"\.jo$")
    assert not re.search("uncertain|reused|perf-", notes(report))


def test_an_ordinary_user_gets_names(jit, shell):
    output = jit.start("name:0:first", "run:0:first:200", ordinary=True).wait().stdout
    assert_matches_clock(shell.report(ordinary=True), output)


def test_code_bytes_come_from_the_process(jit, shell):
    jit.record("name:0:first", "run:0:first:600")
    listing = shell.run("opannotate", "-a", "-i", "first").stdout
    assert "$0x30d40" in listing or os.uname().machine != "x86_64", listing
    assert re.search(r"\bret", listing), listing
    assert list(shell.directory.glob("oprofile_data/**/*.jo"))


@pytest.mark.parametrize("between", [[], ["fork"]], ids=["same_process", "child"])
def test_two_names_for_an_address_follow_their_order_and_are_called_uncertain(jit, between):
    output, report = jit.record("name:0:first", "name:1:steady", "run:1:steady:200", *between,
                                "run:0:first:400", "name:0:second", "run:0:second:200")
    assert_matches_clock(report, output, points=3)
    count = re.search(r"(\d+) samples \(([\d.]+)%\) have uncertain names", notes(report))
    assert count and int(count[1]) == report.samples("first|second"), notes(report)


@pytest.mark.root
def test_a_child_runs_its_parents_code_until_it_replaces_it_however_late_we_look(jit, shell):
    recorder = jit.start("name:0:first", "run:0:first:100", "wait", "fork", "run:0:first:150",
                         "name:0:second", "run:0:second:100", options=["--ring-size=32M"])
    recorder.wait_for("waiting")
    recorder.signal(signal.SIGSTOP)
    recorder.send("\n")
    recorder.wait_for("timed second")
    parent = re.search(r"^pid (\d+)$", recorder.stdout, re.MULTILINE)[1]
    wait_until(lambda: not Path(f"/proc/{parent}/root").exists(), "both processes to end")
    recorder.signal(signal.SIGCONT)
    output = recorder.wait().stdout
    report = shell.report()
    assert_matches_clock(report, output, points=5)
    assert "uncertain names" in notes(report)


def test_odd_lines_are_read_and_bad_ones_counted(jit):
    def write(path):
        path.write_bytes(b"\xef\xbb\xbf0x2000000000 0x1000 first one\r\n\r\n\nnonsense\n"
                         b"2000001000 1000 " + b"x" * 200_000 + b"\n2000001000\t1000  second\n")

    output, report = jit.record_after(write, "run:0:first:150", "run:1:second:150")
    assert_matches_clock(report, output)
    assert report.find("^first one$")
    assert "skipped 2 bad lines" in notes(report)


def test_half_a_line_waits_for_the_rest(jit):
    output, report = jit.record(f"text:{FIRST_SLOT} fir", "run:0:first:300", "text:st\n",
                                "text:2000001000 10")
    assert_matches_clock(report, output)
    assert "cut short" in notes(report)


def test_a_map_of_an_earlier_process_names_nothing_even_if_it_is_appended_to(jit):
    def write(path):
        path.write_text(f"{FIRST_SLOT} stale\n")
        os.utime(path, (time.time() - 60,) * 2)

    _, report = jit.record_after(write, "run:0:unnamed:400", "name:1:fresh", "run:1:fresh:100")
    assert not report.find("stale") and report.samples("fresh") > 50


def test_names_do_not_outlive_an_exec(jit):
    _, report = jit.record("name:0:first", "run:0:first:200", "exec", "run:0:unnamed:400")
    assert 25 < report.percent("first") < 40, report


@pytest.mark.parametrize("kind", ["fifo", "symlink", "hard_link",
                                  pytest.param("foreign", marks=pytest.mark.root)])
def test_a_file_that_anyone_may_have_put_there_is_refused(jit, scratch, kind):
    def plant(path):
        real = scratch / "real"
        real.write_text(f"{FIRST_SLOT} planted\n")
        if kind == "fifo":
            os.mkfifo(path)
        elif kind == "symlink":
            path.symlink_to(real)
        elif real.stat().st_dev != path.parent.stat().st_dev:
            pytest.skip("the scratch directory is not on the file system of /tmp")
        elif kind == "hard_link":
            os.link(real, path)
        else:
            os.chown(real, 12345, 12345)
            real.rename(path)

    _, report = jit.record_after(plant, "run:0:unnamed:150")
    assert not report.find("planted") and report.total > 100
    assert re.search(r"ignoring a JIT log.*/tmp/perf-\d+\.map", notes(report))
