"""opimport, on directories that the tests write in OProfile's format."""
import os
import re
import struct
from pathlib import Path

import pytest

from harness.oprofile import Code, jit_object, sample_file

SOURCE = """int outer(int x) { return x + 1; }
int inner(int x) { return x * 3; }
void _stext(void) {}
int main(void) { return 0; }
"""
LEAF = "EV.1000.0.all.all.all"
JIT = 0x7f0000001000
RANGE = "{anon:anon}/42.0x7f0000000000.0x7f000000ffff"


class Old:
    """An OProfile directory, with a program whose addresses are its file offsets."""

    def __init__(self, shell):
        self.shell = shell
        self.path = shell.directory / "old"
        self.program = shell.directory / "app"
        (shell.directory / "app.c").write_text(SOURCE)
        shell.run("gcc", "-g", "-fPIE", "-pie", "app.c", "-o", "app")
        self.at = self.symbols("app")
        self.app = f"{{root}}{self.program}"
        self.mtime = int(self.program.stat().st_mtime)

    def symbols(self, file):
        return {name: int(address, 16) for address, name in
                re.findall(r"(\w+) T (\w+)", self.shell.run("nm", file).stdout)}

    def below(self, image, session="current"):
        return self.path / "samples" / session / self.app / "{dep}" / image

    def add(self, counts, image=None, leaf=LEAF, session="current", **header):
        header.setdefault("mtime", 0 if image else self.mtime)
        return sample_file(self.below(image or self.app, session) / leaf, counts, **header)

    def convert(self, *words, status=0):
        return self.shell.run("opimport", "--session-dir=new", *words, "old", status=status).stderr

    def report(self, *words):
        return self.shell.run("opreport", "--session-dir=new", *words)

    def rows(self, *words):
        """Each row's words, without its percentages."""
        return [[word for word in line.split() if not re.fullmatch(r"\d+\.\d+", word)]
                for line in self.report("-n", *words).stdout.splitlines() if "---" not in line]

    def counts(self, *words):
        return {row[-1]: int(row[0]) for row in self.rows("-l", *words)}


@pytest.fixture
def old(shell):
    return Old(shell)


def snapshot(directory):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
            for path in [directory, *directory.rglob("*")]}


@pytest.mark.parametrize("version", [0x12, 0x13])
def test_every_session_is_converted_with_its_names(old, version):
    outer, inner = old.at["outer"], old.at["inner"]
    old.add([(outer, 5), (inner + 4, 2**32 - 1), (outer, 2), (inner, 3)], version=version)
    old.add([(inner, 9)], session="saved", version=version)
    before = snapshot(old.path)
    assert "warning" not in old.convert()
    assert snapshot(old.path) == before
    old.program.unlink()
    assert old.counts() == {"inner": 2**32 + 2, "outer": 7}
    assert old.counts("session:saved") == {"inner": 9}
    assert old.report("-l").stdout.startswith(
        "CPU: AMD64 generic, speed 3000 MHz (estimated)\nCounted EV events (event code 0x76) with "
        "a unit mask of 0x00 (No unit mask) count 1000\nsamples ")


@pytest.mark.parametrize("first, second, heading, merge", [
    ("EV.1000.0.7.7.all", "EV.1000.0.7.8.all", "Processes with a thread ID of 8", "tid"),
    ("EV.1000.0.all.all.0", "EV.1000.0.all.all.3", "Samples on CPU 3", "cpu"),
    (LEAF, "EV.1000.65.all.all.all", "unit mask of 0x41", "unitmask")])
def test_separated_samples_become_columns(old, first, second, heading, merge):
    old.add([(old.at["outer"], 5)], leaf=first)
    old.add([(old.at["outer"], 2)], leaf=second)
    old.convert()
    assert heading in old.report("-l").stdout
    assert old.rows("-l") == [["5", "2", "outer"]]
    assert old.counts("-m", merge) == {"outer": 7}


def test_call_pairs_make_the_call_graph(old):
    outer, inner, main = old.at["outer"], old.at["inner"], old.at["main"]
    old.add([(inner + 1, 10)])
    # A call that ends outer returns to the first byte of inner.
    old.add([(inner << 32 | inner + 1, 7), (main + 4 << 32 | inner + 1, 3),
             (main + 5 << 32 | outer + 2, 7)], leaf=f"{{cg}}/{old.app}/{LEAF}")
    old.convert()
    assert old.rows("-c")[:4] == [["3", "main"], ["7", "outer"], ["10", "inner"],
                                  ["10", "inner", "[self]"]]
    assert old.counts() == {"inner": 10}
    assert not old.report("-c").stderr
    assert "only pairs" in old.report("--tree").stderr


def test_generated_code_keeps_its_names_code_and_lines(old, scratch):
    (scratch / "Hot.java").write_text("".join(f"// line {n}\n" for n in range(1, 20)))
    jit_object(old.below("{anon:anon}/42.jo"), JIT, [
        Code("LHot;spin(I)V", b"\x90\x48\xff\xc0\xc3", "Hot.java", [(0, 3), (1, 12), (4, 14)]),
        Code("LHot;spin(I)V~1", b"\x90\xc3"), Code("stub%60#1", b"\x90\xc3")])
    old.add([(0x1001, 20), (0x1004, 6), (0x1005, 4), (0x1007, 2), (0x1009, 1)], RANGE)
    old.add([(old.at["main"] + 4 << 32 | 0x1001, 20)], leaf=f"{{cg}}/{RANGE}/{LEAF}")
    assert "warning" not in old.convert()
    old.below("{anon:anon}/42.jo").unlink()
    anonymous = ["anon", "(tgid:42", "range:0x7f0000000000-0x7f000000ffff)"]
    assert old.rows("-l") == [["30", "42.jo", "void", "Hot.spin(int)"], ["2", "42.jo", "stub"],
                              ["1", *anonymous, *anonymous]]
    assert old.rows("-c")[:2] == [["20", "app", "main"], ["30", "42.jo", "void", "Hot.spin(int)"]]
    source = old.shell.run("opannotate", "--session-dir=new", "-s", "-d", scratch).stdout
    assert re.findall(r"(\d+) +[\d.]+ :// line (\d+)", source) == [("20", "12"), ("6", "14")]
    if os.uname().machine == "x86_64":
        assert re.search(r" 20 +[\d.]+ :.*inc +%rax",
                         old.shell.run("opannotate", "--session-dir=new", "-a").stdout)


def test_a_large_jit_object_is_read(old):
    jit_object(old.below("{anon:anon}/42.jo"), JIT,
               [Code(f"f{n}", b"\x90\xc3", f"{n}.c", [(0, 3), (1, 4)]) for n in range(5000)])
    old.add([(0x1000 + 2 * 4321 + 1, 7)], RANGE)
    assert "warning" not in old.convert()
    assert old.rows("-l", "-g") == [["7", "4321.c:3", "42.jo", "f4321"]]


def test_kernel_and_module_are_named_only_from_a_kernel_that_may_be_theirs(old, scratch):
    (scratch / "root/proc").mkdir(parents=True)
    (scratch / "root/proc/kallsyms").write_text(
        "ffffffff81000000 T _stext\nffffffff81000100 T clear_page\nffffffff81000200 T _etext\n"
        "ffffffffc0000000 t disk_open\t[my_disk]\nffffffffc0000040 t disk_read\t[my_disk]\n"
        "ffffffffc0000080 t disk_close\t[my_disk]\n")
    (scratch / "root/proc/modules").write_text("my_disk 4096 0 - Live 0xffffffffc0000000\n")
    for file in (old.add([(0x110, 8)], "{root}/proc/kallsyms", kernel=True),
                 old.add([(0x44, 4)], "{kern}/my-disk", kernel=True),
                 old.add([(0xffffffff81000110, 2)], "{kern}/no-vmlinux", kernel=True)):
        os.utime(file, (1000, 1000))
    assert "before this kernel started" in old.convert()
    assert old.counts() == {"/proc/kallsyms": 8, "/my-disk": 4, "/no-vmlinux": 2}
    (scratch / "new").rename(scratch / "unnamed")
    assert "warning" not in old.convert("--root=root")
    assert old.counts() == {"clear_page": 8, "disk_read": 4, "/no-vmlinux": 2}


def test_vmlinux_and_module_files_are_keyed_from_their_text(old, scratch):
    old.shell.run("gcc", "-g", "-nostdlib", "-static", "-e", "main", "app.c", "-o", "vmlinux")
    (scratch / "modules").mkdir()
    old.shell.run("gcc", "-g", "-c", "app.c", "-o", "modules/disk.ko")
    at = old.symbols("vmlinux")
    old.add([(at["inner"] - at["outer"], 8)], f"{{root}}{scratch}/vmlinux", kernel=True,
            mtime=int((scratch / "vmlinux").stat().st_mtime))
    old.add([(old.symbols("modules/disk.ko")["main"], 4)], "{kern}/disk", kernel=True)
    assert "warning" not in old.convert("-p", "modules")
    assert old.counts() == {"inner": 8, "main": 4}


def test_a_changed_binary_gives_no_names(old):
    old.add([(old.at["outer"], 5)], mtime=old.mtime - 1)
    assert re.search(f"no names for {old.program}: it has changed.*@{old.mtime - 1}", old.convert())
    assert old.counts() == {str(old.program): 5}
    assert "<outer>" not in old.shell.run("opannotate", "--session-dir=new", "-a",
                                          status=None).stdout


def test_damaged_files_are_named_and_skipped(old):
    good = old.add([(old.at["outer"], 5)])
    whole = good.read_bytes()
    damage = [b"", whole[:50], whole[:-1], b"ELF!" + whole[4:], whole[:4] + b"\x11" + whole[5:],
              whole[:76] + struct.pack("<I", 129) + whole[80:],
              whole[:72] + struct.pack("<I", 2**31) + whole[76:]]
    bad = [good.with_name(f"BAD{n}.1000.0.all.all.all") for n in range(len(damage) + 1)]
    for path, contents in zip(bad, damage):
        path.write_bytes(contents)
    os.mkfifo(bad[-1])
    bad.append(old.add([(1, 1)], leaf="misnamed"))
    old.add([(0x1001, 3)], RANGE)
    bad.append(jit_object(old.below("{anon:anon}/42.jo"), JIT, [Code("f", b"\x90\xc3")]))
    os.truncate(bad[-1], 100)
    warnings = [line for line in old.convert().splitlines() if "skipped" in line]
    assert [sum(str(path.relative_to(old.path)) in line for line in warnings)
            for path in bad] == [1] * len(bad)
    assert old.counts() == {"outer": 5, "range:0x7f0000000000-0x7f000000ffff)": 3}


def test_losses_reach_the_reports(old):
    old.add([(old.at["outer"], 50)])
    stats = old.path / "samples/current/stats"
    (stats / "throttled").mkdir(parents=True)
    (stats / "throttled/EV").touch()
    (stats / "lost_no_mapping").write_text("7")
    (stats / "lost_kernel").write_text("2\n")
    (stats / "total_samples").write_text("59\n")
    old.convert()
    warnings = old.report().stderr
    assert "lost 9 samples" in warnings and "lost_kernel 2, lost_no_mapping 7" in warnings
    assert "throttled EV" in warnings


def test_nothing_is_overwritten(old, scratch):
    old.add([(old.at["outer"], 5)])
    (scratch / "new").mkdir()
    (scratch / "new/notes").write_text("mine")
    notices = old.convert("-a", "abi", "-f")
    assert "--abi" in notices and "--force" in notices
    (scratch / "link").symlink_to("old")
    before = snapshot(scratch)
    assert "already exists" in old.convert("-f", status=1)
    for inside in "old", "old/new", "link/samples/x/y":
        assert "never changed" in old.shell.run("opimport", f"--session-dir={inside}", "old",
                                                status=1).stderr
    old.shell.run("opimport", "--session-dir=missing/../old/new", "old", status=1)
    assert snapshot(scratch) == before
    assert (scratch / "new/notes").read_text() == "mine"


def test_a_failed_import_leaves_nothing(old, scratch):
    old.add([(old.at["outer"], 5)], session="a")
    old.add([(key * 7919, key * key % 65521) for key in range(20000)], RANGE, session="b")
    before = set(scratch.iterdir())
    full = old.shell.run("sh", "-c", "trap '' XFSZ; ulimit -f 8; opimport --session-dir=new old",
                         status=1)
    assert "File too large" in full.stderr
    for file in list(old.path.rglob(LEAF)):
        file.write_text("damaged")
    assert "no OProfile samples" in old.convert(status=1)
    assert set(scratch.iterdir()) == before


@pytest.mark.parametrize("command", [["opreport"], ["opannotate", "-s"]])
def test_a_report_on_an_old_directory_says_how_to_import_it(old, command):
    old.add([(old.at["outer"], 5)])
    advice = old.shell.run(*command, "--session-dir=old", status=1).stderr
    old.shell.run("sh", "-c", re.search(r'"(opimport .*)"', advice)[1])
    assert Path(old.shell.directory, "NEW/samples/current").is_dir()


def contents(directory):
    return sorted(path.read_bytes() for path in directory.rglob(LEAF))


def test_operf_never_deletes_oprofiles_sessions(old):
    old.add([(old.at["outer"], 5)])
    old.add([(old.at["inner"], 7)], session="previous")
    before = contents(old.path)
    notices = [re.findall(r"kept as \S+/(\S+);", old.shell.run("operf", "-d", "old", "true").stderr)
               for _ in range(3)]
    assert notices == [["oprofile-1"], ["oprofile-2"], []]
    assert contents(old.path) == before
    old.convert()
    assert old.counts("session:oprofile-1") == {"inner": 7}
    assert old.counts("session:oprofile-2") == {"outer": 5}


@pytest.mark.parametrize("running", [False, pytest.param(True, marks=pytest.mark.root)])
def test_reset_never_deletes_oprofiles_session(old, daemon, running):
    old.path = daemon.directory
    old.add([(old.at["outer"], 5)])
    before = contents(old.path)
    if running:
        daemon.control("--start-daemon")
    assert "kept as" in daemon.control("--reset").stderr
    assert "kept as" not in daemon.control("--reset").stderr
    assert contents(old.path / "samples/oprofile-1") == before == contents(old.path)


def test_report_of_a_session_that_both_recorded_into(old, workloads):
    old.add([(old.at["outer"], 5)])
    old.shell.run("operf", "-d", "old", "--append", workloads.native("hot_line.c"))
    assert "also holds OProfile's" in old.shell.run("opreport", "--session-dir=old").stderr
    old.convert()
    assert old.counts() == {"outer": 5}


def test_module_is_shown_by_its_file_once_that_is_found(old):
    old.shell.run("gcc", "-c", "app.c", "-o", "toy.ko")
    old.add([(old.symbols("toy.ko")["inner"], 4)], "{kern}/toy", kernel=True)
    old.add([(old.at["outer"], 1)])
    old.convert()
    assert ["4", "toy", "/toy"] in old.rows("-l")
    for words in (), ("lib-image:/toy",), ("lib-image:*/toy.ko",):
        assert ["4", "toy.ko", "inner"] in old.rows("-l", "-p", ".", *words)
    assert old.counts("-p", ".", "image-exclude:/toy") == {"outer": 1}
