"""An archive, once moved and with its originals deleted, gives what the recording gave."""
import os
import shutil
import stat
import sys

import pytest

from harness.paths import WORKLOADS

REPORTS = [("opreport",), ("opreport", "-l", "-f"), ("opreport", "-c"), ("opexport",),
           ("opreport", "-d", "-g"), ("opannotate", "-a")]


def outputs(shell, *words, reports=REPORTS):
    texts = (shell.run(*report, *words).stdout for report in reports)
    return [[line for line in text.split("\n") if "Command line:" not in line] for text in texts]


def build(shell, *flags):
    """Returns the program, in a directory of its own with its source."""
    home = shell.directory / "my app"
    home.mkdir(exist_ok=True)
    shell.run("gcc", "-O1", "-g", *flags, shutil.copy(WORKLOADS / "hot_line.c", home),
              "-o", home / "hot_line")
    return home / "hot_line"


def move_archive(shell, *originals):
    shell.run("tar", "cf", "archive.tar", "-C", "made", ".")
    (shell.directory / "moved").mkdir()
    shell.run("tar", "xf", "archive.tar", "-C", "moved")
    for path in "made", "oprofile_data", *originals:
        shutil.rmtree(shell.directory / path)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_native_program_with_a_debug_file(shell, build_id):
    program = build(shell, f"-Wl,--build-id={build_id}")
    debug_file = shell.directory / "hot_line.debug"
    shell.run("objcopy", "--only-keep-debug", program, debug_file)
    shell.run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program)
    shell.run("operf", program)
    # It is installed after the recording, which therefore has no lines.
    debug_file = debug_file.rename(program.with_suffix(".debug"))
    before = outputs(shell)
    source = outputs(shell, reports=[("opannotate", "-s")])
    assert any("hot_line.c:" in line for line in before[4])

    listed = shell.run("oparchive", "-l").stdout.splitlines()
    assert {str(program), str(debug_file)} < set(listed) and all(map(os.path.isfile, listed))
    shell.run("oparchive", "-o", "made")
    move_archive(shell, program.parent)
    assert outputs(shell, "archive:moved") == before
    assert not list(shell.directory.glob("moved/**/*.c"))
    assert "do not apply" not in shell.run("opgprof", "archive:moved").stderr
    for option in "--session-dir=.", "--root=.":
        assert f"do not apply to archive:{shell.directory}/moved" in \
            shell.run("opreport", option, "archive:moved").stderr
    compared = shell.run("opreport", "-l", "archive:moved", "{", "}", "{", "}")
    assert compared.stderr.count("Using") == 1
    program.parent.mkdir()
    shutil.copy(WORKLOADS / "hot_line.c", program.parent)
    assert outputs(shell, "archive:moved", reports=[("opannotate", "-s")]) == source


def test_generated_code(shell, workloads, any_jdk):
    shell.run("operf", any_jdk.java, "-XX:CompileCommand=dontinline,hot.HotLine::crunch",
              "-cp", workloads.java("hot/HotLine.java", any_jdk), "hot.HotLine")
    reports = [("opreport", "-l"), ("opannotate", "-a", "-t", "20")]
    before = outputs(shell, reports=reports)
    assert any("HotLine" in line and "total:" in line for line in before[1])
    shell.run("oparchive", "-x", "-o", "made")
    assert not list(shell.directory.glob("made/**/libjvm.so"))
    move_archive(shell)
    assert outputs(shell, "archive:moved", reports=reports) == before


def test_the_vdso_travels_too(shell, workloads):
    shell.run("operf", sys.executable, "-c", "import time\nfor _ in range(2000000): time.time()")
    listing = ("opannotate", "-a", "lib-image:*vdso*")
    before = outputs(shell, reports=[listing])
    assert any("total:" in line for line in before[0])
    shell.run("oparchive", "-o", "made", "lib-image:*vdso*")
    shell.env.update(LD_PRELOAD=str(workloads.library("no_vdso.c")),
                     ASAN_OPTIONS="verify_asan_link_order=0")
    assert "total:" not in shell.run(*listing, status=None).stdout
    assert outputs(shell, "archive:made", reports=[listing]) == before


def test_two_builds_of_one_path(shell):
    program = build(shell)
    shell.run("operf", program)
    reports = [("opannotate", "-a", "-x")]
    old = outputs(shell, reports=reports)
    (shell.directory / "old").mkdir()
    shutil.copy(program, shell.directory / "old")
    shell.run("operf", build(shell, "-O0"))
    new = outputs(shell, reports=reports)
    assert "but not its code" in shell.run("oparchive", "-l", "session:previous").stderr

    shell.run("oparchive", "-o", "made", "-p", "old", "session:previous,current")
    move_archive(shell, "old", program.parent)
    assert outputs(shell, "archive:moved", "session:previous", reports=reports) == old
    assert outputs(shell, "archive:moved", reports=reports) == new != old


def test_refusals_and_privacy(shell):
    program = build(shell)
    shell.run("operf", program)
    assert "-o DIR" in shell.run("oparchive", status=1).stderr
    (shell.directory / "oprofile_data").chmod(0o700)
    for _ in range(2):
        shell.run("oparchive", "-o", "made")
    assert stat.S_IMODE((shell.directory / "made").stat().st_mode) == 0o700
    before = outputs(shell, reports=REPORTS[:1])

    shell.run("operf", program)
    assert "another recording" in shell.run("oparchive", "-o", "made", status=1).stderr
    assert outputs(shell, "archive:made", reports=REPORTS[:1]) == before
    shell.run("chmod", "-R", "a+rX", "oprofile_data")
    assert "would replace" in shell.run("oparchive", "-o", "/", ordinary=True, status=1).stderr
