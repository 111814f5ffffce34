"""opsession list, dump, check and rm."""
import json
import struct

import pytest

from harness.shell import wait_until


def dump(shell, *words):
    result = shell.run("opsession", "dump", "--format=json", *words)
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def recorded(shell, workloads):
    """The directory of a recording's only slice."""
    shell.run("operf", workloads.native("slowed.c"))
    return next(shell.directory.glob("oprofile_data/samples/current/*"))


def test_list_and_dump_agree_with_the_files(shell, recorded):
    [row] = json.loads(shell.run("opsession", "list", "--format=json").stdout)["rows"]
    assert row["session"] == "current" and "slowed" in row["command"]
    assert row["bytes"] == sum(path.stat().st_size for path in recorded.iterdir())
    records = dump(shell, "current")
    assert sum(sum(record.get("observations", ())) for record in records) == row["samples"]
    assert not [r for r in records if r["record"] in ("unknown", "malformed") or "rest" in r]
    assert 'name="first"' in shell.run("opsession", "dump", recorded / "names.opn").stdout


def test_dump_of_other_runtimes_files(shell):
    (shell.directory / "map").write_bytes(b"\xef\xbb\xbf1000 20 a b\r\n\n2000 10 last")
    assert [(r["address"], r["size"], r["name"]) for r in dump(shell, "map")] == [
        ("0x1000", 32, "a b"), ("0x2000", 16, "last")]
    for order in "<>":
        (shell.directory / "jit").write_bytes(
            struct.pack(order + "6I2Q", 0x4a695444, 1, 40, 62, 0, 7, 1, 0)
            + struct.pack(order + "IIQII4Q", 0, 59, 5, 7, 7, 16, 16, 1, 1) + b"f\0\xc3"
            + struct.pack(order + "II", 99, 10) + b"\1\2")
        _, load, unknown = dump(shell, "jit")
        assert (load["address"], load["name"], load["bytes"]) == ("0x10", "f", "c3")
        assert (unknown["type"], unknown["bytes"]) == (99, "0102")


def test_dump_of_a_jprof_log(shell, any_jdk):
    shell.run(any_jdk.java, f"-agentpath:{shell.agent}=dir={shell.directory}", "-version")
    records = dump(shell, next(shell.directory.glob("*.jprof")))
    assert (records[0]["record"], records[-1]["record"]) == ("log_open", "log_close")
    assert not [r for r in records if r["record"] in ("unknown", "malformed") or "rest" in r]


def test_check_names_each_damaged_file(shell, recorded):
    shell.run("opsession", "check")
    for path in recorded.glob("*.op?"):
        whole = path.read_bytes()
        flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:]
                   for at in (0, 20, len(whole) - 1)]
        for damaged in *flipped, whole[:-1]:
            path.write_bytes(damaged)
            assert path.name in shell.run("opsession", "check", status=1).stdout
        path.write_bytes(whole)
    max(recorded.glob("*.ops"), key=lambda path: path.stat().st_size).unlink()
    assert "samples that were stored" in shell.run("opsession", "check", status=1).stdout


def test_check_misses_no_code_file(shell, workloads, any_jdk):
    shell.run("operf", any_jdk.java, "-Xcomp", "-XX:TieredStopAtLevel=1", "-version")
    shell.run("opsession", "check")
    assert not [r for r in dump(shell) if r["record"] in ("unknown", "malformed") or "rest" in r]
    shell.run("opsession", "merge", "-o", "sum", "current")
    shell.run("opsession", "check", "sum")
    shell.run("opsession", "rm", "sum")
    code = next(shell.directory.glob("oprofile_data/samples/current/*/*.opc"))
    code.unlink()
    assert code.name in shell.run("opsession", "check", status=1).stdout


def test_rm_removes_only_what_is_ours(shell, recorded):
    files = sorted(recorded.iterdir())
    for stranger in recorded / "notes.ops", recorded.parent / "{root}":
        stranger.touch()
        assert stranger.name in shell.run("opsession", "rm", "current", status=1).stderr
        stranger.unlink()
        assert sorted(recorded.iterdir()) == files
    shell.run("opsession", "rm", "current")
    assert not recorded.parent.exists()


def test_rm_spares_a_running_recording(shell):
    recorder = shell.start("operf", "sh", "-c", "echo started; cat")
    recorder.wait_for("started\n")
    wait_until((shell.directory / "oprofile_data/samples/current").exists, "the session")
    assert "is recording" in shell.run("opsession", "rm", "current", status=1).stderr
    recorder.wait()
    shell.run("opsession", "check")
