"""Real Node, CPython and .NET programs under plain operf."""
import re
from pathlib import Path

import pytest

from harness.paths import WORKLOADS
from harness.runtimes import build_dotnet, find_new_node, find_node, find_python, node_version
from harness.shell import Shell
from harness.stacks import describe, folded, select, share
from harness.timing import assert_matches_clock

OURS = "--perf-basic-prof-only-functions --interpreted-frames-native-stack"
both_users = pytest.mark.parametrize("ordinary", [False, True], ids=["self", "ordinary"])


@pytest.fixture(autouse=True)
def no_settings_of_the_tester(shell):
    for name in list(shell.env):
        if re.match("NODE_OPTIONS|PYTHON_?PERF|(DOTNET|COMPlus)_PerfMap", name):
            del shell.env[name]


def script(shell, name):
    """A copy that any user can read."""
    copy = shell.directory / name
    copy.write_text((WORKLOADS / "runtimes" / name).read_text())
    return copy


@pytest.fixture(scope="module")
def dotnet_program(commands, run_directory):
    compiler = Shell(commands, run_directory)
    yield build_dotnet(compiler, "runtimes/Timed.cs")
    compiler.close()


def map_of(run):
    return Path("/tmp/perf-{}.map".format(re.search(r"^pid (\d+)", run.stdout, re.MULTILINE)[1]))


def record(shell, command, ordinary):
    if shell.run("test", "-x", command[0], ordinary=ordinary, status=None).returncode:
        pytest.skip(f"an ordinary user cannot run {command[0]}")
    before = set(shell.directory.iterdir())
    run = shell.run("operf", *command, 12, ordinary=ordinary)
    assert re.fullmatch(r"pid \d+\n(timed \w+ \d+\n){36}", run.stdout)
    assert set(shell.directory.iterdir()) - before == {shell.directory / "oprofile_data"}
    assert not map_of(run).exists() and not list(shell.directory.rglob("*.dump"))
    return run


def assert_callers(shell, ordinary, main, measure, half):
    stacks = select(folded(shell, "--hide-native", ordinary=ordinary),
                    lambda stack: stack.frames[-1] == half)
    assert share(stacks, lambda stack: stack.is_whole and stack.frames[-3:-1] == (main, measure)
                 ) >= 97, describe(stacks, stacks.total())


@pytest.mark.parametrize("find, ordinary", [(find_node, False), (find_node, True),
                                            (find_new_node, True)])
def test_node(shell, find, ordinary):
    source = script(shell, "timed.js")
    column = ":14" if node_version(find()) > 18 else ""
    run = record(shell, [find(), source], ordinary)
    report = shell.report(ordinary=ordinary)
    assert_matches_clock(report, run.stdout, points=3)
    assert [row.symbol for row in report.find("half")] == [f"half ({source}:12{column})"]
    assert "seems to be" not in report.warnings
    lines = shell.run("opreport", "-lg", ordinary=ordinary).stdout
    assert re.search(r" timed\.js:12 .* half ", lines), lines
    assert_callers(shell, ordinary, "main (timed.js:35)", "measure (timed.js:28)",
                   "half (timed.js:12)")


@pytest.mark.parametrize("version, ordinary", [("3.12", False), ("3.13", False), ("3.13", True)])
def test_python(shell, version, ordinary):
    source = script(shell, "timed.py")
    run = record(shell, [find_python(version), source], ordinary)
    warnings = shell.report(ordinary=ordinary).warnings
    assert "--hide-native" in warnings and "seems to be" not in warnings
    report = shell.report("--hide-native", ordinary=ordinary)
    assert_matches_clock(report, run.stdout, points=3)
    assert [row.symbol for row in report.find("half")] == [f"half ({source})"]
    assert "--hide-native" not in report.warnings
    assert report.total == shell.report(ordinary=ordinary).total
    assert_callers(shell, ordinary, "main (timed.py)", "measure (timed.py)", "half (timed.py)")


@both_users
def test_dotnet(shell, dotnet_program, ordinary):
    run = record(shell, dotnet_program, ordinary)
    report = shell.report(ordinary=ordinary)
    assert_matches_clock(report, run.stdout, points=3)
    assert [row.symbol for row in report.find("half")] == ["void Timed.half()"]
    assert "seems to be" not in report.warnings
    assert_callers(shell, ordinary, "Timed.Main", "Timed.measure", "Timed.half")


def assert_advice(shell, command, runtime, switch):
    run = shell.run("operf", "--no-jit-agent", *command, 2)
    assert not map_of(run).exists()
    report = shell.report()
    assert not report.find(r"\bhalf\b")
    assert re.search(f"seems to be {runtime}; .*{switch}", report.warnings), report


def test_advice_for_node(shell):
    assert_advice(shell, [find_node(), script(shell, "timed.js")], "Node", OURS)


def test_the_advice_for_node_can_be_followed(shell):
    command = [script(shell, "timed.js"), 2]
    shell.run("operf", "--no-jit-agent", find_new_node(), *command)
    switches = re.search("seems to be Node; .*run it with (.*)", shell.report().warnings)[1].split()
    run = shell.run("operf", find_new_node(), *switches, *command)
    assert re.fullmatch(r"pid \d+\n(timed \w+ \d+\n){6}", run.stdout)
    map_of(run).unlink()
    assert shell.report().find("half") and not list(shell.directory.glob("*.log"))


def test_advice_for_python(shell):
    assert_advice(shell, [find_python("3.12"), script(shell, "timed.py")], "CPython",
                  "PYTHONPERFSUPPORT=1")


def test_advice_for_dotnet(shell, dotnet_program):
    assert_advice(shell, dotnet_program, r"\.NET", "DOTNET_PerfMapEnabled")


def environment(shell, *options, **theirs):
    lines = shell.run("operf", *options, "env", env=theirs).stdout.splitlines()
    return dict(line.split("=", 1) for line in lines if "=" in line)


def test_settings_of_the_user_stay(shell):
    find_node()
    assert environment(shell, NODE_OPTIONS="--no-warnings")["NODE_OPTIONS"] == (
        f"--no-warnings {OURS}")
    theirs = dict(NODE_OPTIONS="--perf-prof", PYTHONPERFSUPPORT="0", COMPlus_PerfMapEnabled="0")
    found = environment(shell, **theirs)
    assert theirs.items() <= found.items() and "DOTNET_PerfMapEnabled" not in found
    assert not {"NODE_OPTIONS", "PYTHONPERFSUPPORT", "DOTNET_PerfMapEnabled"} & set(
        environment(shell, "--no-jit-agent"))


@pytest.mark.parametrize("version, rejects, given", [(22, "", OURS), (10, "exit 9", ""),
                                                     (24, "", "")])
def test_node_gets_only_options_that_are_safe(shell, scratch, version, rejects, given):
    node = scratch / "node"
    node.write_text(f'#!/bin/sh\ncase $NODE_OPTIONS in *--perf*) {rejects};; esac\n'
                    f'[ "$1" != --version ] || exec echo v{version}.1.0\necho "$NODE_OPTIONS"\n')
    node.chmod(0o755)
    assert shell.run("operf", node).stdout == f"{given}\n"
    assert shell.run("operf", "sh", "-c", "node",
                     env={"PATH": f"{scratch}:{shell.env['PATH']}"}).stdout == f"{given}\n"


def test_killed_child_in_an_unwritable_directory_leaves_nothing(shell, scratch):
    program = ("fs.writeSync(1, `pid ${process.pid}\\n`); "
               "fs.statSync(`/tmp/perf-${process.pid}.map`); process.kill(process.pid, 9)")
    run = shell.run("operf", "-d", scratch / "data", "sh", "-c", '"$@"; exit', "sh", find_node(),
                    "-e", program, cwd=Path("/proc"), status=137)
    assert re.fullmatch(r"pid \d+\n", run.stdout) and not map_of(run).exists()


def test_workers_start_with_a_copy_of_the_environment(shell):
    program = "new worker_threads.Worker('console.log(7)', {eval: true, env: {...process.env}})"
    assert shell.run("operf", find_node(), "-e", program).stdout == "7\n"


def test_a_new_node_cannot_tell_that_it_was_given_arguments(shell, scratch):
    program = ("console.log(process.execArgv, process.argv, Object.keys(require.cache)); "
               "new worker_threads.Worker('console.log(7)', "
               "{eval: true, execArgv: process.execArgv.slice(0, -2)})")
    command = find_new_node(), "--no-warnings", "-e", program, "word"
    assert (shell.run("operf", "-d", scratch / "data", *command, cwd=Path("/proc")).stdout ==
            shell.run(*command).stdout)


def test_a_new_node_keeps_the_log_that_the_user_asks_for(shell):
    shell.run("operf", find_new_node(), "--title", "mine", "--prof", "-e", "0")
    assert list(shell.directory.glob("isolate-*-v8.log"))


@pytest.mark.parametrize("kind", ["option", "variable", "other-runtime"])
def test_map_that_operf_did_not_cause_stays(shell, kind):
    if kind == "other-runtime":
        run = shell.run("operf", "sh", "-c", "echo pid $$; echo 1000 10 trace >/tmp/perf-$$.map")
    else:
        run = shell.run("operf", find_python("3.12"), *(["-X", "perf"] * (kind == "option")),
                        script(shell, "timed.py"), 0,
                        env={"PYTHONPERFSUPPORT": 1} if kind == "variable" else {})
    assert map_of(run).exists()
    map_of(run).unlink()
