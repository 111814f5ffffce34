"""Input past a limit of doc/limits.md is refused quickly, in little memory, by the limit's name."""
import ctypes
import gzip
import os
import re
import struct
import sys
import zipfile
from pathlib import Path

import pytest

from harness import oprofile
from harness.jprof_log import METHOD

GIB = 1 << 30
CPU_SECONDS = 10  # unlike the time that passes, this holds on a busy machine
CODE, LOG = 4, 5
# Maps a file as a JIT does to announce it, and then runs for a while.
ANNOUNCER = """
import mmap, os, sys, time
code = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)
name = sys.argv[2].format(os.getpid())
print(name)
os.rename(sys.argv[1], name)
os.utime(name)
if not name.endswith(".map"):
    with open(name, "rb") as file:
        page = mmap.mmap(file.fileno(), 16, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)
while time.process_time() < 0.2:
    pass
"""
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


@pytest.fixture
def capped(shell):
    """Runs a command under the caps, and gives what it said."""
    if b"__asan_init" in (shell.commands / "opreport").read_bytes():
        pytest.skip("AddressSanitizer cannot run under a cap on address space")

    def run(*words, status=1, megabytes=512):
        return shell.run("prlimit", f"--as={megabytes << 20}", f"--cpu={CPU_SECONDS}", *words,
                         status=status).stderr
    return run


def sparse(path, size, start=b""):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(size)
    return path


def checksum(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype = ctypes.c_uint64
    return struct.pack("<Q", function(data, ctypes.c_size_t(len(data))))[:4]


def signed(header):
    return header + checksum(header)


def file_header(kind):
    return signed(b"\x89OPSCOPE" + struct.pack("<HH", kind, 1))


def chunk(payload, expanded=0):
    return signed(b"\xf7OPc" + struct.pack("<II", len(payload), expanded) + checksum(payload))\
        + payload


def zstd_bomb(size):
    """A chunk of zeros, in run-length blocks of 128 KiB (RFC 8878)."""
    def block(last):
        return struct.pack("<I", 128 << 13 | 2 | last)[:3] + b"\0"

    return chunk(b"\x28\xb5\x2f\xfd\0\x38" + block(0) * ((size >> 17) - 1) + block(1), size)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, contents):
    return varint(number << 3 | 2) + varint(len(contents)) + contents


PPROF = field(1, b"\x08\x01\x10\x01") + field(6, b"") + field(6, b"count")
PERF_SAMPLE = b"app 7 1.000000: 1000 cpu-clock:\n"
IMPORTS = {
    "folded-depth": (lambda: b"f;" * 20000 + b"g 1\n", "limit of 16384 frames"),
    "folded-paths": (lambda: b"".join(b"%d" % root + b";f" * 16000 + b" 1\n"
                                      for root in range(1100)), "limit of 16777216 call paths"),
    "perf-depth": (lambda: PERF_SAMPLE + b"\t1000 f (/app)\n" * 20000, "limit of 16384 frames"),
    "pprof-entry": (lambda: PPROF + field(6, b"x" * (2 << 20)), "limit of 1048576 bytes"),
    "pprof-tables": (lambda: PPROF + field(6, b"") * (5 << 20), "limit of 4194304 strings"),
    "pprof-bomb": (lambda: gzip.compress(PPROF) + gzip.compress(field(6, b"") * (1 << 20)) * 4096,
                   "limit of 500 times"),
}


@pytest.mark.parametrize("case", IMPORTS)
def test_imports(capped, scratch, case):
    make, limit = IMPORTS[case]
    (scratch / "input").write_bytes(make())
    assert limit in capped("opimport", "input")
    assert not (scratch / "oprofile_data").exists()


def test_huge_file_to_import(capped, scratch):
    assert "limit of 1.0 GiB" in capped("opimport", sparse(scratch / "input", 64 * GIB))


def test_oprofile_sample_file(capped, scratch):
    folder = scratch / "old/samples/current/{root}/app/{dep}/{root}/app"
    oprofile.sample_file(folder / "CYCLES.1000.0.all.all.all", [(16, 5)])
    os.truncate(oprofile.sample_file(folder / "CYCLES.1000.0.all.all.1", []), 64 * GIB)
    assert "limit of 1.0 GiB" in capped("opimport", "old", status=0)


def test_settings(capped, scratch):
    (scratch / "daemon").mkdir()
    sparse(scratch / "daemon" / "daemonrc", 64 * GIB)
    assert "limit of 32.0 KiB" in capped("opcontrol", "--session-dir=daemon", "--status")


def test_specifications(capped):
    assert "longer than 512 bytes" in capped("operf", "-e", "x" * 100000, "true")
    assert "the limit is 24" in capped("operf", "-e", ",".join(["cpu-clock"] * 10000), "true")
    assert str(2 ** 64 - 1) in capped("opreport", "tgid:" + "9" * 100000)


@pytest.mark.parametrize("bomb", [zstd_bomb(32 << 20), zstd_bomb(2 * GIB)], ids=["many", "large"])
def test_zstd_bombs_in_a_session(shell, capped, scratch, bomb):
    (scratch / "input").write_text("main;work 5\n")
    shell.run("opimport", "input")
    [names] = scratch.glob("oprofile_data/samples/current/*/names.opn")
    names.write_bytes(names.read_bytes() + bomb * 100)
    (names.parent / "1-1-0.opc").write_bytes(file_header(CODE) + bomb * 100)
    for command in ["opreport", "-l"], ["opjitconv"], ["opsession", "dump"]:
        assert "limit of 32 MiB, or of 1000 times" in capped(*command, status=0)
    assert shell.report().samples("work") == 5


def test_what_packs_too_well_is_still_readable(shell, scratch):
    name = "f" * (4 << 20)
    (scratch / "input").write_text(f"{name} 5\n")
    shell.run("opimport", "input")
    assert shell.run("opexport", "--format=folded").stdout == f"{name} 5\n"


@pytest.mark.parametrize("flags", [(), ("-Wl,--no-eh-frame-hdr",),
                                   ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")],
                         ids=["indexed", "whole", "debug_frame"])
def test_register_in_an_unwind_table(shell, workloads, flags):
    """A cap would hide this: libdw goes on without the memory."""
    program = workloads.native("huge_register.c", *flags)
    assert int(shell.run(sys.executable, "-c", PEAK, "operf", program).stdout) < GIB
    assert shell.report().samples(r"\bspin\b") > 100


def test_jitdump_record(capped, scratch):
    header = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0)
    dump = sparse(scratch / "jit-1.dump", 64 * GIB, header + struct.pack("<II", 0, 2 ** 32 - 1))
    assert "limit of 64 MiB" in capped("opsession", "dump", dump, status=0)


def countless_methods(path):
    ids = [bytes([low | 128, high | 128]) for high in range(128) for low in range(128)]
    with open(path, "wb") as file:
        file.write(file_header(LOG))
        for top in range(128, 128 + 260):
            start, end = bytes([METHOD, 8]), varint(top) + bytes(4)
            file.write(chunk(start + (end + start).join(ids) + end))


LOGS = {
    "log-size": ("{}-1-a.jprof", lambda path: sparse(path, 64 * GIB, file_header(LOG)),
                 "larger than the 1.0 GiB"),
    "log-bomb": ("{}-1-a.jprof",
                 lambda path: path.write_bytes(file_header(LOG) + zstd_bomb(32 << 20) * 2000),
                 "or of 1000 times"),
    "log-methods": ("{}-1-a.jprof", countless_methods, "limit of 4194304 methods"),
    "map-line": ("/tmp/perf-{}.map", lambda path: path.write_bytes(b"1" * (8 << 20) + b"\n"),
                 "within 64 KiB"),
    "map-size": ("/tmp/perf-{}.map", lambda path: sparse(path, 64 * GIB), "more than 8 GiB"),
}


@pytest.mark.parametrize("case", LOGS)
def test_jit_logs(shell, capped, scratch, case):
    name, make, limit = LOGS[case]
    make(scratch / "input")
    if scratch.stat().st_dev != os.stat("/tmp").st_dev and name.startswith("/tmp"):
        pytest.skip("the scratch directory is on another file system than /tmp")
    if os.statvfs(scratch).f_flag & os.ST_NOEXEC:
        pytest.skip("the scratch directory is mounted noexec")
    try:
        assert limit in capped("operf", "sh", "-c", '"$@" >announced', "sh", sys.executable, "-c",
                               ANNOUNCER, "input", name, status=0, megabytes=1024)
    finally:
        Path(scratch, (scratch / "announced").read_text().strip()).unlink()
    assert shell.report().total > 50


def test_source_archive(shell, capped, scratch):
    (scratch / "input").write_bytes(PERF_SAMPLE + b"\t1000 work (/app)\n  Work.java:3\n\n")
    shell.run("opimport", "input")
    with zipfile.ZipFile(scratch / "sources.jar", "w", zipfile.ZIP_DEFLATED,
                         compresslevel=1) as archive, archive.open("Work.java", "w") as member:
        for _ in range(257):
            member.write(bytes(1 << 20))
    said = capped("opannotate", "-s", "-d", "sources.jar", status=0, megabytes=256)
    assert re.search("Work.java in .*sources.jar.*limit of 256 MiB", said), said
