"""Time ranges in reports, comparisons and cuts."""
import json
import re
import shutil
import time
from datetime import datetime, timezone

import pytest

from harness.paths import BUILD, need_program

START = 1767225600  # 2026-01-01 00:00 UTC


def now():
    return datetime.now(timezone.utc).isoformat()


def programs(workloads):
    return [workloads.native("self_timed.c", f"-DPREFIX={name}", name=name)
            for name in ("early", "late")]


def as_json(shell, *words):
    return json.loads(shell.run("opreport", "--format=json", *words).stdout)


@pytest.fixture
def store(shell, scratch):
    """Slices from 00:00 to 02:00 and from 03:00 to 03:20, with 20 samples a second."""
    session = scratch / "oprofile_data" / "samples" / "current"
    for start, count in ((START, 12), (START + 3 * 3600, 2)):
        shell.run(BUILD / "tests" / "bench" / "synthetic_store", session, start, count)
    shell.env["TZ"] = "UTC0"
    return session


def test_each_range_of_the_daemon_shows_only_its_own_program(shell, workloads, daemon):
    early, late = programs(workloads)
    daemon.control("--start", "--slice=1s")
    shell.run(early, 13)
    middle = now()
    shell.run(late, 13)
    daemon.control("--shutdown")
    assert len(list((daemon.directory / "samples" / "current").iterdir())) >= 3
    ours = f"image:{early},{late}"  # the daemon sees the whole machine
    whole = daemon.report(ours)
    first, second = daemon.report(ours, f"--to={middle}"), daemon.report(ours, f"from:{middle}")
    assert first.samples("^early_") == whole.samples("^early_") > 0 == first.samples("^late_")
    assert second.samples("^late_") == whole.samples("^late_") > 0 == second.samples("^early_")
    assert first.total + second.total == whole.total


def test_every_command_takes_a_range_of_an_appended_session(shell, workloads, scratch):
    early, late = programs(workloads)
    shell.run("operf", early, 2)
    middle = now()
    shell.run("operf", "--append", late, 2)
    for command in (["opreport", "--tree"], ["opreport", "--xml"], ["opannotate", "-a"],
                    ["opexport", "--format=folded", "-o", "/dev/stdout"], ["oparchive", "-l"]):
        text = shell.run(*command, f"--from={middle}").stdout
        assert "late" in text and "early" not in text, command
    shell.run("opgprof", late, f"--from={middle}")
    shell.run("opgprof", early, f"--from={middle}", status=1)
    sides = ["{", f"to:{middle}", "}", "{", f"from:{middle}", "}"]
    for command in (["opreport", "-l"], ["opsession", "diff", "current"]):
        text = shell.run(*command, *sides).stdout
        assert "early_half" in text and "late_half" in text
    assert shell.report("--last=1h").total == shell.report().total


def test_the_header_describes_the_range(shell, store):
    words = ["--from=2026-01-01 01:55", "--to=2026-01-01 03:05:00.5"]
    recording = as_json(shell, *words)["recording"]
    assert recording["samples"] == 12010 and recording["lost_samples"] == 600
    assert recording["elapsed_ns"] == recording["cpu_time_ns"] == 600_500_000_000
    assert recording["start_ns"] == (START + 6900) * 10**9
    assert ("From 2026-01-01 01:55:00+00:00 to 2026-01-01 03:05:00.500+00:00, with nothing "
            "recorded for 1 h 00 min") in shell.report(*words).header
    stats = shell.run("opsession", "stats", "--format=json", *words).stdout
    assert json.loads(stats)["rows"][0]["total"] == 12010


def strace(shell, *words):
    # LeakSanitizer traces its own process, which strace has taken.
    shell.run(need_program("strace", "strace"), "-o", "trace", *words,
              env={"ASAN_OPTIONS": "detect_leaks=0"})


def test_only_the_slices_in_range_are_opened(shell, store, scratch):
    strace(shell, "-e", "trace=open,openat", "opreport", "--from=+55m", "--to=+65m")
    trace = (scratch / "trace").read_text()
    assert sorted(path.name[9:13] for path in store.iterdir() if path.name in trace) == [
        "0050", "0100"]


@pytest.mark.parametrize("command", [
    "opreport", "opsession check", "opsession dump current", "opsession merge -o out current",
    "opsession merge -o out --to=+15m current", "oparchive -o out"])
def test_samples_are_read_while_retention_is_held_back(shell, store, scratch, command):
    strace(shell, "-fy", "-e", "trace=flock,close,read,pread64,mmap", *command.split())
    pins, reads = {}, 0
    for call, fd, name, file in re.findall(
            rf"(\w+)\(.*?(\d+)<{store}/([^/>]+)(/[^>]*)?>", (scratch / "trace").read_text()):
        if call == "flock":
            pins[fd] = name
        elif call == "close":
            pins.pop(fd, None)
        elif file.endswith(".ops"):
            assert pins and min(pins.values()) <= name
            reads += 1
    assert reads


def test_slices_that_overlap_are_both_read(shell, store):
    shell.run(BUILD / "tests" / "bench" / "synthetic_store", store, START + 60, 1)
    report = shell.report("--from=+2m", "--to=+3m")
    assert report.samples(f"at_{START}") == report.samples(f"at_{START + 60}") == 1200


def test_a_slice_that_has_gone_is_no_error(shell, store):
    # It is listed, and cannot be opened, as when retention removes it in between.
    oldest = min(store.iterdir())
    shutil.rmtree(oldest)
    oldest.symlink_to("gone")
    report = shell.report("--to=+20m")
    assert report.total == 12000 and "slice" not in report.warnings
    assert "is whole" in shell.run("opsession", "check").stdout


@pytest.mark.parametrize("words, message", [
    (["--from=+1d"], "runs from 2026-01-01 00:00:00+00:00 to 2026-01-01 03:20:00+00:00"),
    (["--from=+130m", "--to=+140m"], "gap from 2026-01-01 02:00:00+00:00 to 2026-01-01 03:00"),
    (["--from=+1ms", "--to=+2ms"], "the recording runs from"),
    (["--from=noon"], "03:12, 03:12:30"),
    (["--last=5m", "--to=03:12"], "leave out --from and --to"),
    (["from:+1s", "from:+2s"], "once"),
])
def test_bad_and_empty_ranges_are_explained(shell, store, words, message):
    assert message in shell.run("opreport", *words, status=1).stderr


def test_a_sum_has_no_times_to_divide(shell, store):
    shell.run("opsession", "merge", "-o", "sum", "current")
    assert shell.report("--session-dir=sum", "--from=+0s").total == 14 * 12000
    assert "no times" in shell.run("opreport", "--session-dir=sum", "--to=+1m", status=1).stderr


def test_a_cut_keeps_times_and_figures(shell, store):
    words = ["--from=2026-01-01 01:45:00.25", "--to=2026-01-01 03:05"]
    shell.run("opsession", "merge", "-o", "cut", *words, "current")
    shell.run("opsession", "check", "cut")
    assert as_json(shell, "-l", "--session-dir=cut") == as_json(shell, "-l", *words)
    inner = ["-l", "--from=2026-01-01 01:49", "--to=2026-01-01 01:51"]
    assert as_json(shell, "--session-dir=cut", *inner) == as_json(shell, *inner)


def test_a_cut_promises_exactly_the_samples_that_it_has(shell, workloads):
    shell.run("operf", "sh", "-c", '"$0" 2; sleep 0.3', workloads.native("self_timed.c"))
    length = as_json(shell)["recording"]["elapsed_ns"] // 1000
    promised = {}
    for name, bound in ("busy", "--to"), ("idle", "--from"):
        shell.run("opsession", "merge", "-o", name, f"{bound}=+{length - 250_000}us", "current")
        shell.run("opsession", "check", name)
        dump = shell.run("opsession", "dump", name).stdout
        promised[name] = sum(map(int, re.findall(r"progress .*? samples=(\d+)", dump)))
    assert promised["busy"] == shell.report("--session-dir=busy").total
    assert promised["busy"] + promised["idle"] == shell.report().total


def test_a_cut_leaves_out_a_damaged_file(shell, store):
    (min(store.iterdir()) / "shared.ops").write_bytes(b"not a sample file at all")
    assert "shared.ops" in shell.run("opsession", "merge", "-o", "cut", "--to=+15m",
                                     "current").stderr
    assert shell.report("--session-dir=cut").total == 6000


def test_a_cut_keeps_generated_code_and_the_memory_trace(shell, workloads, any_jdk):
    classes = workloads.java("Retain.java", any_jdk)
    shell.run("operf", "--memory=50", any_jdk.java, "-Xcomp", "-XX:TieredStopAtLevel=1", "-cp",
              classes, "Retain", 32, 500)
    length = as_json(shell)["recording"]["elapsed_ns"]
    words = [f"--from=+{length // 5000}us", f"--to=+{length // 1200}us"]
    shell.run("opsession", "merge", "-o", "cut", *words, "current")
    shell.run("opsession", "check", "cut")
    for view in (["--tree", "-t0"], ["-d", "-g"], ["--by=thread"], ["--memory", "-d"]):
        ranged = as_json(shell, *view, *words)["rows"]
        assert ranged != as_json(shell, *view)["rows"], view
        kept = as_json(shell, *view, "--session-dir=cut")["rows"]
        assert sorted(map(str, kept)) == sorted(map(str, ranged)), view
    assert ".jo" in shell.run("opannotate", "-a", "--session-dir=cut", "lib-image:*.jo").stdout


def test_a_bare_clock_time_is_local(shell, scratch):
    start = int(time.time()) // 60 * 60 - 1200
    shell.run(BUILD / "tests" / "bench" / "synthetic_store",
              scratch / "oprofile_data" / "samples" / "current", start, 2)
    shell.env["TZ"] = "NPT-5:45"
    begin, end = (time.strftime("%H:%M", time.gmtime(start + 20700 + at)) for at in (540, 720))
    report = shell.report(f"--from={begin}", f"--to={end}")
    assert (report.samples(f"at_{start}"), report.total) == (1200, 3600)
