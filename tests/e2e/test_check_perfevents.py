"""op-check-perfevents foretells what works, and names each obstacle that we put in its way."""
import errno
import re
import shutil

import pytest


def findings(shell, *before, **options):
    """Maps each subject to its remedy, which is empty if it works."""
    text = shell.run(*before, "op-check-perfevents", "-v", status=None, **options).stdout
    return dict(re.findall(r"^(.*): (?:yes|no\n\teffect: .+\n\tcause: (.+))$", text, re.M))


@pytest.mark.parametrize("ordinary", [False, True])
def test_check_foretells_what_can_be_counted(shell, ordinary):
    found = findings(shell, ordinary=ordinary)
    for subject, words in {"Hardware counters": "-e instructions true",
                           "Profiling your own programs": "true",
                           "Profiling their time in the kernel": "-e cs true",
                           "Profiling the whole system": "-s -i 100:1"}.items():
        run = shell.run("ocount", *words.split(), ordinary=ordinary, status=None)
        assert bool(run.returncode) == bool(found[subject]), run
    run = shell.run("operf", "--cgroup=/", "--duration=1ms", ordinary=ordinary, status=None)
    assert bool(run.returncode) == bool(found["Profiling a cgroup"]), run
    assert not found["Agents and helpers installed"] and not found["Recording in this directory"]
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
    found = findings(shell, confined)
    assert "allow perf_event_open" in found["System call allowed by seccomp"]
    assert found["Context-switch records"] == 'as for "System call allowed by seccomp"'
    assert "seccomp" in shell.run(confined, "ophelp").stderr
    assert "seccomp" in shell.run(confined, "ocount", "true", status=1).stderr


@pytest.mark.parametrize("word", ["--nonsense", "word"])
def test_check_has_its_own_status_for_a_bad_argument(shell, word):
    shell.run("op-check-perfevents", word, status=255)


def test_a_missing_agent_and_a_closed_directory_are_named(shell, scratch, commands):
    shutil.copy(commands / "op-check-perfevents", scratch)
    (scratch / "closed").mkdir(0o555)
    found = findings(shell, "env", f"PATH={scratch}", ordinary=True,
                     env={"OP_SESSION_DIR": scratch / "closed" / "a" / "b"})
    assert f"cannot write in {scratch}/closed: " in found["Recording in this directory"]
    if not found["Agents and helpers installed"]:
        pytest.skip("opscope is installed, so its agents are found from anywhere")
    assert "cannot find libjprof.so" in found["Agents and helpers installed"]


@pytest.mark.root
@pytest.mark.parametrize("scope, child, stranger", [
    (0, "allow process_vm_readv", "as for"), (1, "allow process_vm_readv", "ptrace_scope=0"),
    (2, "ptrace_scope=1", "ptrace_scope=0"), (3, "reboot", "as for")])
def test_check_explains_a_refusal_to_read_memory(shell, workloads, scope, child, stranger):
    """Yama cannot be set for one process, so seccomp refuses and a stand-in shows the setting."""
    if shell.run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    script = ("cd /proc/sys; mount -t tmpfs none kernel; mkdir kernel/yama; "
              f"echo {scope} >kernel/yama/ptrace_scope; "
              'exec setpriv --bounding-set=-sys_ptrace "$@"')
    confined = workloads.native("without_perf.c", "-DREFUSED=SYS_process_vm_readv", name="no_reads")
    found = findings(shell, "unshare", "--mount", "sh", "-ec", script, "sh", confined)
    assert child in found["Reading a command that operf starts"]
    assert stranger in found["Reading a process that is already running"]
