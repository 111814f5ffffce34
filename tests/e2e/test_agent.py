"""libjprof.so in real JVMs, without a collector, and opjitclean on the logs that it leaves."""
import fcntl
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import jprof_log
from harness.jprof_log import Log
from harness.paths import WORKLOADS
from harness.shell import wait_until

SOURCE = "logged/Inlining.java"
OUTER = "Llogged/Inlining;outer(J)J"
INNER = "Llogged/Inlining;inner(J)J"


def line_of(mark):
    lines = (WORKLOADS / SOURCE).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(mark))


def only_log(directory):
    [path] = directory.glob("*.jprof")
    return path


@pytest.fixture
def launch(shell, workloads):
    def start(jdk, options, *flags, **keywords):
        agent = f"-agentpath:{shell.agent}" + (f"={options}" if options else "")
        return shell.start(jdk.java, agent, "-Xbatch", "-XX:-UsePerfData", *flags, "-cp",
                           workloads.java(SOURCE, jdk), "logged.Inlining", **keywords)
    return start


def test_a_stub_that_is_still_being_written_claims_no_code(shell, scratch, jdk):
    """On a busy machine, about one start of JDK 21 in twenty replays such a stub."""
    rounds = 20 if jdk.version >= 21 else 1
    for _ in range(rounds):
        for jvm in [shell.start(jdk.java, f"-agentpath:{shell.agent}=dir=.", "-XX:-UsePerfData",
                                "-version") for _ in range(6)]:
            jvm.wait()
            jvm.release()
    logs = list(scratch.glob("*.jprof"))
    assert len(logs) == 6 * rounds
    assert [(code.name, code.size) for path in logs for code in Log(path).codes
            if len(code.bytes) != code.size] == []


def test_a_killed_jvm_has_logged_its_code(launch, scratch, jdk):
    jvm = launch(jdk, "dir=.", "-Xcheck:jni")
    jvm.wait_for("ready")
    path = only_log(scratch)
    inlined = [(OUTER, line_of("OUTER")), (INNER, line_of("INNER"))]
    wait_until(lambda: any(inlined in code.chains() for code in Log(path).named(OUTER)), "a load")
    start_time = Path(f"/proc/{jvm.pid}/stat").read_text().split()[21]
    assert path.name.startswith(f"{jvm.pid}-{start_time}-")
    assert path.stat().st_mode & 0o777 == 0o600
    maps = Path(f"/proc/{jvm.pid}/maps").read_text().splitlines()
    assert [line.split()[1] for line in maps if line.endswith(path.name)] == ["r-xp"]
    jvm.signal(signal.SIGKILL)
    result = jvm.wait(-signal.SIGKILL)
    assert (result.stdout, result.stderr) == ("ready\n", "")

    log = Log(path)
    assert log.types[0] == jprof_log.LOG_OPEN and jprof_log.LOG_CLOSE not in log.types
    assert list(log.methods) == list(range(1, log.types.count(jprof_log.METHOD) + 1))
    assert [m.file for m in log.methods.values() if m.name == INNER] == [SOURCE]
    assert all(len(code.bytes) == code.size for code in log.codes)
    assert all(0 < time.monotonic_ns() - code.time < 300e9 for code in log.codes)
    assert log.named("Interpreter")[0].kind == jprof_log.INTERPRETER
    assert log.named("Ljava/lang/Runtime;freeMemory()J")[0].kind == jprof_log.NATIVE_WRAPPER
    assert log.named("native signature handlers")[0].flags & jprof_log.REPLAYED
    [stub] = log.named("call_stub")
    assert [code for code in log.codes if not code.flags & jprof_log.CONTAINER
            and code.address <= stub.address < code.address + code.size] == [stub]


@pytest.mark.parametrize("copy", [False, True], ids=["same-file", "copy"])
def test_loaded_twice_it_runs_once_with_the_explicit_options(launch, shell, scratch, jdk, copy):
    first = shutil.copy(shell.agent, scratch / "other.so") if copy else shell.agent
    (scratch / "chosen").mkdir()
    result = launch(jdk, "dir=chosen,code=no",
                    env={"JAVA_TOOL_OPTIONS": f"-agentpath:{first}", "JPROF_DIR": scratch}).wait()
    assert "libjprof:" not in result.stderr
    assert not list(scratch.glob("*.jprof"))
    log = Log(only_log(scratch / "chosen"))
    assert len(log.named("call_stub")) == 1
    assert not any(code.bytes for code in log.codes)
    assert log.types[-1] == jprof_log.LOG_CLOSE and jprof_log.EXITING not in log.types


def test_an_unwritable_directory_and_a_bad_option_are_said_once(launch, jdk):
    result = launch(jdk, "dir=/usr,colour=red", ordinary=True).wait()
    assert result.stdout == "ready\n"
    option, directory = result.stderr.splitlines()
    assert "'colour=red'" in option
    assert "/usr: Permission denied" in directory or "/usr: Read-only" in directory


def test_the_order_of_directories(launch, scratch, any_jdk):
    for name in ("variable", "session/jprof"):
        (scratch / name).mkdir(parents=True)
    for env, directory in (({"JPROF_DIR": "variable", "OP_SESSION_DIR": "session"}, "variable"),
                           ({"OP_SESSION_DIR": "session"}, "session/jprof"),
                           ({"OP_SESSION_DIR": "missing"}, ".")):
        jvm = launch(any_jdk, "", env=env)
        assert jvm.wait().stderr == ""
        assert only_log(scratch / directory).name.startswith(f"{jvm.pid}-")


def test_exit_is_held_for_a_reader_that_asks(launch, scratch, jdk):
    jvm = launch(jdk, "dir=.")
    jvm.wait_for("ready")
    with only_log(scratch).open("rb") as reader:
        fcntl.lockf(reader, fcntl.LOCK_SH, 1, 1)
        jvm.wait()
    times = {kind: fields.varint() for kind, fields in jprof_log.records(only_log(scratch))}
    assert 0.29e9 < times[jprof_log.LOG_CLOSE] - times[jprof_log.EXITING] < 3e9


def test_the_agent_needs_libc_and_exports_entry_points_alone(shell):
    dynamic = shell.run("readelf", "-d", shell.agent).stdout.splitlines()
    needed = {line.split()[-1] for line in dynamic if "NEEDED" in line}
    assert {name for name in needed if "ld-linux" not in name} == {"[libc.so.6]"}
    symbols = shell.run("nm", "-D", "--defined-only", shell.agent).stdout.split()[2::3]
    assert "Agent_OnLoad" in symbols
    assert all(name.startswith(("Agent_", "JVM_On")) for name in symbols)


def test_the_cleaner_takes_exactly_the_closed_logs(launch, shell, scratch, any_jdk):
    logs = scratch / "jprof"
    logs.mkdir()
    launch(any_jdk, "dir=jprof").wait()
    recent = only_log(logs)
    old = shutil.copy(recent, logs / "1-1-a.jprof")
    os.utime(old, (0, time.time() - 8 * 86400))
    shutil.copy(recent, logs / "saved.jprof")
    (logs / "2-2-b.jprof").write_text("this has the name of a log, and nothing else")
    (logs / "3-3-c.jprof").symlink_to("saved.jprof")
    os.mkfifo(logs / "4-4-d.jprof")
    (logs / "5-5-e.jprof").mkdir()
    (logs / "6-6-f.jprof").touch()
    os.mkfifo(logs / ".collector")
    jvm = launch(any_jdk, "dir=jprof")
    jvm.wait_for("ready")
    [live] = logs.glob(f"{jvm.pid}-*")

    def removed_by(*options, **keywords):
        before = set(logs.iterdir())
        output = shell.run("opjitclean", *options, **keywords).stdout
        gone = before - set(logs.iterdir())
        assert output == "".join(f"removed {path}\n" for path in sorted(gone))
        return gone

    assert shell.run("opjitclean", f"--dir={logs}", "--dry-run").stdout == f"would remove {old}\n"
    assert removed_by(env={"OP_SESSION_DIR": scratch}) == {old}
    assert removed_by(f"--session-dir={scratch}", "--older-than=0s") == {recent}
    jvm.signal(signal.SIGKILL)
    jvm.wait(-signal.SIGKILL)
    assert removed_by(f"--dir={logs}", "--older-than=0s") == {live}


def test_the_cleaner_and_bad_input(shell, scratch):
    assert "absent" in shell.run("opjitclean", "--dir=absent", status=1).stderr
    assert "absent" in shell.run("opjitclean", "--session-dir=absent", status=1).stderr
    assert "--older-than" in shell.run("opjitclean", "--dir=.", "--older-than=7", status=1).stderr
    assert "--dir" in shell.run("opjitclean", "--dir=.", "stray", status=1).stderr
    assert shell.run("opjitclean", env={"OP_SESSION_DIR": scratch / "absent"}).stderr == ""
