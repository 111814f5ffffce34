"""Native code keeps its name whatever its layout, and whatever becomes of its file."""
import re
import shutil

import pytest

from harness.paths import need_program
from harness.timing import assert_matches_clock, samples_of

LAYOUTS = {"pie": ["-fPIE", "-pie"], "fixed": ["-no-pie"], "static": ["-static"],
           "static-pie": ["-static-pie"], "lld": ["-fuse-ld=lld"],
           "lld-fixed": ["-fuse-ld=lld", "-no-pie"], "no-build-id": ["-Wl,--build-id=none"]}


def plugin(workloads, work):
    return workloads.library("timed_plugin.c", f"-DWORK={work}", "-fno-toplevel-reorder",
                             name=f"lib{work}.so")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(shell, workloads, layout):
    if "lld" in layout:
        need_program("ld.lld", "lld")
    run = shell.run("operf", workloads.native("self_timed.c", *LAYOUTS[layout]), 4)
    assert_matches_clock(shell.report(), run.stdout)


@pytest.mark.parametrize("ordinary", [False, True], ids=["self", "ordinary"])
@pytest.mark.parametrize("fate", ["delete", "memfd"])
def test_library_with_no_file_unloaded_after_100_ms(shell, workloads, scratch, fate, ordinary):
    library = scratch / "libgone.so"
    shell.run("cp", plugin(workloads, "vanishing"), library, ordinary=ordinary)
    run = shell.run("operf", workloads.native("plugin_host.c"), fate, library, "run", 100,
                    ordinary=ordinary)
    assert not library.exists()
    assert_matches_clock(shell.report(), run.stdout)


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build-id", "no-build-id"])
def test_binary_rebuilt_during_and_after_the_run(shell, workloads, scratch, flags):
    first, second, third = (workloads.native("self_timed.c", f"-DPREFIX={prefix}", *flags)
                            for prefix in ("first", "again", "later"))
    run = shell.run("operf", "sh", "-ec", 'for p; do rm -f app; cp "$p" app; ./app 3; done', "sh",
                    first, second)
    shutil.copy(third, scratch / "app")
    report = shell.report()
    assert_matches_clock(report, run.stdout)
    assert not report.find("later_")


def test_another_library_at_the_same_address(shell, workloads):
    run = shell.run("operf", workloads.native("plugin_host.c"), "keep",
                    plugin(workloads, "early"), "run", 300, plugin(workloads, "later"), "run", 150)
    before, after = re.findall(r"address (\S+)", run.stdout)
    assert before == after
    report = shell.report()
    assert_matches_clock(report, run.stdout)
    assert {row.image for row in report.find("^later$")} == {"liblater.so"}


def test_stripped_function_does_not_take_the_previous_name(shell, workloads, scratch):
    library = plugin(workloads, "exported")
    order = re.findall(r" (exported|hidden_work)$", shell.run("nm", "-n", library).stdout, re.M)
    assert order == ["exported", "hidden_work"]
    shell.run("strip", "-o", "libbare.so", library)
    shell.run("operf", workloads.native("plugin_host.c"), "keep", scratch / "libbare.so",
              "run_hidden", 300)
    report = shell.report()
    assert samples_of(report, "exported") == 0
    assert report.samples(r"libbare\.so\+0x") > 240, report


def test_plt_stub(shell, workloads):
    shell.run("operf", workloads.native("libc_calls.c", "-fno-builtin"), "plt")
    assert shell.report().samples("^labs@plt$") > 0


def test_vdso_function(shell, workloads):
    shell.run("operf", workloads.native("libc_calls.c", "-fno-builtin"), "vdso")
    assert shell.report().samples("clock_gettime", r"^\[vdso\]") > 0


@pytest.mark.root
def test_kernel_function(shell):
    shell.run("operf", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100")
    assert shell.report().percent("chacha|random", "kallsyms") > 30


@pytest.mark.root
def test_hidden_kernel_addresses_give_one_row_and_the_reason(shell, scratch):
    (scratch / "zeros").write_text("0000000000000000 T _stext\n0000000000000000 T schedule\n")
    if shell.run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("cannot make a mount namespace")
    shell.run("unshare", "--mount", "sh", "-ec", "mount --bind zeros /proc/kallsyms; "
              "operf dd if=/dev/urandom of=/dev/null bs=1M count=100")
    report = shell.report()
    assert len(report.find("vmlinux|kallsyms")) == 1, report
    assert report.percent("vmlinux|kallsyms") > 50
    assert "kptr_restrict" in report.header + report.warnings


def test_inlined_copies_with_a_hidden_alias_share_the_functions_row(shell, workloads):
    shell.run("operf", workloads.native("hidden_alias.c"))
    assert re.findall(r"\w*stir$", shell.run("opreport", "-l", "--inline").stdout, re.M) == ["stir"]
