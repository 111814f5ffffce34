"""What a release offered stays, and what format version 1 wrote stays readable."""
import json

import pytest

from formats.kinds import DIRECTORY, KINDS, read_back, unpack
from harness.interface import built_interface, frozen_interface


def test_the_public_interface_is_the_listed_one(shell, helps):
    built, frozen = built_interface(shell, helps), frozen_interface()
    gone, new = ("\n".join(sorted(lines)) for lines in (frozen - built, built - frozen))
    assert not gone, ("this breaks the compatibility promise in doc/testing.md; put these back, "
                      f"if only as aliases:\n{gone}")
    assert not new, ("these will be kept for good; if that is meant, extend tests/interface.txt "
                     f"with 'make freeze':\n{new}")


def test_the_agent_takes_its_listed_options(shell, any_jdk):
    values = {"dir": "=.", "code": "=no"}
    names = [line.split()[1] for line in frozen_interface() if line.startswith("agent-option ")]
    options = ",".join(name + values.get(name, "") for name in [*names, "unlisted"])
    error = shell.run(any_jdk.java, f"-agentpath:{shell.agent}={options}", "-version").stderr
    assert "dir" in names
    assert error.count("ignoring '") == 1 and "ignoring 'unlisted'" in error


def test_no_stored_kind_is_left_unread():
    assert {path.name for path in DIRECTORY.iterdir()} == {
        name + suffix for name in KINDS for suffix in (".tar.gz", ".txt")}


@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.root] if name == "daemonrc" else []) for name in KINDS])
def test_version_1_opens_whole_and_reads_the_same(shell, scratch, name):
    unpack(shell, name)
    inputs = list(scratch.glob("oprofile_data/*.jprof"))
    if (scratch / "oprofile_data/samples/current").exists():
        inputs = ["oprofile_data"]
        shell.run("opsession", "check", *inputs)
    if name != "daemonrc":
        dump = shell.run("opsession", "dump", "--format=json", *inputs)
        records = {json.loads(line)["record"] for line in dump.stdout.splitlines()}
        assert not dump.stderr
        assert records and "unknown" not in records
    assert read_back(shell, name) == (DIRECTORY / f"{name}.txt").read_text()
