"""libopagent, OProfile's own JIT dumps, and OProfile's name for the JVMTI agent."""
import contextlib
import re
from pathlib import Path

import pytest

from harness.paths import BUILD, SOURCE, WORKLOADS, need_program
from harness.stacks import assert_nearly_all, folded, select
from harness.timing import assert_matches_clock, samples_of

INCLUDE = f"-I{SOURCE}/agents/opagent"
TOY_LINES = ["", "toy_first", "", "toy_second", "", "toy_third"]


@pytest.fixture
def stand_in(workloads):
    return workloads.library("opagent/stand_in.c", INCLUDE, "-Wl,-soname,libopagent.so.1",
                             f"-Wl,--version-script={WORKLOADS}/opagent/stand_in.ver",
                             name="libopagent.so.1")


@pytest.fixture
def toy(shell, workloads, stand_in):
    """Linked against the stand-in, and run with our library unless a test says otherwise."""
    source = shell.directory / "program.toy"
    source.write_text("".join(f"source {line}\n" for line in TOY_LINES))
    shell.env.update(TOY_SOURCE=str(source), LD_LIBRARY_PATH=str(shell.commands / ".libs"))
    return workloads.native("opagent/toy_jit.c", INCLUDE, stand_in)


def record_dump(shell, toy, stand_in, mode="reuse", **variables):
    """The program has a /tmp/.oprofile of its own, as in a container."""
    unshare = [need_program("unshare", "util-linux"), "--mount"]
    if shell.run(*unshare, "true", status=None).returncode:
        pytest.skip("cannot create a mount namespace")
    mount_point = Path("/tmp/.oprofile")
    with contextlib.ExitStack() as cleanup:
        if not mount_point.exists():
            mount_point.mkdir()
            cleanup.callback(mount_point.rmdir)
        return shell.run("operf", *unshare, "sh", "-c",
                         f'mount -t tmpfs none {mount_point} && "$0" {mode} && sleep 0.3', toy,
                         env={"LD_LIBRARY_PATH": stand_in.parent, **variables})


def check_lines_and_callers(shell, report):
    listing = shell.run("opannotate", "-s").stdout
    for name in filter(None, TOY_LINES):
        on_line = re.search(rf"^ *(\d+) .*:source {name}\b", listing, re.MULTILINE)
        assert on_line and int(on_line[1]) >= 0.97 * samples_of(report, name) > 0, listing
    stacks = select(folded(shell), lambda stack: "toy_" in stack.frames[-1])
    assert_nearly_all(stacks, lambda stack: "main" in stack.frames and
                      stack.frames[-2] == "call_code")


@pytest.mark.parametrize("ordinary", [False, True])
def test_toy_jit_is_named_through_unload_and_reuse(shell, toy, ordinary):
    run = shell.run("operf", "-g", toy, "reuse", ordinary=ordinary)
    report = shell.report()
    assert_matches_clock(report, run.stdout)
    assert "reused" not in report.warnings + report.header
    check_lines_and_callers(shell, report)


@pytest.mark.parametrize("situation", ["fork", "threads"])
def test_forks_and_threads(shell, toy, situation):
    run = shell.run("operf", toy, situation)
    report = shell.report()
    assert_matches_clock(report, run.stdout)
    assert not report.find("toy_replaced")


def test_errors(shell, toy):
    assert shell.run(toy, "errors", env={"JPROF_DIR": shell.directory}).stderr == ""
    run = shell.run(toy, "errors", env={"JPROF_DIR": shell.directory / "missing"}, status=1)
    assert "libopagent: cannot create a log in" in run.stderr
    assert "op_open_agent: No such file or directory" in run.stderr


def test_interface_is_oprofiles(shell, stand_in):
    def exported(library):
        text = shell.run("nm", "-D", "--defined-only", library).stdout
        return sorted(line.split()[-1] for line in text.splitlines())

    ours = BUILD / ".libs" / "libopagent.so.1"
    assert exported(ours) == exported(stand_in)
    assert "op_open_agent@@OPAGENT_1.0" in exported(ours)
    dynamic = shell.run("readelf", "-d", ours).stdout
    assert "soname: [libopagent.so.1]" in dynamic
    assert all(re.match(r"libc\.|libpthread\.|ld-", name)
               for name in re.findall(r"Shared library: \[(.*)\]", dynamic))


@pytest.mark.root
def test_oprofiles_dump_is_read(shell, toy, stand_in):
    run = record_dump(shell, toy, stand_in)
    report = shell.report()
    assert_matches_clock(report, run.stdout, points=15)
    assert report.percent("anon") < 0.3
    check_lines_and_callers(shell, report)


@pytest.mark.root
def test_reuse_at_an_unknown_time_gets_a_warning(shell, toy, stand_in):
    run = record_dump(shell, toy, stand_in, "replace")
    report = shell.report()
    assert_matches_clock(report, run.stdout)
    assert "does not say exactly when" in report.warnings + report.header


@pytest.mark.root
@pytest.mark.parametrize("variable", ["STAND_IN_OWNER", "STAND_IN_AGE"])
def test_dump_of_another_user_or_an_earlier_process_is_ignored(shell, toy, stand_in, variable):
    record_dump(shell, toy, stand_in, **{variable: 12345})
    report = shell.report()
    assert not report.find("toy_(first|second|third)")
    assert report.percent("anon") > 80
    warned = "belongs to user 12345" in report.warnings + report.header
    assert warned == (variable == "STAND_IN_OWNER")


def test_jvm_with_oprofiles_agent_name_and_a_second_agent(shell, workloads, any_jdk):
    libraries = shell.commands / ".libs"
    include = Path(any_jdk.java).resolve().parents[1] / "include"
    second = workloads.library("opagent/second_agent.c", INCLUDE, f"-I{include}",
                               f"-I{include}/linux", "-Wno-unused-parameter",
                               libraries / "libopagent.so.1")
    run = shell.run("operf", any_jdk.java, "-agentlib:jvmti_oprofile=version,debug",
                    f"-agentpath:{second}", "-cp", workloads.java("hot/HotLine.java"),
                    "hot.HotLine", env={"LD_LIBRARY_PATH": libraries})
    assert "libjprof: version" in run.stderr and "ignoring" not in run.stderr
    report = shell.report()
    assert report.percent("HotLine") > 30
    assert report.percent("second_opinion") < 1
