"""ophelp and op-check-perfevents describe this machine truly, and other CPUs as their makers do."""
import errno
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


def findings(shell, *before, **options):
    """Maps each subject to its remedy, which is empty if it works."""
    text = shell.run(*before, "op-check-perfevents", "-v", status=None, **options).stdout
    return dict(re.findall(r"^(.*): (?:yes|no\n\t(.*))$", text, re.M))


@pytest.mark.parametrize("ordinary", [False, True])
def test_check_foretells_what_can_be_counted(shell, ordinary):
    found = findings(shell, ordinary=ordinary)
    for subject, words in {"Hardware counters": "-e instructions true",
                           "Profiling your own programs": "true",
                           "Profiling their time in the kernel": "-e cs true",
                           "Profiling the whole system": "-s -i 100:1"}.items():
        run = shell.run("ocount", *words.split(), ordinary=ordinary, status=None)
        assert bool(run.returncode) == bool(found[subject]), run
    first = shell.run("head", "-1", "/proc/kallsyms", ordinary=ordinary).stdout
    assert int(first.split()[0], 16) == 0 or not found["Names of kernel functions"]
    quiet = shell.run("op-check-perfevents", ordinary=ordinary, status=None)
    assert not quiet.stdout and bool(quiet.returncode) == bool(found["Hardware counters"])


def test_check_names_low_limits(shell):
    found = findings(shell, "prlimit", "--memlock=0", "--nofile=64", ordinary=True)
    assert "perf_event_mlock_kb=" in found["Locked memory for full-size rings"]
    assert "is 64" in found["Descriptors for many threads"]


def test_seccomp_is_named(shell, workloads):
    confined = workloads.native("without_perf.c")
    shell.run(confined, "op-check-perfevents", status=errno.EPERM)
    assert "allow perf_event_open" in findings(shell, confined)["System call allowed by seccomp"]
    assert "seccomp" in shell.run(confined, "ophelp").stderr
    assert "seccomp" in shell.run(confined, "ocount", "true", status=1).stderr


@pytest.mark.parametrize("word", ["--nonsense", "word"])
def test_check_has_its_own_status_for_a_bad_argument(shell, word):
    shell.run("op-check-perfevents", word, status=255)


@pytest.mark.root
@pytest.mark.parametrize("scope, remedy", [(0, "^$"), (1, "did not start"), (3, "reboot")])
def test_check_explains_yama(shell, scope, remedy):
    if shell.run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    script = ("cd /proc/sys; mount -t tmpfs none kernel; mkdir kernel/yama; "
              f"echo {scope} >kernel/yama/ptrace_scope; "
              'exec setpriv --bounding-set=-sys_ptrace "$@"')
    found = findings(shell, "unshare", "--mount", "sh", "-ec", script, "sh")
    assert re.search(remedy, found["Reading a JVM's memory (Yama)"])
