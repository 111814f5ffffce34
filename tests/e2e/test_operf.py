"""operf's command line, sessions, signals and exit statuses."""
import os
import pty
import re
import shutil
import signal
import sys

import pytest

from harness.shell import wait_until

SUMMARY = re.compile(r"\nProfiling done\.\noperf: (\d+) samples? \((\d+) lost.*\) in (.*); "
                     r"next: (opreport .*)\n\Z")
STARTED = "operf: Profiler started"
# Prints each signal that it gets, and exits with 7 at the end of a line of input.
LISTENER = """
import select, signal, sys
signals = {signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP}
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
print("ready", flush=True)
while True:
    if info := signal.sigtimedwait(signals, 0.02):
        print("got", info.si_signo, "from", info.si_pid, flush=True)
    elif select.select([0], [], [], 0)[0]:
        sys.exit(7)
"""


def sessions(scratch):
    """Each session's slices."""
    return {path.name: sorted(os.listdir(path))
            for path in (scratch / "oprofile_data/samples").iterdir()}


def variable(shell, name, *options, env=None, operf="operf"):
    return shell.run(operf, *options, "printenv", name, env=env, status=None).stdout.rstrip("\n")


@pytest.mark.parametrize("ordinary", [False, True])
def test_last_line_leads_to_the_report(shell, workloads, scratch, ordinary):
    result = shell.run("operf", "-d", "a b/c", "--name=mine", workloads.native("self_timed.c"), 2,
                       ordinary=ordinary)
    samples, lost, path, command = SUMMARY.search(result.stderr).groups()
    assert (lost, path) == ("0", f"{scratch}/a b/c/samples/mine")
    assert "timed_half" in shell.run("sh", "-c", command, ordinary=ordinary).stdout
    assert shell.report(f"--session-dir={scratch}/a b/c", "session:mine").total == int(samples)


def test_frequency_and_separation_reach_the_recording(shell, workloads):
    program = workloads.native("self_timed.c")
    shell.run("operf", "-F", 200, "-e", "cpu-clock", "--no-callgraph", program, 3)
    assert 30 < shell.report().total < 150  # 60 are due, and 300 at the default rate
    for option, heading in [("-t", "with a thread ID of"), ("-c", "Samples on CPU")]:
        cpus = sorted(os.sched_getaffinity(0))
        if option == "-c" and len(cpus) < 2:
            continue
        shell.run("operf", option, "sh", "-c", 'taskset -c "$1" "$0" 1; taskset -c "$2" "$0" 1',
                  program, cpus[0], cpus[-1])
        assert heading in shell.report().text


def test_arguments_and_stdout_are_the_commands(shell):
    result = shell.run("operf", "printf", "[%s]", "", "-s", "--", "--help", "!#:+")
    assert result.stdout == "[][-s][--][--help][!#:+]"
    assert STARTED in result.stderr


@pytest.mark.parametrize("script, status, message", [
    ("exit 3", 3, "profiled app exited with the following status: 3"),
    ("kill -KILL $$", 137, "profiled app killed by signal 9"),
])
def test_status_is_the_commands(shell, script, status, message):
    result = shell.run("operf", "sh", "-c", script, status=status)
    assert message in result.stderr
    assert SUMMARY.search(result.stderr)


@pytest.mark.parametrize("words, status, message", [
    (["no-such-command"], 127, "command not found"),
    (["./no/such"], 127, "No such file"),
    (["/etc/passwd"], 126, "Permission denied"),
    ([], 1, "nothing to profile"),
    (["-s", "touch", "ran"], 1, "more than one"),
    (["--bogus", "touch", "ran"], 1, "unknown option"),
    (["-e", "cpu-clok", "touch", "ran"], 1, "cpu-clock"),
    (["-F", "0", "touch", "ran"], 1, "--frequency"),
    (["-g", "--no-callgraph", "touch", "ran"], 1, "contradicts"),
    (["--duration=soon", "touch", "ran"], 1, "--duration"),
    (["--duration=0", "touch", "ran"], 1, "--duration"),
    (["--ring-size=big", "touch", "ran"], 1, "--ring-size"),
    (["--name=../up", "touch", "ran"], 1, "cannot name a session"),
    (["--name=previous", "touch", "ran"], 1, "--append"),
    (["-k", "/etc/passwd", "touch", "ran"], 1, "not an ELF file"),
    (["-V", "chatty", "touch", "ran"], 1, "choose from"),
    (["-d", "/etc/passwd/below", "touch", "ran"], 1, "--session-dir"),
    (["-p", "x"], 1, "--pid"),
    (["-p", "2147483647"], 1, "there is no process"),
])
def test_failure_to_start_changes_nothing(shell, scratch, words, status, message):
    shell.run("operf", "true")
    shell.run("operf", "true")
    before = sessions(scratch)
    assert message in shell.run("operf", *words, status=status).stderr
    assert sessions(scratch) == before
    assert not (scratch / "ran").exists()


def test_sessions_rotate_append_and_are_named(shell, scratch):
    shell.run("operf", "true")
    shell.run("operf", "true")
    second = sessions(scratch)["current"]
    shell.run("operf", "true")
    assert sessions(scratch).keys() == {"current", "previous"}
    shell.run("operf", "-a", "true")
    shell.run("operf", "--name=kept", "true")
    shell.run("operf", "--name=kept", "-a", "true")
    after = sessions(scratch)
    assert after["previous"] == second
    assert len(after["current"]) == len(after["kept"]) == 2


def test_session_directory_from_the_environment(shell, scratch):
    result = shell.run("operf", "-l", "true", env={"OP_SESSION_DIR": "there"})
    assert SUMMARY.search(result.stderr).group(3, 4) == (f"{scratch}/there/samples/current",
                                                         "opreport -l")
    assert "ignoring --lazy-conversion" in result.stderr


def test_one_recorder_at_a_time(shell):
    first = shell.start("operf", "cat")
    first.wait_for(STARTED)
    assert f"process {first.pid} is recording" in shell.run("operf", "true", status=1).stderr
    first.wait()


@pytest.mark.parametrize("probe", [
    ["grep", "-E", "^(Sig(Blk|Ign)|Umask|Cpus_allowed)", "/proc/self/status"],
    ["cat", "/proc/self/limits"],
    ["ls", "/proc/self/fd"],
])
@pytest.mark.parametrize("signals", [["--default-signal"],
                                     ["--ignore-signal=INT,CHLD,PIPE,HUP", "--block-signal=USR1"]])
def test_command_inherits_what_it_would_without_us(shell, probe, signals):
    outer = ["sh", "-c", 'ulimit -Sn 200; exec "$@" 7</dev/null <&-', "sh", "env", *signals]
    assert shell.run(*outer, "operf", *probe).stdout == shell.run(*outer, *probe).stdout


def test_signals_are_forwarded(shell):
    operf = shell.start("operf", sys.executable, "-c", LISTENER)
    operf.wait_for("ready")
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
        operf.signal(number)
        operf.wait_for(f"got {number.value} from {operf.pid}")
    result = operf.wait(status=7)
    assert result.stdout.count("got") == 4
    assert SUMMARY.search(result.stderr)


def test_signal_during_set_up_starts_nothing(shell, scratch):
    shell.run("operf", "true")
    before = sessions(scratch)
    pending = ("import os, signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT]); "
               "os.kill(os.getpid(), signal.SIGINT); os.execvp('operf', sys.argv[1:])")
    shell.run(sys.executable, "-c", pending, "operf", "touch", "ran", status=130)
    assert sessions(scratch) == before
    assert not (scratch / "ran").exists()


def test_ctrl_c_arrives_once(shell):
    keyboard, terminal = pty.openpty()
    try:
        # A session's leader takes the first terminal that it opens for its own.
        operf = shell.start("sh", "-c", f'exec "$@" <>{os.ttyname(terminal)}', "sh",
                            "operf", sys.executable, "-c", LISTENER)
        operf.wait_for("ready")
        # Held back, so that a second SIGINT could not merge with the first.
        operf.signal(signal.SIGSTOP)
        os.write(keyboard, b"\x03")
        operf.wait_for("got 2 from 0")
        operf.signal(signal.SIGCONT)
        operf.signal(signal.SIGTERM)
        operf.wait_for("got 15")
        os.write(keyboard, b"\n")
        assert operf.wait(status=7).stdout.count("got 2") == 1
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_command_survives_our_death(shell):
    operf = shell.start("operf", "sh", "-c", "read line; echo still $line; cat")
    operf.wait_for(STARTED)
    operf.signal(signal.SIGKILL)
    wait_until(operf.status, "operf to die")
    shell.run("operf", "true")  # the command does not hold the lock
    operf.send("here\n")
    wait_until(lambda: "still here" in operf.stdout, "the command to answer")


def test_duration_ends_the_recording_but_not_the_command(shell, workloads):
    script = '"$0" 15; echo worked; cat; exit 5'
    operf = shell.start("operf", "--duration=300ms", "sh", "-c", script,
                        workloads.native("self_timed.c"))
    operf.wait_for("the recording has ended; waiting for sh")
    early = shell.report().total
    operf.wait_for("worked")
    assert 0 < early < 1000  # of the 1500 in the whole run
    assert int(SUMMARY.search(operf.wait(status=5).stderr)[1]) == early


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_ends_an_attachment_and_spares_the_target(shell, number):
    target = shell.start("cat")
    operf = shell.start("env", "--default-signal", "operf", "-p", target.pid)
    operf.wait_for(STARTED)
    operf.signal(number)
    result = operf.wait()
    assert result.stdout == (f"operf: Press Ctl-c or 'kill -SIGINT {operf.pid}' "
                             "to stop profiling\n")
    assert SUMMARY.search(result.stderr)
    target.wait()


def test_attachment_ends_with_its_target(shell, workloads):
    target = shell.start("sh", "-c", 'read line; "$0" 2', workloads.native("self_timed.c"))
    operf = shell.start("operf", "-p", target.pid)
    operf.wait_for(STARTED)
    target.wait()
    operf.wait()
    assert shell.report().samples("timed_half") > 20
    assert "already exited" in shell.run("operf", "-p", target.pid, status=1).stderr


def test_thread_id_is_refused(shell):
    target = shell.start(sys.executable, "-c", "import sys, threading\n"
                         "thread = threading.Thread(target=sys.stdin.read)\n"
                         "thread.start(); print(thread.native_id, 'ready', flush=True)")
    target.wait_for("ready")
    result = shell.run("operf", "-p", target.stdout.split()[0], status=1)
    assert f"give -p {target.pid}" in result.stderr


@pytest.mark.root
def test_system_wide_for_a_duration(shell, workloads):
    shell.start(workloads.native("self_timed.c", "-DPREFIX=bystander"), 600)
    shell.run("operf", "-s", "--duration=500ms")
    assert shell.report().samples("bystander_") > 0


def test_java_options_are_kept_and_the_agent_added_once(shell):
    ours = f"-agentpath:{shell.agent}"
    theirs = {"JAVA_TOOL_OPTIONS": "-Xss2m"}
    assert variable(shell, "JAVA_TOOL_OPTIONS", env=theirs) == f"-Xss2m {ours}"
    assert variable(shell, "JAVA_TOOL_OPTIONS", "operf", "-d", "inner") == ours
    assert variable(shell, "JAVA_TOOL_OPTIONS", "--no-jit-agent", env=theirs) == "-Xss2m"


def test_agent_is_findable_even_when_not_injected(shell, scratch):
    ours = str(shell.agent.parent)
    assert variable(shell, "JPROF_DIR", "--no-jit-agent") == f"{scratch}/oprofile_data/jprof"
    for before, after in [("", ours), ("/theirs", f"/theirs:{ours}"), (ours, ours)]:
        assert variable(shell, "LD_LIBRARY_PATH", "--no-jit-agent",
                        env={"LD_LIBRARY_PATH": before}) == after


@pytest.mark.parametrize("prefix", ["with space", "it's", "a=b"])
@pytest.mark.jdks(8, 25)
def test_jvm_loads_the_agent_from_an_awkward_prefix(shell, scratch, jdk, prefix):
    home = scratch / prefix
    (home / ".libs").mkdir(parents=True)
    for name in ("operf", "opjitconv", ".libs/libjprof.so"):
        shutil.copy(shell.commands / name, home / name)
    shell.run(home / "operf", "sh", "-c", 'JPROF_DIR=$PWD/logs; mkdir logs; "$0" -version',
              jdk.java)
    assert os.listdir(scratch / "logs")


@pytest.mark.parametrize("words", [["no-such-command"], ["-k", "/etc/passwd", "true"]])
def test_failed_start_leaves_no_directory(shell, scratch, words):
    assert shell.run("operf", *words, status=None).returncode > 0
    assert not (scratch / "oprofile_data").exists()


def test_processes_shorter_than_a_period_are_warned_of(shell):
    run = shell.run("operf", "-F", "100", "sh", "-c", "for i in $(seq 300); do /bin/true; done; "
                    "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done")
    assert "too soon to be sampled" in run.stderr
    assert "too soon to be sampled" in shell.report().warnings
    assert "too soon" not in shell.run("operf", "-F", "100", "true").stderr


def test_deleted_session_is_explained(shell):
    run = shell.run("operf", "sh", "-c", "until rm -r oprofile_data/samples/current/*/slice.opi; "
                    "do :; done; until rm -rf oprofile_data/samples/current; do :; done", status=2)
    assert "the session was deleted" in run.stderr
