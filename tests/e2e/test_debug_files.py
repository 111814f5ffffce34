"""Names and lines from debug data, wherever it is kept and whenever it arrives."""
import lzma
import re
import shutil
from pathlib import Path

import pytest

from harness import stacks
from harness.paths import BUILD, Unavailable, need_program

BUILD_ID = "0b5c09e0123456789abcdef0123456789abcdef0"
WITH_ID = f"-Wl,--build-id=0x{BUILD_ID}"
WITHOUT_ID = "-Wl,--build-id=none"
BY_ID = f"usr/lib/debug/.build-id/{BUILD_ID[:2]}/{BUILD_ID[2:]}.debug"


def split(shell, program, *options):
    """Leaves a stripped `app` that links to app.debug, and gives that file, out of its sight."""
    (shell.directory / "held").mkdir()
    shell.run("objcopy", "--only-keep-debug", *options, program, "held/app.debug")
    shell.run("objcopy", "--strip-all", "--add-gnu-debuglink=held/app.debug", program, "app")
    return shell.directory / "held/app.debug"


def install(file, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(file, path))


def folded(shell, *words):
    return shell.run("opexport", "--format=folded", *words).stdout


def share(text, pattern):
    counts = [line.rsplit(" ", 1) for line in text.splitlines()]
    return sum(int(n) for stack, n in counts if re.search(pattern, stack)) / \
        sum(int(n) for _, n in counts)


def assert_inlined(shell, *words):
    text = folded(shell, *words)
    assert share(text, r";main;crunch;scramble$") > 0.6, text


def assert_unnamed(shell, *words):
    report = shell.report(*words)
    assert report.percent(r"app\+0x[0-9a-f]+") > 70, report
    assert not report.find("crunch"), report


@pytest.mark.parametrize("flags, options, place", [
    ((WITH_ID, "-gdwarf-4"), ("--compress-debug-sections=zlib-gnu",), "app.debug"),
    ((WITHOUT_ID, "-gdwarf-5"), ("--compress-debug-sections=zlib",), ".debug/app.debug"),
])
def test_names_outlive_the_debug_file(shell, workloads, scratch, flags, options, place):
    debug = install(split(shell, workloads.native("hot_line.c", *flags), *options), scratch / place)
    shell.run("operf", "./app")
    debug.unlink()
    (scratch / "app").unlink()
    assert_inlined(shell)


def test_debug_file_installed_after_the_recording(shell, workloads, scratch):
    debug = split(shell, workloads.native("hot_line.c", WITH_ID))
    shell.run("operf", "./app")
    assert_unnamed(shell)
    other_build = install(workloads.native("hot_line.c"), scratch / "app.debug")
    assert_unnamed(shell)
    install(debug, other_build)
    assert shell.report().percent("crunch") > 70
    assert_inlined(shell)
    other_build.unlink()

    install(debug, scratch / "root" / BY_ID)
    assert_inlined(shell, "--root=root")
    (scratch / "app").unlink()
    assert_inlined(shell, "--root=root")


def test_without_a_build_id_the_crc_decides(shell, workloads, scratch):
    debug = split(shell, workloads.native("hot_line.c", WITHOUT_ID, "-gdwarf-5"))
    (scratch / "app.debug").write_bytes(debug.read_bytes() + b"\0")
    shell.run("operf", "./app")
    assert_unnamed(shell)
    install(debug, scratch / "app.debug")
    assert_inlined(shell)

    (scratch / "app").rename(debug.parent / "app")
    assert_unnamed(shell)
    assert_inlined(shell, "--image-path", scratch)


@pytest.mark.parametrize("damaged", [False, True])
def test_mini_debug_information(shell, workloads, scratch, damaged):
    program = workloads.native("hot_line.c", WITH_ID)
    shell.run("objcopy", "--only-keep-debug", program, "mini")
    shell.run("objcopy", "--strip-debug", "mini")
    packed = lzma.compress((scratch / "mini").read_bytes())
    (scratch / "mini").write_bytes(packed[:-40] if damaged else packed)
    shell.run("objcopy", "--strip-all", "--add-section=.gnu_debugdata=mini", program, "app")
    shell.run("operf", "./app")
    if damaged:
        assert_unnamed(shell)
    else:
        assert shell.report().percent("crunch") > 70


def test_dwz(shell, workloads, scratch):
    program = workloads.native("hot_line.c", WITH_ID)
    copies = [install(program, scratch / name) for name in ("one", "two")]
    shell.run(need_program("dwz", "dwz"), "-m", "common", "-M", "shared/common", *copies)
    install(split(shell, copies[0]), scratch / "app.debug")
    shell.run("operf", "./app")
    result = shell.run("opexport", "--format=folded")
    assert share(result.stdout, ";main;crunch$") > 0.6
    assert "made by dwz, which was not found" in result.stderr

    shared = install(scratch / "common", scratch / "shared/common")
    assert_inlined(shell)
    shell.run("operf", "./app")
    shared.unlink()
    assert_inlined(shell)


def test_unwinding_by_a_split_debug_frame(shell, workloads, scratch):
    # Reading the code cannot find the caller of a function that never returns.
    (scratch / "endless.c").write_text("""
        #include <stdlib.h>
        #include <time.h>
        __attribute__((noinline)) void spin(void) {
            for (volatile int i = 1; i % 1000000 || clock() < CLOCKS_PER_SEC / 4; i++);
            exit(0);
        }
        __attribute__((noinline)) void enter(void) { spin(); }
        int main(void) { enter(); }""")
    shell.run("gcc", "-O2", "-g", "-fno-asynchronous-unwind-tables", "-fomit-frame-pointer",
              "endless.c", "-o", "endless")
    debug = split(shell, "endless")
    shell.run("operf", "./app")
    install(debug, scratch / "app.debug")
    assert share(folded(shell), ";main;enter;spin") < 0.1
    shell.run("operf", "./app")
    found = stacks.folded(shell)
    assert stacks.share(found, lambda stack: stack.is_whole and
                        stack.frames[-3:] == ("main", "enter", "spin")) > 0.7, found


@pytest.mark.root
def test_debug_file_in_the_root_of_the_process(shell, workloads, scratch):
    debug = split(shell, workloads.native("hot_line.c", WITH_ID, "-static"))
    jail = scratch / "jail"
    install(scratch / "app", jail / "app")
    link = install(debug, jail / BY_ID)
    link.rename(jail / "kept")
    link.symlink_to("/kept")
    shell.run("operf", "chroot", jail, "/app")
    assert_inlined(shell)

    link.unlink()
    link.symlink_to(debug)
    shell.run("operf", "chroot", jail, "/app")
    assert not shell.report().find("crunch")


@pytest.mark.root
def test_lines_of_a_debug_package_are_left_to_reports(shell, workloads, scratch):
    if shell.run("unshare", "--mount", "test", "-d", "/usr/lib/debug", status=None).returncode:
        raise Unavailable("needs a mount namespace and /usr/lib/debug")
    install(split(shell, workloads.native("hot_line.c", WITH_ID)), scratch / "root" / BY_ID)
    installed = ("unshare", "--mount", "sh", "-c",
                 'mount --bind root/usr/lib/debug /usr/lib/debug && exec "$@"', "sh")
    shell.run(*installed, "operf", "./app")
    assert share(folded(shell), ";main;crunch$") > 0.6
    (scratch / "app").unlink()
    text = shell.run(*installed, "opexport", "--format=folded").stdout
    assert share(text, ";main;crunch;scramble$") > 0.6, text


@pytest.mark.root
def test_debuginfod(shell, workloads, scratch):
    if "#define HAVE_ELFUTILS_DEBUGINFOD_H" not in (BUILD / "config.h").read_text():
        raise Unavailable("built without debuginfod (package libdebuginfod-dev)")
    if shell.run("unshare", "--net", "true", status=None).returncode:
        raise Unavailable("cannot make a network namespace")
    debug = split(shell, workloads.native("hot_line.c", WITH_ID))
    # The server listens on every interface, so it gets a network that has only loopback.
    server = shell.start("unshare", "--net", "sh", "-c", '"$0" link set lo up && exec "$@"',
                         need_program("ip", "iproute2"), need_program("debuginfod", "debuginfod"),
                         "-vvv", "-d", scratch / "index", "-p", 8002, "-F", debug.parent)
    server.wait_for(BUILD_ID)
    beside_server = ("nsenter", "--net", "--target", server.pid, "env", "no_proxy=127.0.0.1",
                     "DEBUGINFOD_URLS=http://127.0.0.1:8002",
                     f"DEBUGINFOD_CACHE_PATH={scratch}/cache")
    shell.run(*beside_server, "operf", "./app")
    assert not (scratch / "cache").exists()
    assert_unnamed(shell)
    text = shell.run(*beside_server, "opexport", "--format=folded").stdout
    assert share(text, ";main;crunch;scramble$") > 0.6, text


KERNEL_SOURCE = """volatile int counter;
static inline __attribute__((always_inline)) void bump(void) { counter = 0x5a5a; }
void first(void) { counter = 1; }
__attribute__((section(".text.unlikely"))) void sampled(void) { bump(); }
__asm__(".text; .globl _stext; _stext:");
"""
LOADED = 0xffffffffc0123000


def build_kernel_code(shell, name, *flags):
    (shell.directory / "toy.c").write_text(KERNEL_SOURCE)
    (shell.directory / name).parent.mkdir(parents=True, exist_ok=True)
    shell.run("gcc", "-O2", "-g", "-nostdlib", "-fno-pie", "-no-pie", "-fcf-protection=none",
              "toy.c", "-o", name, *flags)
    listing = shell.run("nm", name).stdout
    return {line.split()[2]: int(line.split()[0], 16) for line in listing.splitlines()}


def record_kernel(shell, image, start, sample, *symbol):
    shell.run(BUILD / "tests/unit/kernel_slice", image, BUILD_ID, f"{start:x}", f"{sample:x}",
              *symbol)
    (shell.directory / "oprofile_data").mkdir()
    (shell.directory / "samples").rename(shell.directory / "oprofile_data/samples")


def assert_kernel_code_is_known(shell, *words):
    assert folded(shell, *words).endswith(";sampled;bump 100\n")
    assert re.search(r"100 100\.0+ .*0x5a5a", shell.run("opannotate", "-a", *words).stdout)
    assert re.search(r"100 100\.0+ .*void bump", shell.run("opannotate", "-s", *words).stdout)


@pytest.mark.parametrize("packer", [None, "xz", "zstd", "gzip", "split"])
def test_module(shell, scratch, packer):
    module = "modules/fs/toy-fs.ko"
    build_kernel_code(shell, "modules/a/toy_fs.ko", "-r", "-Dbump=other", "-Wl,--build-id")
    build_kernel_code(shell, module, "-r", WITH_ID)
    if packer == "split":
        (scratch / "root" / BY_ID).parent.mkdir(parents=True)
        shell.run("objcopy", "--only-keep-debug", "--compress-debug-sections", module,
                  f"root/{BY_ID}")
        shell.run("strip", "--strip-debug", module)
    elif packer:
        shell.run(need_program(packer, "xz-utils" if packer == "xz" else packer), module)
        (scratch / module).unlink(missing_ok=True)
    record_kernel(shell, "/toy_fs", 0, LOADED, "sampled", f"{LOADED:x}", "b")
    assert folded(shell).endswith(";sampled 100\n")
    assert folded(shell, "-p", "modules/a").endswith(";sampled 100\n")
    assert_kernel_code_is_known(shell, "-p", "modules", *["-R", "root"] * (packer == "split"))


@pytest.mark.parametrize("image", ["/proc/kallsyms", "/moved/vmlinux"])
def test_vmlinux_at_a_random_address(shell, image):
    symbols = build_kernel_code(shell, "boot/vmlinux", WITH_ID, "-static", "-Wl,-e,first")
    record_kernel(shell, image, LOADED, LOADED + symbols["sampled"] - symbols["_stext"])
    assert "sampled" not in folded(shell)
    assert shell.report("-p", "boot").samples("sampled") == 100
    assert_kernel_code_is_known(shell, "-p", "boot")


@pytest.mark.root
def test_recording_with_a_vmlinux(shell, scratch):
    """The stand-in has the running kernel's build-id, and one function as large as any kernel."""
    notes = Path("/sys/kernel/notes").read_bytes()
    found = re.search(rb"\x14\0\0\0\x03\0\0\0GNU\0(.{20})", notes, re.DOTALL)
    if not found:
        raise Unavailable("this kernel has no build-id")
    (scratch / "all.s").write_text(""".globl _stext; .type everything, %function
        _stext: everything: .skip 40 << 20; .size everything, . - everything""")
    shell.run("gcc", "-nostdlib", "-static", "-Wl,-e,_stext", f"-Wl,--build-id=0x{found[1].hex()}",
              "all.s", "-o", "vmlinux")
    shell.run("operf", "-k", "vmlinux", "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=4k")
    (scratch / "vmlinux").unlink()
    assert shell.report().percent("everything", "vmlinux") > 50

    build_kernel_code(shell, "vmlinux", WITH_ID, "-static", "-Wl,-e,first")
    refusal = shell.run("operf", "-k", "vmlinux", "true", status=None)
    assert refusal.returncode and "is not the profiled kernel" in refusal.stderr
