"""Processes in other namespaces, chroots and cgroups."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness.paths import WORKLOADS, need_program
from harness.shell import wait_until
from harness.stacks import folded, select
from harness.timing import assert_matches_clock, own_times

pytestmark = pytest.mark.root

PIDS = ["--pid", "--fork", "--kill-child", "--mount-proc"]
AHEAD = ["--time", "--fork", "--monotonic=100000", "--boottime=5000"]
BEHIND = ["--time", "--fork", "--monotonic=-20"]
# The scratch directory may be in /tmp, and stays reachable as the current one.
PRIVATE_TMP = "mount -t tmpfs none /tmp"
# A root whose /tmp is an absolute link, which leads nowhere outside it.
CHROOT = """mkdir root; mount -t tmpfs none root; mkdir root/private root/proc
    chmod 1777 root/private; ln -s /private root/tmp; mount -t proc none root/proc
    for name in /*; do
        if [ -d $name -a ! -e root$name -a $name != /tmp ]; then
            mkdir root$name; mount --rbind $name root$name
        fi
    done
    set -- chroot root "$@"
"""
NODE_WORK = r"containedWork"


def unshare(shell, *options, script=":", **how):
    """The words that run a command in new namespaces, after the script."""
    if shell.run("unshare", *options, "true", status=None, **how).returncode:
        pytest.skip(f"cannot unshare {' '.join(options)}")
    return ["unshare", *options, "sh", "-ec", f'{script}\nexec "$@"', "sh"]


def node(*flags, rounds=12):
    source = (WORKLOADS / "contained.js").read_text()
    return [need_program("node", "nodejs"), *flags, "-e", source, rounds]


def first_child(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    if not children.exists():
        pytest.skip("the kernel lacks CONFIG_PROC_CHILDREN")
    return wait_until(children.read_text, "unshare to fork").split()[0]


def test_daemon_names_node_and_a_jvm_after_their_containers_have_gone(shell, daemon, workloads,
                                                                      any_jdk):
    shell.run("cp", "-r", workloads.java("SelfTimed.java"), "classes")
    # The JVM would make a relative class path absolute.
    inside = unshare(shell, *PIDS, script=f"{PRIVATE_TMP}; cp -r classes /tmp; cd /tmp")
    daemon.control("--start", "--frequency=499")
    jvm = shell.start(*inside, any_jdk.java, "-cp", "classes", "SelfTimed", 10)
    script = shell.start(*inside, *node("--perf-basic-prof"))
    objects = [rf"^{first_child(process)}\.jo$" for process in (jvm, script)]
    script.wait()
    times = own_times(jvm.wait().stdout)
    daemon.control("--shutdown")
    report = daemon.report()
    assert times and all(report.find(name, objects[0]) for name in times), report
    assert report.samples(NODE_WORK, objects[1]) > 20, report


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node_in_a_chroot_whose_tmp_is_a_link(shell, flag):
    inside = unshare(shell, *PIDS, *AHEAD, script=CHROOT)
    shell.run("operf", "--no-jit-agent", *inside, *node(flag))
    report = shell.report()
    assert report.samples(NODE_WORK, r"\.jo$") > 10 * report.samples(image="^anon "), report


@pytest.mark.parametrize("options", [["--mount"], PIDS], ids=["mount", "pid"])
def test_a_map_written_at_exit_in_a_private_tmp(shell, workloads, options):
    shell.run("cp", workloads.native("mapped_jit.c"), "jit")
    inside = unshare(shell, *options, script=f"{PRIVATE_TMP}; cp jit /tmp; cd /tmp")
    run = shell.run("operf", *inside, "setpriv", "--reuid=4321", "./jit", "run:0:first:600",
                    "name:0:first")
    assert_matches_clock(shell.report(), run.stdout)


@pytest.mark.parametrize("plant, reason", [
    ("mkfifo $map", "regular file"), ("touch /tmp/real; ln -s real $map", "link"),
    ("touch $map; chown 4321 $map", "belongs to user 4321")])
def test_a_planted_map_is_refused(shell, plant, reason):
    inside = unshare(shell, *PIDS, script=f"{PRIVATE_TMP}; map=/tmp/perf-1.map; {plant}; cd /")
    shell.run("operf", "--no-jit-agent", *inside, *node(rounds=4))
    assert re.search(f"ignoring a JIT log.*perf-1.map.*{reason}", shell.report().warnings)


@pytest.mark.parametrize("outside, inside", [([], AHEAD), (AHEAD + PIDS, BEHIND)],
                         ids=["jvm", "operf-too"])
def test_agent_in_a_time_namespace(shell, workloads, any_jdk, outside, inside):
    """Thread names count only if their times fall within the threads' lives."""
    run = shell.run(*unshare(shell, *outside), "operf", *unshare(shell, *inside), any_jdk.java,
                    "-cp", workloads.java("ThreadNames.java"), "ThreadNames")
    assert_threads_named(shell, run)


def assert_threads_named(shell, run):
    names = {line.split(" ", 1)[1] for line in run.stdout.splitlines()}
    working = select(folded(shell), lambda stack: "ThreadNames.work" in stack.frames)
    assert len(names) == 6 and {stack.thread for stack in working} == names


def test_agent_as_a_mapped_user_with_its_own_pids(shell, workloads, any_jdk):
    inside = unshare(shell, "--map-root-user", *PIDS, ordinary=True)
    run = shell.run("operf", "setpriv", "--reuid=4321", "--regid=4321", "--clear-groups", *inside,
                    any_jdk.java, "-cp", workloads.java("ThreadNames.java"), "ThreadNames")
    assert_threads_named(shell, run)


def test_a_foreign_proc_is_refused(shell):
    run = shell.run(*unshare(shell, "--pid", "--fork"), "operf", "true", status=1)
    assert "--mount-proc" in run.stderr


@pytest.fixture
def make_cgroup(shell):
    """Makes a cgroup where perf events look, or under version 1's controller of that name."""
    made = []

    def make(name, controller=None):
        mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
        tops = [mount[1] for mount in mounts if mount[2] == "cgroup" and
                (controller or "perf_event") in mount[3].split(",")]
        tops += [mount[1] for mount in mounts if mount[2] == "cgroup2" and not controller]
        if not tops or not os.access(tops[0], os.W_OK):
            pytest.skip(f"no writable hierarchy has {controller or 'perf_event'}")
        made.append(Path(tops[0]) / f"opscope-test-{os.getpid()}-{name}")
        made[-1].mkdir()
        return made[-1]

    yield make
    shell.close()
    for path in filter(Path.exists, made):
        wait_until(lambda: not (path / "cgroup.procs").read_text(), f"{path} to empty")
        path.rmdir()


def entering(cgroup):
    return ["sh", "-ec", 'echo $$ > "$0/cgroup.procs"; exec "$@"', cgroup]


def test_short_processes_in_a_cgroup_that_is_gone_when_they_are_read(shell, workloads, make_cgroup):
    program = workloads.native("self_timed.c", "-DPREFIX=brief")
    recorder = shell.start("operf", "-s")
    recorder.wait_for("Profiler started")
    recorder.signal(signal.SIGSTOP)
    cgroup = make_cgroup("brief")
    shell.run(*entering(cgroup), program, 1)
    cgroup.rmdir()
    recorder.signal(signal.SIGCONT)
    recorder.signal(signal.SIGINT)
    recorder.wait()
    assert (shell.report(f"cgroup:/{cgroup.name}").samples("brief_") ==
            shell.report().samples("brief_") > 0)


def test_a_container_is_known_by_its_id(shell, workloads, make_cgroup):
    cgroup = make_cgroup(f"docker-{'0123456789abcdef' * 4}.scope")
    run = shell.run("operf", *entering(cgroup), workloads.native("self_timed.c"), 5)
    assert_matches_clock(shell.report("cgroup:0123456789ab"), run.stdout)
    heaviest = shell.run("opreport", "--by=cgroup", "-n").stdout.splitlines()[0]
    assert f" 0123456789ab (path /{cgroup.name}" in heaviest


def test_version_1_names_a_process_that_version_2_does_not(shell, workloads, make_cgroup):
    if re.search(r"^0::/.|perf_event.*:/.", Path("/proc/self/cgroup").read_text(), re.M):
        pytest.skip("the tests run in a cgroup that would take precedence")
    cgroup = make_cgroup("old", "name=systemd")
    run = shell.run("operf", *entering(cgroup), workloads.native("self_timed.c"), 5)
    assert_matches_clock(shell.report(f"cgroup:/{cgroup.name}"), run.stdout)


@pytest.mark.parametrize("by_directory", [False, True])
def test_operf_samples_only_the_cgroup(shell, workloads, make_cgroup, by_directory):
    cgroup = make_cgroup("chosen")
    programs = [workloads.native("self_timed.c", f"-DPREFIX={word}")
                for word in ("within", "other")]
    recorder = shell.start("operf", f"--cgroup={cgroup if by_directory else '/' + cgroup.name}")
    recorder.wait_for("Profiler started")
    other = shell.start(programs[1], 3)
    run = shell.run(*entering(cgroup), programs[0], 5)
    other.wait()
    recorder.signal(signal.SIGINT)
    recorder.wait()
    report = shell.report()
    assert_matches_clock(report, run.stdout)
    assert not report.find("other_")


def test_cgroup_errors_name_the_cause(shell, make_cgroup):
    cgroup = make_cgroup("denied")
    for path, cause in [("/no/such", "there is no cgroup"), ("/..", "there is no cgroup"),
                        ("", "empty")]:
        assert cause in shell.run("operf", f"--cgroup={path}", status=1).stderr
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 0:
        run = shell.run("operf", f"--cgroup={cgroup}", ordinary=True, status=1)
        assert "same privilege" in run.stderr and "CAP_PERFMON" in run.stderr


@pytest.mark.root
def test_wall_time_of_a_cgroup(shell, workloads, make_cgroup):
    cgroup = make_cgroup("wall")
    for name, prefix in ("inside", entering(cgroup)), ("outside", []):
        shell.start(*prefix, workloads.native("waits.c", name=name), "idle", 2).wait_for("waiting")
    shell.run("operf", "--wall", f"--cgroup={cgroup}", "--duration=0.5s")
    text = shell.run("opexport", "--format=folded", "--threads", "event:wall").stdout
    assert {line.split(";")[0] for line in text.splitlines()} == {"inside"}
    assert ";idler;reading;" in text
