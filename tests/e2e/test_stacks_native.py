"""C programs with known call chains come out frame for frame."""
import platform
import re
import signal

import pytest

from harness.paths import WORKLOADS
from harness.stacks import (CUT, Chains, assert_nearly_all, check_threads, folded, of_thread,
                            select, share)

OMIT = ("-fomit-frame-pointer",)
KEEP = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")
NO_EH_FRAME = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
DEPTH = 80
RECORD = ("operf", "-F", 5000)
users = pytest.mark.parametrize("ordinary", [False, True], ids=["self", "ordinary"])


def chains(*names):
    return Chains(r"chain_\w+$", [name if name[0] == "~" else f"chain_{name}"
                                  for name in ("run", *names)])


EXPECTED = {
    "inlining": chains("inlining", "outer", "inner", "leaf"),
    "plt": chains("plt", "library", "leaf"),
    "vdso": chains("vdso"),
    "alloca": chains("alloca", "leaf"),
    "realigned": chains("realigned", "leaf"),
    "signal": chains("signal", "~.+", "handler", "leaf"),  # the trampoline is between
    "kernel": chains("kernel"),
}
DEEP = chains("deep", *["descend"] * DEPTH, "leaf")


def program(workloads, *flags, compiler="gcc"):
    library = workloads.library("stacks/chain_library.c", *flags)
    return workloads.native("stacks/chains.c", *flags, library, compiler=compiler)


@users
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_without_frame_pointers(shell, workloads, compiler, ordinary):
    shell.run(*RECORD, program(workloads, *OMIT, compiler=compiler), *EXPECTED, ordinary=ordinary)
    stacks = folded(shell, ordinary=ordinary)
    check_threads(stacks, {name: EXPECTED[name] for name in EXPECTED
                           if name != "kernel" or not ordinary})
    # A prefix would also be what is left if the callers of foreign code were skipped.
    in_clock = select(of_thread(stacks, "vdso"), lambda stack: stack.frames[-1] != "chain_run")
    assert share(in_clock, lambda stack: "chain_vdso" in stack.frames) > 98
    assert share(in_clock, lambda stack: re.search("chain_vdso;[^;]*clock_gettime[^;]*;.",
                                                   ";".join(stack.frames))) > 50


@pytest.mark.parametrize("flags, threads", [
    ((*OMIT, *NO_EH_FRAME), ["inlining", "plt", "alloca", "realigned", "signal"]),
    ((*KEEP, *NO_EH_FRAME, "-g0"), ["plt", "alloca", "signal"]),
], ids=["debug_frame", "frame_pointers"])
def test_without_eh_frame(shell, workloads, flags, threads):
    shell.run(*RECORD, program(workloads, *flags), *threads)
    check_threads(folded(shell), {name: EXPECTED[name] for name in threads})


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has a red zone")
def test_table_that_reads_below_the_stack_pointer(shell, workloads):
    library = workloads.library("stacks/chain_library.c", *OMIT)
    shell.run(*RECORD, workloads.native("stacks/chains.c", *OMIT, library,
                                        WORKLOADS / "stacks/red_zone_x86_64.S"), "red_zone")
    check_threads(folded(shell), {"red_zone": chains("red_zone")})


def test_main_thread_reaches_the_entry_point(shell, workloads):
    shell.run(*RECORD, program(workloads, *OMIT), "-", "inlining")
    stacks = select(folded(shell), EXPECTED["inlining"].touch)
    EXPECTED["inlining"].check(stacks)
    assert_nearly_all(stacks, lambda stack: stack.frames[0] == "_start" and
                      stack.frames[stack.frames.index("chain_run") - 1] == "main")


@pytest.mark.root
def test_kernel_frames_sit_on_top(shell, workloads):
    shell.run(*RECORD, program(workloads, *OMIT), "kernel")
    stacks = select(folded(shell), lambda stack: "vfs_read" in stack.frames)
    assert_nearly_all(stacks, lambda stack: re.search(
        r";chain_run;chain_kernel;([^;]*read;)+.*sys_read;(.*;)?vfs_read", ";".join(stack.frames)))


@users
def test_stack_deeper_than_the_copy_is_marked_and_counted(shell, workloads, ordinary):
    shell.run(*RECORD, program(workloads, *OMIT), "deep", ordinary=ordinary)
    stacks = folded(shell, ordinary=ordinary)
    assert_nearly_all(of_thread(stacks, "deep"), lambda stack: DEEP.allow(stack) or re.fullmatch(
        r"\[cut\](;chain_descend){7,}(;chain_leaf)?(;(?!chain_)[^;]+)*", ";".join(stack.frames)))
    cut = select(stacks, lambda stack: stack.frames[0] == CUT).total()
    assert cut > 0.9 * stacks.total()
    report = shell.run("opreport", "--verbose=stats", ordinary=ordinary)
    line = re.search(r".*copy-exhausted.*", report.stdout + report.stderr)
    assert line, report
    assert any(0.98 * cut <= int(number) <= cut for number in re.findall(r"\d+", line[0])), line[0]


@users
def test_frame_pointers_carry_on_past_the_copy(shell, workloads, ordinary):
    shell.run(*RECORD, program(workloads, *KEEP), "alloca", "deep", ordinary=ordinary)
    stacks = of_thread(folded(shell, ordinary=ordinary), "deep")
    assert_nearly_all(stacks, DEEP.allow)
    assert share(stacks, lambda stack: "chain_leaf" in stack.frames) > 90


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for i386")
def test_32_bit_process(shell, workloads):
    binary = workloads.native("stacks/chain_i386.c", "-m32", *KEEP, "-nostdlib", "-static",
                              "-fno-pie", "-Wl,-e,chain_start")
    if shell.run("env", binary, status=None).returncode:
        pytest.skip("this kernel runs no 32-bit programs")
    shell.run(*RECORD, binary)
    stacks = select(folded(shell), Chains("chain_").touch)
    assert_nearly_all(stacks, lambda stack: [name for name in stack.frames if "chain_" in name] ==
                      ["chain_start", "chain_middle", "chain_leaf"])


def test_a_small_ring_reports_its_loss_and_keeps_stacks_right(shell, workloads):
    recorder = shell.start(*RECORD, "--ring-size=256K", "sh", "-ec",
                           'echo ready; read -r _; "$0" alloca alloca; echo resume; read -r _; '
                           '"$0" plt plt plt', program(workloads, *OMIT))
    recorder.wait_for("ready")
    recorder.signal(signal.SIGSTOP)
    recorder.send("\n")
    recorder.wait_for("resume")
    recorder.signal(signal.SIGCONT)
    recorder.send("\n")
    recorder.wait()
    lost = re.search(r"(\d+) lost", shell.report().header)
    assert lost and int(lost[1]) > 1000
    stacks = select(of_thread(folded(shell), "plt"), EXPECTED["plt"].touch)
    EXPECTED["plt"].check(stacks, least=20)
