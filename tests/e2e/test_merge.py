"""opsession merge and scale, and the public library, on real recordings."""
import collections
import shutil

import pytest

from harness.paths import BUILD, SOURCE, need_program


def record(shell, directory, *command):
    (shell.directory / directory).mkdir()
    shell.run("operf", f"--session-dir={directory}", *command)


def stacks(shell, directory):
    lines = shell.run("opexport", f"--session-dir={directory}").stdout.splitlines()
    return collections.Counter({stack: int(count)
                                for stack, count in (line.rsplit(" ", 1) for line in lines)})


def report(shell, directory, *words):
    return shell.report(f"--session-dir={directory}", *words)


@pytest.fixture
def program(shell, workloads):
    """Recorded into a, and from another path into b."""
    path = workloads.native("hot_line.c")
    record(shell, "a", path)
    record(shell, "b", shutil.copy(path, shell.directory))
    return path


def test_weights_paths_and_annotation(shell, program):
    shell.run("opsession", "merge", "-o", "sum", "--weights=1,3", "a", "b")
    a, b, merged = (report(shell, name) for name in ("a", "b", "sum"))
    assert merged.total == a.total + 3 * b.total
    assert [row.symbol for row in merged.rows].count(a.rows[0].symbol) == 1

    shell.run("opsession", "scale", "-o", "third", "--weight=1/3", "a")
    shell.run("opsession", "scale", "-o", "back/", "--weight=3", "--session-dir=third", "current")
    assert stacks(shell, "back") == stacks(shell, "a")
    for option in "-a", "-s":
        listings = [sorted(line for line in shell.run(
            "opannotate", option, "-i", a.rows[0].symbol, f"--session-dir={name}"
        ).stdout.splitlines() if "Command line" not in line) for name in ("a", "back")]
        assert listings[0] == listings[1] and len(listings[0]) > 20

    shell.run("opsession", "scale", "-o", "large", "--weight=99", "a")
    shell.run("opsession", "merge", "-o", "even", "--normalize", "--weights=2,1", "a", "large")
    assert stacks(shell, "even") == {stack: 150 * n for stack, n in stacks(shell, "a").items()}

    before = sorted(shell.directory.rglob("*"))
    for words, cause in [("--weights=1,-1 -o x", "negative"), ("--weights=0,0 -o x", "zero"),
                         ("--weights=1 -o x", "1 weight for 2"), ("--weights=1, -o x", "not a"),
                         ("--weights=1/0,1 -o x", "divides"), ("--weights=1,1e3 -o x", "not a"),
                         ("--weights=1,9999999999999999 -o x", "64 bits"), ("-o x c", "neither"),
                         ("-o a", "exists"), ("-o sum", "exists"), ("", "-o DIR")]:
        assert cause in shell.run("opsession", "merge", *words.split(), "a", "b", status=1).stderr
    assert sorted(shell.directory.rglob("*")) == before


def test_runs_of_java_line_up(shell, workloads, any_jdk):
    for name in "a", "b":
        record(shell, name, any_jdk.java, "-XX:-Inline", "-cp", workloads.java("Lambdas.java"),
               "Lambdas")
    shell.run("opsession", "merge", "-o", "sum", "a", "b")
    expected = collections.Counter()
    for row in report(shell, "a").rows + report(shell, "b").rows:
        if "Lambdas" in row.symbol:
            expected[row.symbol] += row.samples
    rows = [row for row in report(shell, "sum").rows if "Lambdas" in row.symbol]
    assert sorted((row.symbol, row.samples) for row in rows) == sorted(expected.items())
    assert sum("lambda$main" in row.symbol for row in rows) == 2
    assert 1 <= sum("applyAsLong" in row.symbol for row in rows) <= 2
    assert stacks(shell, "sum") == stacks(shell, "a") + stacks(shell, "b")


def test_example_against_the_installed_library(shell, program):
    root = shell.directory / "root"
    shell.run("make", "-C", BUILD, f"DESTDIR={root}", "install-libLTLIBRARIES",
              "install-includeHEADERS", "install-pkgconfigDATA", timeout=600)
    library = next(root.rglob("libopscope.so"))
    exported = shell.run("nm", "-D", "--defined-only", "-j", library).stdout.split()
    assert all(name.startswith("opscope_") and name.endswith("@@OPSCOPE_1")
               for name in exported if name != "OPSCOPE_1")
    flags = shell.run(need_program("pkg-config", "pkgconf"), "--cflags", "--libs", "opscope",
                      env={"PKG_CONFIG_LIBDIR": str(library.parent / "pkgconfig"),
                           "PKG_CONFIG_SYSROOT_DIR": str(root)}).stdout.split()
    if "libasan" in shell.run("readelf", "-d", library).stdout:
        flags.append("-fsanitize=address")
    shell.run("gcc", "-std=c99", "-pedantic", "-Wall", "-Werror", SOURCE / "doc/examples/blend.c",
              *flags, f"-Wl,-rpath,{library.parent}", "-o", "blend")
    printed = shell.run("./blend", "a", "b", "sum", "main").stdout.splitlines()
    a, b, blended = (float(line.split()[0]) for line in printed)
    assert a == sum(n for stack, n in stacks(shell, "a").items() if "main" in stack.split(";")) > 0
    assert blended == (a + 3 * b) / 4
    shell.run("opsession", "merge", "-o", "same", "--weights=.25,0.75", "a", "b")
    assert stacks(shell, "sum") == stacks(shell, "same")
    assert "exists" in shell.run("./blend", "a", "b", "sum", "main", status=1).stderr
