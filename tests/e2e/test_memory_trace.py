"""Recording with --memory, on a program whose use of memory is known."""
import json
import os
from pathlib import Path

import pytest

MIB = 1 << 20
SIZE = 256
FIRST_PID_NAMESPACE = "pid:[4026531836]"
USERS = pytest.mark.parametrize("ordinary", [False, True], ids=["self", "ordinary"])


def peaks(shell, *words):
    """The peak of each series, by its owner's name, its measure and its qualifier."""
    report = json.loads(shell.run("opreport", "--memory", "-d", "--format=json", *words).stdout)
    return {(row["name"], row["measure"], row["qualifier"] or ""): row["peak"]
            for row in report["rows"]}


def check_known_sizes(found):
    for measure in "resident", "peak", "anonymous", "proportional":
        assert found["touch_memory", measure, ""] == pytest.approx(SIZE * MIB, rel=0.03), measure
    assert found["touch_memory", "region", "other-anonymous"] == pytest.approx(SIZE * MIB, rel=0.03)
    assert found["touch_memory", "region", "stacks"] == pytest.approx(2 * MIB, rel=0.1)
    assert found["diver", "stack-reserved", ""] == pytest.approx(4 * MIB, rel=0.03)
    assert found["diver", "stack-resident", ""] == pytest.approx(2 * MIB, rel=0.1)
    assert found["diver", "stack-deepest", ""] == pytest.approx(2 * MIB, rel=0.1)
    assert found["toucher", "first-touched", ""] == pytest.approx(SIZE * MIB, rel=0.1)


@pytest.fixture
def program(workloads):
    return workloads.native("touch_memory.c")


@USERS
def test_known_sizes(shell, program, ordinary):
    shell.run("operf", "--memory=50", program, SIZE, 1200, ordinary=ordinary)
    check_known_sizes(peaks(shell))


def test_known_sizes_with_the_daemon(shell, daemon, program):
    daemon.control("--start", "--memory=50", f"--image={program}")
    shell.run(program, SIZE, 1200)
    daemon.control("--dump")
    found = peaks(shell, f"--session-dir={daemon.directory}")
    check_known_sizes(found)
    assert not any(name == "oprofiled" for name, _, _ in found)


def test_huge_pages_count_in_full(shell, program):
    shell.run("operf", "--memory=50", program, SIZE, 1000, "huge")
    assert peaks(shell)["toucher", "first-touched", ""] == pytest.approx(SIZE * MIB, rel=0.15)


@USERS
def test_the_peak_of_a_command_that_is_never_read(shell, program, ordinary):
    shell.run("operf", "--memory=60000", program, SIZE, 0, ordinary=ordinary)
    assert "touch_memory" in shell.run("opreport", "--memory").stdout.split("measure")[-1]
    assert peaks(shell)["touch_memory", "peak", ""] == pytest.approx(SIZE * MIB, rel=0.03)


def test_a_childs_peak_is_not_given_to_its_parent(shell, program):
    shell.run("operf", "--memory=60000", "sh", "-c", f"{program} {SIZE} 0; true", ordinary=True)
    assert peaks(shell).get(("sh", "peak", ""), 0) < 20 * MIB


def test_a_bare_option_takes_no_word_and_leaves_the_commands_alone(shell):
    assert shell.run("operf", "--memory", "echo", "--memory").stdout == "--memory\n"
    with open("/proc/meminfo") as meminfo:
        total = int(meminfo.readline().split()[1]) * 1024
    assert [peak for key, peak in peaks(shell).items() if key[1] == "total"] == [total]


def test_a_short_period_is_refused(shell):
    assert "50 ms" in shell.run("operf", "--memory=49", "true", status=1).stderr


def test_the_daemons_setting(daemon):
    settings = daemon.directory / "daemonrc"
    daemon.control("--memory")
    assert "50 ms" in daemon.control("--memory=49", status=1).stderr
    assert "MEMORY=1000\n" in settings.read_text()
    daemon.control("--no-memory")
    assert "MEMORY" not in settings.read_text()


@pytest.mark.root
def test_the_peak_of_a_short_lived_child(shell, program):
    if os.readlink("/proc/self/ns/pid") != FIRST_PID_NAMESPACE:
        pytest.skip("the kernel tells of exits only outside a container")
    shell.run("operf", "--memory=60000", "sh", "-c", f"{program} {SIZE} 0; true")
    assert peaks(shell)["touch_memory", "peak", ""] == pytest.approx(SIZE * MIB, rel=0.03)


def test_many_processes_bring_a_notice_and_no_zeros(shell):
    script = "for i in $(seq 400); do sleep 0.7 & done; wait"
    assert "read less often" in shell.run("operf", "--memory=50", "sh", "-c", script).stderr
    report = json.loads(shell.run("opreport", "--memory", "--format=json").stdout)
    ends = [row["end"] for row in report["rows"]
            if (row["name"], row["measure"]) == ("sleep", "resident")]
    assert len(ends) > 100 and min(ends) > 0


def test_a_process_that_is_running_already(shell, program):
    running = shell.start(program, SIZE, 2000)
    shell.run("operf", "--memory=50", "-p", running.pid)
    found = peaks(shell)
    assert found["touch_memory", "resident", ""] == pytest.approx(SIZE * MIB, rel=0.03)
    assert {name for name, measure, _ in found if measure == "resident"} == {"touch_memory"}


@pytest.mark.root
def test_a_reading_that_hangs_does_not_hold_up_the_end(shell):
    """Opening a pipe that nobody writes to blocks, as a read behind a process's lock does."""
    os.mkfifo(shell.directory / "pipe")
    script = "sleep 1.5; mount --bind pipe /proc/meminfo; sleep 0.2"
    result = shell.run("unshare", "--mount", "operf", "--memory=50", "sh", "-c", script)
    assert "the memory trace ends early" in result.stderr
    assert peaks(shell)["sh", "resident", ""] > 0
    shell.run("opsession", "check", "current")


def test_what_may_not_be_read_is_a_gap(shell, workloads):
    shell.run("operf", "--memory=50", workloads.native("turn_private.c"), ordinary=True)
    report = json.loads(shell.run("opreport", "--memory", "-d", "--format=json").stdout)
    rows = {row["measure"]: row for row in report["rows"] if row["name"] == "turn_private"}
    assert rows["resident"]["peak"] == pytest.approx(64 * MIB, rel=0.05)
    assert rows["proportional"]["end"] == pytest.approx(32 * MIB, rel=0.05)
    assert rows["proportional"]["covered_ns"] < rows["resident"]["covered_ns"] - 0.3e9


@pytest.mark.root
@pytest.mark.parametrize("usage, limit", [("memory.current", "memory.max"),
                                          ("memory.usage_in_bytes", "memory.limit_in_bytes")])
def test_a_cgroups_usage_and_the_limit_above_it(shell, usage, limit):
    """The files are stand-ins, in a mount namespace of the test's own."""
    groups = {kinds: path for _, kinds, path in
              (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())}
    mount = "/sys/fs/cgroup/memory" if "memory" in groups else "/sys/fs/cgroup"
    own = mount + groups.get("memory", groups.get(""))
    shell.run("unshare", "--mount", "sh", "-ec",
              f"mount -t tmpfs none {mount}; mkdir -p {own}; echo {5 * MIB} > {own}/{usage}; "
              f"echo {90 * MIB} > {own}/{limit}; echo {70 * MIB} > {mount}/{limit}; "
              "exec operf --memory=50 sleep 0.4")
    found = peaks(shell)
    assert found["sleep", "cgroup-usage", ""] == 5 * MIB
    assert found["sleep", "cgroup-limit", ""] == 70 * MIB
