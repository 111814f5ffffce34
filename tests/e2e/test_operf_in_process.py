"""operf --trace and --monitor, and the names of slices that processes write themselves."""
import os
import re
import shutil
import signal

import pytest

HOOKS = "-finstrument-functions"
METHODS = ["--trace", "--monitor"]


def program(workloads, method, *flags):
    return workloads.native("known_calls.c", *([HOOKS] if method == "--trace" else []), *flags)


def calls(shell, function, *words):
    rows = shell.run("opreport", "--calls", *words).stdout.splitlines()
    return sum(int(row.split()[0]) for row in rows if re.search(rf"\b{function}\b", row))


def files(shell):
    samples = shell.directory / "oprofile_data" / "samples"
    return sorted(str(path.relative_to(samples)) for path in samples.rglob("*"))


def record_alone(shell, *command):
    shell.run(*command, env={"LD_PRELOAD": shell.commands / ".libs" / "liboptrace.so"})


@pytest.mark.parametrize("ordinary", [False, True])
def test_both_work_where_perf_event_is_denied(shell, workloads, ordinary):
    confined = workloads.native("without_perf.c")
    said = shell.run(confined, "operf", "true", status=1, ordinary=ordinary).stderr
    assert "operf --monitor" in said
    said = shell.run(confined, "operf", "--monitor", program(workloads, "--monitor"), 300,
                     ordinary=ordinary).stderr
    report = shell.report()
    assert report.percent("first_work") > 80 and "opreport:" not in report.warnings
    assert f"{report.samples()} samples in" in said
    assert not list(shell.directory.glob("gmon*"))
    said = shell.run(confined, "operf", "--trace", program(workloads, "--trace"),
                     ordinary=ordinary).stderr
    assert "next: opreport --calls" in said and calls(shell, "first_work") == 100


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("method", METHODS)
def test_a_rebuilt_binary_keeps_its_names(shell, workloads, method, build_id):
    flag = f"-Wl,--build-id={build_id}"
    shutil.copy(program(workloads, method, flag), shell.directory / "app")
    shell.run("operf", method, "./app", 100)
    shutil.copy(program(workloads, method, flag, "-DWORK=second_work"), shell.directory / "app")
    result = shell.run("opreport", "-g", "-l")
    assert re.search(r"known_calls\.c:\d+ .*first_work", result.stdout)
    assert "second_work" not in result.stdout and "has changed" not in result.stderr


def test_names_come_from_the_binary_until_opjitconv_stores_them(shell, workloads):
    app = shell.directory / "app"
    stripped = program(workloads, "--trace", "-rdynamic", "-s", "-Dstatic=", "-DWORK=exported")
    shutil.copy(stripped, app)
    record_alone(shell, app)
    before = files(shell)
    assert calls(shell, "exported") == 100 and files(shell) == before
    app.rename(shell.directory / "away")
    assert "never stored" in shell.run("opreport", "--calls").stderr
    assert "cannot store names" in shell.run("opjitconv").stderr
    (shell.directory / "away").rename(app)
    assert "names.opn: written" in shell.run("opjitconv", "-d").stderr
    assert "names.opn: up to date" in shell.run("opjitconv", "-d").stderr
    app.unlink()
    assert calls(shell, "exported") == 100
    shell.run("opsession", "check")


def test_many_processes_add_to_one_session(shell, workloads):
    said = shell.run("operf", "--trace", program(workloads, "--trace"), 0, 199).stderr
    assert "200 processes" in said and calls(shell, "first_work") == 20000
    assert not [name for name in files(shell) if "/." in name]
    assert sum(name.endswith("names.opn") for name in files(shell)) == 200


def test_a_half_written_slice_is_ignored_and_can_be_removed(shell, workloads):
    shell.run("operf", "--trace", program(workloads, "--trace"), 0, 1)
    one = next(shell.directory.glob("oprofile_data/samples/current/*"))
    one.rename(one.with_name(f".{one.name}"))
    assert calls(shell, "first_work") == 100
    shell.run("opsession", "rm", "current")
    assert not files(shell)


def test_sessions_rotate_and_append(shell, workloads):
    app = program(workloads, "--trace")
    shell.run("operf", "--trace", app)
    shell.run("operf", "--trace", app, 0, 1)
    assert "1 process in" in shell.run("operf", "--trace", "--append", app).stderr
    shell.run("operf", "--trace", "--name=kept", "sh", "-c", f"cd / && {app} 0 0 7", status=7)
    for failing, status in [("true", 2), ("no-such-command", 127)]:
        for flags in [], ["--append"], ["--name=new"]:
            shell.run("operf", "--trace", *flags, failing, status=status)
    assert {name: calls(shell, "first_work", f"session:{name}") for name in files(shell)
            if "/" not in name} == {"current": 300, "previous": 100, "kept": 100}


@pytest.mark.parametrize("method", METHODS)
def test_a_signal_reaches_the_command(shell, method):
    operf = shell.start("operf", method, "sleep", 60)
    operf.wait_for("Profiler started")
    operf.signal(signal.SIGTERM)
    operf.wait(128 + signal.SIGTERM)


@pytest.mark.parametrize("method", METHODS)
def test_what_a_signal_loses_is_told(shell, workloads, method):
    app = program(workloads, method)
    for script in ["kill $$", f"{app} 20; kill $$"]:
        said = shell.run("operf", method, "sh", "-c", script, status=128 + signal.SIGTERM).stderr
        assert "are lost" in said and "catch the signal and call exit()" in said
    assert "are lost" not in shell.run("operf", method, app, 20, 0, 143, status=143).stderr


@pytest.mark.parametrize("method", METHODS)
def test_a_failed_write_keeps_the_exit_status(shell, workloads, method):
    app = program(workloads, method)
    shell.run("operf", method, "sh", "-c", f"ulimit -f 0; exec {app} 20 0 7 2>said", status=7)


@pytest.mark.parametrize("method", METHODS)
def test_a_program_with_address_sanitizer(shell, workloads, method):
    shell.run("operf", method, program(workloads, method, "-fsanitize=address"), 200, 1)
    if method == "--trace":
        assert calls(shell, "first_work") == 200
    else:
        assert shell.report().percent("first_work") > 50


@pytest.mark.parametrize("method, other", [("--trace", "libopmon.so"),
                                           ("--monitor", "liboptrace.so")])
def test_both_libraries_in_one_program(shell, workloads, method, other):
    app = program(workloads, "--trace")
    shell.run("operf", method, "sh", "-c",
              f"LD_PRELOAD={shell.commands}/.libs/{other}:$LD_PRELOAD exec {app} 100 1")
    assert calls(shell, "first_work") == 200


def test_the_users_preload_stays_under_a_prefix_with_a_space(shell, workloads):
    prefix = shell.directory / "my prefix"
    for folder, name in [("bin", "operf"), ("bin", "opjitconv"), ("lib", ".libs/liboptrace.so")]:
        (prefix / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(shell.commands / name, prefix / folder)
    result = shell.run(prefix / "bin" / "operf", "--trace", "sh", "-c",
                       f"echo $LD_PRELOAD; {program(workloads, '--trace')}",
                       env={"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"})
    assert result.stdout == "libm.so.6:liboptrace.so\n" and calls(shell, "first_work") == 100


@pytest.mark.parametrize("method, flags, cause", [("--trace", [], HOOKS),
                                                  ("--trace", [HOOKS, "-static"], "statically"),
                                                  ("--monitor", ["-static-pie"], "statically")])
def test_an_empty_recording_is_explained(shell, workloads, method, flags, cause):
    said = shell.run("operf", method, workloads.native("known_calls.c", *flags), status=2).stderr
    assert cause in said and (HOOKS in said) == (cause == HOOKS)
    assert not (shell.directory / "oprofile_data").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_a_setuid_program_is_explained(shell, workloads):
    app = shutil.copy(program(workloads, "--trace"), shell.directory)
    shutil.chown(app, "nobody")
    os.chmod(app, 0o4755)
    assert "is setuid" in shell.run("operf", "--trace", app, status=None).stderr


@pytest.mark.parametrize("method", METHODS)
def test_options_of_perf_event_are_refused(shell, method):
    for option in ["--events=cpu-clock", "--frequency=9", "--callgraph", "--system-wide", "--pid=1",
                   "--memory", "--duration=1s", "--ring-size=1M"]:
        said = shell.run("operf", method, option, "true", status=1).stderr
        assert f"{option.split('=')[0]} is for recording with perf_event" in said
    assert "give a command" in shell.run("operf", method, status=1).stderr
    assert "contradicts" in shell.run("operf", *METHODS, "true", status=1).stderr
