"""ophelp describes this machine truly, and other CPUs as their makers do."""
import platform
import re
from xml.etree import ElementTree

import pytest

from harness.paths import need_program

x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="libpfm4 lacks x86 tables here")


def names(listing):
    return re.findall(r"^(\S+): \(counter: all\)$", listing, re.M)


@pytest.mark.parametrize("ordinary", [False, True])
def test_listed_events_work_from_their_minimum_count(shell, ordinary):
    listing = shell.run("ophelp", ordinary=ordinary).stdout
    assert shell.run("opcontrol", "--list-events", ordinary=ordinary).stdout == listing
    assert {"cpu-clock", "page-faults"} <= set(names(listing))
    generic = [name + ":0:0:1" for name in names(listing) if name.islower()][:24]
    shell.run("ocount", "-e", ",".join(generic), "true", ordinary=ordinary)
    least = int(re.search(r"^cpu-clock:.*\n.*\(min count: (\d+)\)", listing, re.M)[1])
    assert shell.run("ophelp", "-e", f"cpu-clock:{least}", "faults:1").stdout == "0 1\n"
    assert "at least" in shell.run("ophelp", "-e", f"cpu-clock:{least - 1}", status=1).stderr
    shell.run("ophelp", "-ei", "--callgraph=8", "cpu-clock:1")


def test_default_event_is_one_that_operf_takes(shell):
    event = shell.run("ophelp", "-d").stdout.strip()
    assert re.fullmatch(r"[\w-]+:\d+:0:1:1", event)
    assert "instead" not in shell.run("operf", "-e", event, "true").stderr


@pytest.mark.parametrize("cpu", [[], *(pytest.param(["-c", name], marks=x86) for name in
                                       ("i386/skylake", "amd64_fam17h_zen2"))])
def test_xml_holds_what_the_text_does(shell, scratch, cpu):
    (scratch / "events.xml").write_text(shell.run("ophelp", "-X", *cpu).stdout)
    shell.run(need_program("xmllint", "libxml2-utils"), "--noout", "events.xml")
    root = ElementTree.parse(scratch / "events.xml").getroot()
    text = shell.run("ophelp", *cpu).stdout
    assert root.find("header").get("title") == shell.run("ophelp", "-r", *cpu).stdout.strip()
    assert [event.get("event_name") for event in root.iter("event")] == names(text) != []
    assert [(int(mask.get("mask")), mask.get("name")) for mask in root.iter("unit_mask")] == [
        (int(code, 16), name) for code, name in re.findall(r"\t(0x\w+):\s+\(name=(\S+)\)", text)]


@x86
@pytest.mark.parametrize("cpu, words, answer", [
    ("skl", "L2_RQSTS", 0x24), ("skl", "-u L2_RQSTS:5000:MISS", 0x3f),
    ("skl", "-u L2_RQSTS:5000:0x41", 0x41), ("skl", "-E L2_RQSTS:5000:MISS", 0),
    ("hsw", "-E UOPS_ISSUED:100000:STALL_CYCLES", 1 << 24 | 1 << 23),
    ("amd64_fam17h_zen2", "RETIRED_INSTRUCTIONS", 0xc0)])
def test_encodings_of_other_cpus(shell, cpu, words, answer):
    assert int(shell.run("ophelp", *words.split(), env={"LIBPFM_FORCE_PMU": cpu}).stdout) == answer
    assert int(shell.run("ophelp", "-c", cpu, *words.split()).stdout) == answer


@pytest.mark.parametrize("words, message", [
    ("page-fault", "near matches"), ("-c sk", "the types are"), ("-e", "no event"),
    ("-u faults cs", "one at a time"), ("-r -d", "give one of"), ("-X cs", "unexpected")])
def test_bad_input(shell, words, message):
    assert message in shell.run("ophelp", *words.split(), status=1).stderr
