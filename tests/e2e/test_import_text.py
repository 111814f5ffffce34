"""opimport on folded stacks and on the text of perf script."""
import gzip
import random
import re
import shutil
from collections import Counter

import pytest

CLEAN = "app;main 3\napp;main;größe 日本 😀 2 5\napp;main;worker 1;f(int, char) 40\n"
PERF = """\
# hostname : far
my w 1  4950/4950  [001]  3771.469940:       3000 cycles:u:
\t            1151 in+0x28 (inlined)
\t            1151 f(int (*)(), char)+0x28 (/tmp/my (w) 1 (deleted))
\t            1168 main+0xd (/tmp/my (w) 1 (deleted))

pool: 2  4950/4951  [000]  3771.498029:       1000 cycles:u:
\t            2000 [unknown] (/lib/libz.so)
\t           27304 start+0x84 (inlined)
\t               0 [unknown] ([unknown])
"""


def load(shell, data, *words, status=0):
    shutil.rmtree(shell.directory / "oprofile_data", ignore_errors=True)
    (shell.directory / "input").write_bytes(data.encode() if isinstance(data, str) else data)
    result = shell.run("opimport", *words, "input", status=status)
    assert (shell.directory / "oprofile_data").exists() == (status == 0)
    return result.stderr


def folded(shell, *words):
    return shell.run("opexport", "--format=folded", *words).stdout


SAVED = {
    "clean": lambda text: text,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "bare-utf-16": lambda text: text.encode("utf-16-be"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank-lines": lambda text: "\n" + text.replace("\n", " \n\n"),
    "no-final-newline": str.rstrip,
    "tab": lambda text: re.sub(r" (\d+)\n", r"\t\1\n", text),
    "decimal": lambda text: re.sub(r" (\d+)\n", r" \1.00\n", text),
    "title": lambda text: "My profile\n" + text,
    "gzip": lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_text_as_people_save_it(shell, way):
    assert ("line 1" in load(shell, SAVED[way](CLEAN))) == (way == "title")
    assert folded(shell) == CLEAN
    load(shell, SAVED[way](PERF))
    assert folded(shell) == ("my w 1;[unknown];start;/lib/libz.so 1\n"
                             "my w 1;main;f(int (*)(), char);in 2\n")


@pytest.mark.parametrize("data, message", [
    ("a;b 1\na;c\n", "line 2: it ends in 'a;c'"),
    ("a;b\na;c 1\n", "line 1: it ends in"),
    ("a -3\na;b 1\n", "line 1: '-3' is not a count"),
    ("a;b 1\n\na;c 1,500\n", "line 3: '1,500' is not a count"),
    ("a 18446744073709551615\nb 1\n", "line 2: .*64 bits"),
    ("a 18446744073709551616\n", "line 1: .*too many digits"),
    ("main 1 2\nmain;f 0 4\n", "line 1: .*two-count"),
    ("a;b 1\na\0 2\n", "line 2: a NUL"),
    ("a;b 1\na 2".encode("utf-16")[:-1], "line 2: the UTF-16LE"),
    pytest.param("f;" * 16384 + "g 1\n", "line 1: .*limit of 16384", id="deep"),
    ("", "no samples"),
    ("a;b 0\n", "no samples"),
    (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
    (PERF[:PERF.index("+0xd")], "line 5: .*cut short"),
    (PERF + "what is this\n", "line 11: 'what is this' is neither"),
])
def test_bad_input_is_refused_with_its_cause(shell, data, message):
    assert re.search(message, load(shell, data, status=1))


def test_expansion_is_limited(shell):
    zeros = gzip.compress(bytes(1 << 20))
    assert "limit of 500 times" in load(shell, zeros * 4096, status=1)
    noise = gzip.compress(random.Random(0).randbytes(3 << 20), 1)
    assert "limit of 1024 MiB" in load(shell, noise + zeros * 1024, status=1)


@pytest.mark.parametrize("text, words, warns", [
    ("m;f 1 2\nm;g 3\n", [], False),
    ("m;worker 1 5\nm;worker 2 7\n", [], False),
    ("m;worker 1 5\nm;worker 1;step 2 7\n", [], False),
    ("m;f 1 2\nm;g 3 4\n", ["--format=folded"], False),
    ("m;f 1 2\n", [], True),
    ("Profile of run 3\nm;f 2\n", [], True),
])
def test_digits_belong_to_names(shell, text, words, warns):
    assert ("line 1" in load(shell, text, *words)) == warns
    assert folded(shell) == text


def test_decimal_counts_add_up_exactly(shell):
    load(shell, "m;a 0.1\n" * 30 + "m;b 1.75\nm;b .250\nm;c 0.004\n")
    assert folded(shell) == "m;a 3\nm;b 2\nm;c 0.004\n"


def test_reports_read_a_piped_import_and_it_is_never_overwritten(shell):
    process = shell.start("opimport", "-")
    process.send(CLEAN)
    assert "imported 48 samples" in process.wait().stderr
    (shell.directory / "other").write_text("x 1\n")
    shell.run("opimport", "other", status=1)
    assert {row.symbol: row.samples for row in shell.report().rows} == {
        "f(int, char)": 40, "größe 日本 😀 2": 5, "main": 3}
    assert "Stacks: unchecked" in shell.report().header
    for view in "-c", "--tree":
        assert "worker 1" in shell.run("opreport", view).stdout


def test_only_what_folded_text_cannot_hold_is_replaced(shell):
    load(shell, b"a;b 77 1.000000: cycles:\n\t  10 <i>x;y\x1b \xe6\x97 2+0x1 (/w)\n")
    assert re.fullmatch("a:b;<i>x:y\ufffd \ufffd+ 2 1\n", folded(shell))


@pytest.mark.parametrize("seed", range(10))
def test_export_then_import_keeps_every_stack_and_count(shell, seed):
    draw = random.Random(seed)
    pieces = ["[cut]", "[unknown]", "a", "java.util.Map.get", "7", "1.5", "<b>&", "é日😀", "#x",
              "cycles:", "1.000000:", "(/lib)", "f(int)", "\\", '"']
    names = [" ".join(draw.choices(pieces, k=draw.randint(1, 3))) for _ in range(30)] + ["[cut]"]
    lines = [(";".join(draw.choices(names, k=draw.randint(2, 9))), draw.randint(1, 10 ** 12))
             for _ in range(200)]
    truth = Counter()
    for stack, count in lines:
        truth[stack] += count
    load(shell, "".join(f"{stack} {count}\n" for stack, count in lines))
    first = folded(shell)
    assert sorted(first.splitlines()) == sorted(f"{key} {value}" for key, value in truth.items())
    load(shell, first)
    assert folded(shell) == first


@pytest.mark.parametrize("header", ["", "sh ", "my w 1  4950 ", "sh       1000 cycles: "])
def test_samples_with_empty_chains_count(shell, header):
    chain = "\t            1151 f\n\t            1168 main\n"
    for chains in "cec", "ceeec", "ecc", "cce", "eeeecee":
        text = "".join(f"{header}\n{chain * (kind == 'c')}\n" for kind in chains)
        said = load(shell, text)
        assert f"imported {len(chains)} samples" in said and "warning" not in said, chains
        assert re.search(rf"main;f {chains.count('c')}$", folded(shell), re.MULTILINE), chains


def test_blank_lines_of_an_editor_are_no_samples(shell):
    assert "imported 2 samples" in load(shell, "\t            1151 f\n\n\n\n\n" * 2)


def test_a_recording_survives_the_round_trip(shell):
    shell.run("operf", "-g", "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done")
    first = folded(shell)
    assert first.startswith("sh;") or "\nsh;" in first
    load(shell, first)
    assert folded(shell) == first


@pytest.mark.parametrize("chains", [[], ["-g"], ["--call-graph=dwarf,2048"]], ids=str)
def test_real_perf_output_has_the_totals_of_perf_report(shell, chains):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    shutil.copy("/bin/sh", shell.directory / "my w 1")
    recorded = shell.run("perf", "record", "-N", "-odata", "--sample-cpu", *chains, "-e",
                         "cpu-clock/period=2000000/,page-faults/period=5/", "./my w 1", "-c",
                         "i=0; while [ $i -lt 40000 ]; do i=$((i + 1)); done", status=None)
    if recorded.returncode:
        pytest.skip(f"perf cannot record here: {recorded.stderr}")
    shown = shell.run("perf", "report", "-idata", "--stdio", "-n", "--no-children", "-g", "none",
                      "--sort", "dso").stdout
    truth = {}
    for part in shown.split("# Samples: ")[1:]:
        rows = re.findall(r"^ +[\d.]+% +(\d+) +(.*?) *$", part, re.MULTILINE)
        truth[re.search(r"event '([\w-]+)", part)[1]] = {dso: int(count) for count, dso in rows}
    assert set(truth) == {"cpu-clock", "page-faults"}
    total = sum(sum(images.values()) for images in truth.values())
    for fields in ["--header", "-F+pid,+misc", "-F-period", "-F-time", "-F-tid", "-Fip,sym",
                   "-Fcomm,tid,ip,sym,dso", "-Fcomm,period,event,ip", "--show-task-events"]:
        text = shell.run("perf", "script", "-idata", "--no-inline", fields).stdout
        said = load(shell, text)
        assert f"imported {total} samples" in said and "warning" not in said, fields
        if fields != "-Fip,sym":
            stacks = folded(shell, *(["event:cpu-clock"] if "cpu-clock" in text else []))
            assert {line.split(";")[0] for line in stacks.splitlines()} == {"my w 1"}, fields
    for event, images in truth.items():
        report = shell.report(f"event:{event}")
        assert report.total == sum(images.values())
        ours = Counter()
        for row in report.rows:
            ours[row.image] += row.samples
        # The table's parser takes an image's first word.
        theirs = Counter({image.split()[0]: count for image, count in images.items()})
        # Where perf had no copy of the stack, it prints no frame, and so no image.
        bare = len(re.findall(rf"{event}\S*: *\n\n", text)) if chains else 0
        assert ours - theirs == +Counter({"[no": bare})


def test_a_function_is_placed_at_its_first_sampled_line(shell):
    (shell.directory / "lines").write_text("".join(
        f"app 7 1.{line}: 1000 cpu-clock:\n\t4011{line} work+0x{line} (/bin/app)\n"
        f"  work.c:{line}\n\n" for line in (31, 24, 28)))
    shell.run("opimport", "--session-dir=new", "lines")
    assert "work.c:24 " in shell.run("opreport", "--session-dir=new", "-l", "-g").stdout
