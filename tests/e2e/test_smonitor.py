"""libopmon as it is installed, with perf_event_open refused, and GNU gprof reading its files."""
import re
import shutil
import signal
import struct
from pathlib import Path

import pytest

from harness.paths import BUILD, SOURCE, need_program
from harness.shell import Shell
from harness.timing import assert_matches_clock, own_times

QUIET = {"OP_PROFILE": ""}


class Installed:
    def __init__(self, shell, root):
        shell.run("make", "-C", BUILD, "-o", "Makefile", f"DESTDIR={root}",
                  "lib_LTLIBRARIES=libopmon.la", "install-libLTLIBRARIES", "install-gprofDATA",
                  "install-opmonincludeHEADERS", "install-opmonsysHEADERS", "install-opmonpcDATA",
                  timeout=600)
        self.library = next(root.rglob("libopmon.so"))
        self.directory = self.library.parent
        env = {"PKG_CONFIG_LIBDIR": self.directory / "pkgconfig", "PKG_CONFIG_SYSROOT_DIR": root}
        pkg_config = need_program("pkg-config", "pkgconf")
        self.cflags, libs = (shell.run(pkg_config, option, "opmon", env=env).stdout.split()
                             for option in ("--cflags", "--libs"))
        self.linking = ["-Wl,--as-needed", f"-Wl,-rpath,{self.directory}"]
        self.flags = [*self.cflags, *self.linking, *libs, "-ldl"]


@pytest.fixture(scope="module")
def installed(commands, run_directory):
    shell = Shell(commands, run_directory)
    yield Installed(shell, run_directory / "opmon-root")
    shell.close()


@pytest.fixture
def program(workloads, installed):
    """It names no symbol of the library, which only pkg-config's flags keep."""
    return workloads.native("monitored.c", *installed.flags)


@pytest.fixture
def unlinked(workloads, installed):
    return workloads.native("monitored.c", *installed.cflags, "-ldl")


@pytest.fixture
def modules(workloads):
    return [workloads.library("monitored_module.c", f"-DWORK={name}", name=f"lib{name}.so")
            for name in ("one", "two")]


@pytest.fixture
def run(shell, workloads, program):
    def run_steps(steps, binary=program, **options):
        return shell.run(workloads.native("without_perf.c"), binary, *steps.split(), **options)
    return run_steps


def seconds(shell, binary, file="gmon.out"):
    text = shell.run(need_program("gprof", "binutils"), "-b", "-p", binary, file).stdout
    rows = re.findall(r"^ *[\d.]+ +[\d.]+ +([\d.]+) .* (\S+)$", text, re.MULTILINE)
    return {name: float(time) for time, name in rows if float(time) > 0.01}


def assert_times(shell, result, binary, names, file="gmon.out"):
    """gprof prints hundredths, and a tick, of up to 10 ms, may fall on either side of a call."""
    times = own_times(result.stdout)
    expected = {name: times[name] / 1e9 for name in names.split()}
    assert seconds(shell, binary, file) == pytest.approx(expected, rel=0.05, abs=0.025)


def files(shell):
    return {path.name for path in shell.directory.glob("*gmon*")}


def buckets(result):
    return {int(i): int(n) for i, n in re.findall(r"^bucket (\d+) (\d+)$", result.stdout, re.M)}


@pytest.mark.parametrize("compiler, language", [("gcc", "-std=c89"), ("g++", "-std=c++11")])
def test_old_source_builds_with_lgprof(shell, workloads, installed, compiler, language):
    binary = workloads.native("monitored_plainly.c", language, "-pedantic", "-no-pie",
                              *installed.cflags, *installed.linking, f"-L{installed.directory}",
                              "-lgprof", compiler=compiler)
    shell.run(binary, ordinary=True)
    assert seconds(shell, binary) == pytest.approx({"main": 0.05}, abs=0.025)


def test_lgprof_is_kept_without_a_call(shell, workloads, installed):
    binary = workloads.native("without_perf.c", *installed.linking, f"-L{installed.directory}",
                              "-lgprof")
    shell.run(binary, status=127)
    assert "gmon.out" in files(shell)


@pytest.mark.parametrize("env", [{}, {"LD_PROFILE": "ALL"},
                                 {"LD_PROFILE": "", "OP_PROFILE": "ALL"}])
def test_everything_from_start_up(shell, run, program, modules, env):
    result = run(f"first open={modules[0]} module second", env=env)
    assert_times(shell, result, program, "first second")
    assert_times(shell, result, modules[0], "one", "gmon.libone.so.out")
    assert not result.stderr


@pytest.mark.parametrize("env", [{"LD_PROFILE": ""}, {"LD_PROFILE": "ALL", "OP_PROFILE": ""}])
def test_nothing_until_asked(shell, run, env):
    assert "timers 0" in run("first timers", env=env).stdout
    assert not files(shell)


@pytest.mark.parametrize("variable", ["LD_PROFILE", "OP_PROFILE"])
def test_chosen_modules(shell, run, program, modules, variable):
    result = run(f"first open={modules[0]} module open={modules[1]} module",
                 env={variable: "libtwo.so:monitored"})
    assert files(shell) == {"gmon.out", "gmon.libtwo.so.out"}
    assert_times(shell, result, program, "first")
    assert_times(shell, result, modules[1], "two", "gmon.libtwo.so.out")


def test_modules_that_share_an_address_and_a_name(shell, run, modules):
    twin = shutil.copy(modules[1], shell.directory / "libone.so")
    result = run(" ".join(f"open={path} module close" for path in (modules[0], twin, modules[0])))
    names = {str(modules[0]): "one", str(twin): "two"}
    for path, file in zip(sorted(names), ("gmon.libone.so.out", "gmon.libone.so.2.out")):
        assert_times(shell, result, path, names[path], file)


@pytest.mark.parametrize("width", ["", "wide"])
def test_the_buffer_is_divided_and_the_automatic_counts_go(shell, run, program, modules, width):
    result = run(f"second open={modules[0]} module both {width} start first module stop print")
    assert files(shell) == {"gmon.out", "gmon.libone.so.out"}
    assert_times(shell, result, program, "first")
    assert seconds(shell, modules[0], "gmon.libone.so.out") == pytest.approx({"one": .1}, abs=.025)
    assert sum(buckets(result).values()) == pytest.approx(200, abs=30)


@pytest.mark.parametrize("steps, names", [
    ("start second clear first", "first"),
    ("start first stop free second", "first"),
    ("start second new start first", "first"),
    ("start second stop start first", "first second"),
], ids=["only-memory", "snapshot", "last-buffer", "never-cleared"])
def test_what_is_written(shell, run, program, steps, names):
    assert_times(shell, run(steps, env=QUIET), program, names)


def test_stopping_automatic_sampling(shell, run, program):
    result = run("first stop second timers")
    assert_times(shell, result, program, "first")
    assert "timers 0" in result.stdout


@pytest.mark.parametrize("steps, limit", [("size=2", 2**16 - 1), ("wide size=4", 2**32 - 1)])
def test_buckets_saturate(shell, run, program, steps, limit):
    result = run(f"narrow {steps} fill={limit - 9} start first stop print", env=QUIET)
    assert buckets(result) == {0: limit}
    assert "1 buckets are full" in result.stderr
    assert sum(seconds(shell, program).values()) == pytest.approx(limit / 1000, rel=0.001)


def test_large_counts_are_scaled_with_the_rate(shell, run, program):
    run("narrow wide fill=300000 start second", env=QUIET)
    assert seconds(shell, program) == pytest.approx({"first": 300}, abs=0.25)
    assert struct.unpack_from("I", (shell.directory / "gmon.out").read_bytes(), 41) == (200,)


def test_threads_old_and_new_with_signals_blocked(shell, run, program):
    result = run("block spawn start setuid release thread c11 timers", env=QUIET)
    assert_times(shell, result, program, "early_thread late_thread c11_thread")
    if Path("/proc/self/timers").exists():
        assert "timers 1\n" in result.stdout


def test_busy_threads_change_ids_and_are_cancelled(shell, run, program):
    result = run("cancel timers first")
    assert seconds(shell, program)["first"] > 0.05
    if Path("/proc/self/timers").exists():
        assert "timers 1\n" in result.stdout


def test_many_threads_in_one_bucket(run):
    result = run("start crowd stop print", env=QUIET)
    truth = own_times(result.stdout)["late_thread"] / 1e6
    # Each thread's time after its last tick is missed.
    assert truth / 2 < sum(buckets(result).values()) < truth * 1.05


@pytest.mark.parametrize("instrumented", [False, True], ids=["program", "library"])
def test_thread_sanitizer(shell, run, workloads, installed, instrumented):
    sources = [path for path in sorted(SOURCE.glob("agents/opmon/*.c")) if path.stem != "wrappers"]
    built_in = [*installed.cflags, "-O1", "-w", "-rdynamic", f"-I{SOURCE}", *sources, "-ldl",
                BUILD / ".libs/libop-inprocess.a", BUILD / ".libs/libop-agent.a"]
    binary = workloads.native("monitored.c", "-fsanitize=thread",
                              *(built_in if instrumented else installed.flags))
    if "unexpected memory mapping" in run("", binary=binary, status=None).stderr:
        pytest.skip("this ThreadSanitizer does not know the kernel's address layout")
    result = run("spawn thread start release stop start crowd stop print", binary=binary)
    assert not result.stderr and sum(buckets(result).values()) > 100


def test_loaded_by_dlopen(shell, run, unlinked, installed):
    if [int(n) for n in re.findall(r"\d+", shell.run("uname", "-r").stdout)[:2]] < [6, 4]:
        pytest.skip("finding later threads needs Linux 6.4")
    result = run(f"spawn load={installed.library} start release thread", binary=unlinked)
    assert_times(shell, result, unlinked, "early_thread late_thread")


@pytest.mark.parametrize("steps", ["catch start first raise", "start catch first raise"])
def test_the_program_keeps_every_signal(shell, run, program, steps):
    assert_times(shell, run(steps, env=QUIET), program, "first")


def test_sleeps_are_not_interrupted(run):
    assert "failed" not in run("sleep").stdout


def test_fork(shell, run, program):
    result = run("first fork second thread")
    assert_times(shell, result, program, "first")
    (child,) = shell.directory.glob("gmon.out.*")
    assert_times(shell, result, program, "second late_thread", child)


@pytest.mark.parametrize("function", ["fork", "malloc"])
def test_a_handler_that_exits(shell, run, function):
    for _ in range(5):
        run(f"interrupt={function}", status=signal.SIGPROF, timeout=20)
        (shell.directory / "gmon.out").unlink()


def test_exec(shell, run, program, unlinked):
    assert "timed second" in run(f"first exec={unlinked}").stdout
    assert not files(shell)
    assert_times(shell, run(f"first exec={program}"), program, "second")


def test_bad_calls_change_nothing(shell, run, program):
    result = run("start bad first exit=7", status=7)
    causes = "null", "too small", "reversed", "overlap", "flags", "missing", "misaligned"
    lines = result.stderr.splitlines()
    assert len(lines) == len(causes) and all(c in line for c, line in zip(causes, lines))
    assert_times(shell, result, program, "first")


def test_failed_writes_keep_the_exit_status(shell, run, program):
    assert "cannot write gmon.out" in run("chdir=/proc exit=7", status=7).stderr
    shell.run("sh", "-c", f"ulimit -f 0; exec {program} exit=7", status=7)
    assert not files(shell)


def test_under_pg(shell, run, workloads, installed):
    binary = workloads.native("monitored.c", "-pg", *installed.flags)
    assert_times(shell, run("first second", binary=binary), binary, "first second",
                 "gmon.monitored.out")
    assert re.search(r" 1 .* second\n", shell.run("gprof", "-b", "-p", binary).stdout)


def test_operf_monitor(shell, workloads, unlinked, modules):
    steps = (f"first open={modules[0]} module close open={modules[1]} module exec=/missing "
             f"fork thread exec={unlinked}")
    result = shell.run(workloads.native("without_perf.c"), "operf", "--monitor", "sh", "-c",
                       f"{unlinked} {steps}; {unlinked} c11 _exit=0")
    assert len(own_times(result.stdout)) == 6
    assert_matches_clock(shell.report(), result.stdout, points=3, slack=0.1)
    assert not files(shell)


@pytest.mark.parametrize("ending", ["quick_exit=7", "block _exit=7"])
def test_sudden_exits_under_operf(shell, unlinked, ending):
    shell.run("operf", "--monitor", unlinked, "first", *ending.split(), status=7)
    assert shell.report().percent("first") > 80
