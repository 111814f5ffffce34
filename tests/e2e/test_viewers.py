"""opexport's formats for viewers, and where it agrees to write."""
import json
import shutil
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import stacks, viewers
from harness.paths import SOURCE, WORKLOADS
from harness.shell import Shell

ODD_FUNCTION = "<b>&amp; ]]>; x 12"


class Recording(NamedTuple):
    shell: Shell
    directory: Path
    program: Path
    began: float
    ended: float
    counts: Counter  # by frames, from the folded format


@pytest.fixture(scope="module")
def recording(commands, run_directory, workloads):
    directory = run_directory / "viewers"
    directory.mkdir()
    shell = Shell(commands, directory)
    program = shutil.copy(workloads.native("call_shares.c"), directory)
    began = time.time()
    shell.run("operf", "-F", 1000, program)
    yield Recording(shell, directory, Path(program), began, time.time(),
                    Counter({stack.frames: n for stack, n in stacks.folded(shell).items()}))
    shell.close()


def first_chains(paths):
    """The workload's chains, in the order in which they first appear."""
    return list(dict.fromkeys(name for path in paths for name in path
                              if name in ("left", "right", "descend", "ping")))


def line_of(source, text):
    lines = (WORKLOADS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def test_speedscopes_schema_accepts_our_file(recording):
    path = recording.directory / "out.speedscope.json"
    recording.shell.run("opexport", "-o", path)
    assert viewers.speedscope_errors(recording.shell, path) == []
    path.write_text(path.read_text().replace('"nanoseconds"', '"ticks"'))
    assert viewers.speedscope_errors(recording.shell, path)


def test_speedscope_has_every_stack_in_time_order(recording):
    file = viewers.export_json(recording.shell, "speedscope")
    frames = file["shared"]["frames"]
    (profile,) = file["profiles"]
    paths = [tuple(frames[index]["name"] for index in stack) for stack in profile["samples"]]
    period = profile["endValue"] / recording.counts.total()
    counts = Counter()
    for path, weight in zip(paths, profile["weights"], strict=True):
        counts[path] += weight / period
    assert counts == recording.counts
    assert (profile["unit"], period) == ("nanoseconds", 1e6)
    assert first_chains(paths) == ["left", "right", "descend", "ping"]
    left = next(frame for frame in frames if frame["name"] == "left")
    assert left["file"].endswith("/call_shares.c")
    assert left["line"] == line_of("call_shares.c", "FRAME left(")


def test_firefox_has_stacks_times_lines_and_inlining(recording):
    profile = viewers.export_json(recording.shell, "firefox")
    samples = viewers.firefox_samples(profile)
    paths = [tuple(frame.name for frame in sample.frames) for sample in samples]
    counts = Counter()
    for path, sample in zip(paths, samples):
        counts[path] += sample.weight
    assert counts == recording.counts
    assert first_chains(paths) == ["left", "right", "descend", "ping"]
    start = profile["meta"]["startTime"]
    assert recording.began < start / 1000 < (start + samples[-1].time) / 1000 < recording.ended
    assert samples[-1].time > 0.9 * counts.total() * profile["meta"]["interval"]
    left, work, burn = next(sample.frames[-3:] for path, sample in zip(paths, samples)
                            if path[-3:] == ("left", "work", "burn"))
    assert left.file.endswith("/call_shares.c") and burn.file.endswith("/timed.h")
    assert left.line == line_of("call_shares.c", 'work("left"')
    assert work.line == line_of("call_shares.c", "burn(chain")
    assert (work.category, work.inline_depth) == ("Native", 0)
    assert (burn.category, burn.inline_depth, burn.symbol) == ("Inlined", 1, "work")


def test_flame_graph_draws_each_frame_on_its_caller(recording):
    path = recording.directory / "out.svg"
    recording.shell.run("opexport", "-o", path)
    boxes = viewers.flame_boxes(recording.shell, path)
    expected = Counter()
    for frames, count in recording.counts.items():
        whole = ("all", "call_shares", *frames)
        expected.update({whole[:depth + 1]: count for depth in range(len(whole))})
    assert viewers.flame_totals(boxes) == expected
    for box in boxes:
        assert box.width == pytest.approx(1200 * box.count / recording.counts.total(), abs=0.01)
    assert {("work", "native"), ("burn", "inlined")} <= {(box.name, box.category) for box in boxes}


@pytest.mark.parametrize("flag, label, key", [("-Xint", "Interpreted", "interpreted"),
                                              ("-Xmixed", "Java or other JIT", "compiled")])
def test_java_frames_show_how_they_ran(shell, scratch, workloads, any_jdk, flag, label, key):
    shell.run("operf", any_jdk.java, flag, "-cp", workloads.java("ThreadNames.java", any_jdk),
              "ThreadNames")
    samples = viewers.firefox_samples(viewers.export_json(shell, "firefox"))
    work = Counter((frame.category, frame.file) for sample in samples for frame in sample.frames
                   if frame.name == "ThreadNames.work")
    assert work.most_common(1)[0][0] == (label, "ThreadNames.java")
    assert "Größe-線程-🚀-worker-number-1" in {sample.thread["name"] for sample in samples}
    shell.run("opexport", "-o", "out.svg")
    assert key in {box.category for box in viewers.flame_boxes(shell, scratch / "out.svg")
                   if box.name == "ThreadNames.work"}


@pytest.mark.root
def test_kernel_frames_have_their_own_category(shell, scratch):
    shell.run("operf", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=30")
    shell.run("opexport", "-o", "out.svg")
    boxes = viewers.flame_boxes(shell, scratch / "out.svg")
    assert max(box.count for box in boxes if box.category == "kernel") > boxes[0].count / 2


def test_names_stay_text(shell, scratch, workloads):
    shell.run("operf", workloads.native("odd_names.c", "-pthread"))
    samples = viewers.firefox_samples(viewers.export_json(shell, "firefox"))
    threads = {sample.thread["name"]: sample.thread for sample in samples
               if ODD_FUNCTION in (frame.name for frame in sample.frames)}
    child = threads.pop("child")
    ((name, thread),) = threads.items()
    assert name.startswith('<"\\;\x01') and name.rstrip("\ufffd").endswith("é 7")
    assert child["isMainThread"] and not thread["isMainThread"] and child["pid"] != thread["pid"]

    file = viewers.export_json(shell, "speedscope")
    assert ODD_FUNCTION in (frame["name"] for frame in file["shared"]["frames"])
    assert any(name in profile["name"] for profile in file["profiles"])

    shell.run("opexport", "--threads", "-o", "out.svg")
    names = {box.name for box in viewers.flame_boxes(shell, scratch / "out.svg")}
    assert {ODD_FUNCTION, name.replace("\x01", "\ufffd").replace("\uffff", "\ufffd")} <= names


def test_extension_chooses_the_format(recording):
    shell = recording.shell
    for name, extension in [("speedscope", ".speedscope.json"), ("firefox", ".firefox.json"),
                            ("svg", ".svg")]:
        shell.run("opexport", "-o", "chosen" + extension)
        text = shell.run("opexport", f"--format={name}").stdout
        assert (recording.directory / f"chosen{extension}").read_text() == text
        assert f"{name} ({extension})" in shell.run("opexport", "-o", "x.json", status=1).stderr
    assert not (recording.directory / "x.json").exists()


def test_output_never_lands_on_an_input(recording, scratch):
    def contents():
        return {path: path.read_bytes()
                for path in [recording.program, *data.rglob("*"), *other.rglob("*")]
                if path.is_file()}

    data = recording.directory / "oprofile_data"
    (info,) = data.glob("samples/current/*/slice.opi")
    other = shutil.copytree(info.parent, scratch / "other")
    (scratch / "link").symlink_to(info)
    (scratch / "dangling").symlink_to(info.parent / "new")
    (scratch / "folder").symlink_to(info.parent)
    before = contents()
    for path in [info, info.parent / "new", data / "samples/new", scratch / "link",
                 scratch / "dangling", scratch / "folder/../new", other / "new", recording.program]:
        error = recording.shell.run("opexport", "--format=svg", "-o", path, status=1).stderr
        assert ("is a binary" if path == recording.program else "inside a recording") in error
    assert contents() == before


def test_output_is_whole_or_absent(recording, scratch):
    (scratch / "old.svg").write_text("old")
    (scratch / "link.svg").symlink_to("new.svg")
    for name in "old.svg", "new.svg", "link.svg":
        result = recording.shell.run("sh", "-c", 'trap "" XFSZ; ulimit -f 2; opexport -o "$0"',
                                     scratch / name, status=1)
        assert "File too large" in result.stderr
    assert sorted(path.name for path in scratch.iterdir()) == ["link.svg", "old.svg"]
    assert (scratch / "old.svg").read_text() == "old"


def test_lock_file_pins_versions_and_names_no_registry():
    packages = json.loads((SOURCE / "package-lock.json").read_text())["packages"]
    wanted = json.loads((SOURCE / "package.json").read_text())["devDependencies"]
    assert wanted == {name: packages[f"node_modules/{name}"]["version"] for name in wanted}
    assert not [name for name, package in packages.items() if "resolved" in package]
