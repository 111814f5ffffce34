"""opannotate and opjitconv on real programs, checked against binutils."""
import os
import re
import shutil
import time
import zipfile

import pytest

from harness.paths import WORKLOADS, need_program

JAVA_SOURCE = WORKLOADS / "hot" / "HotLine.java"
CRUNCH = "Lhot/HotLine;crunch(J)J"
MARGIN = re.compile(r"(?: {14}| *(\d+) [ \d.e-]{7}) :(.*)")
INSTRUCTION = re.compile(r" *[0-9a-f]+:\t")


def annotated(text):
    """(samples, text) for each line that has a margin."""
    matches = map(MARGIN.fullmatch, text.split("\n"))
    return [(int(match[1] or 0), match[2]) for match in matches if match]


def symbols(listing):
    """(address, name, total, lines) for each symbol of an assembly listing."""
    pattern = r"^([0-9a-f]{16}) <(.*)>: /\* .* total: +(\d+) .*\n((?:.{14} :.+\n)+)"
    return [(int(address, 16), name, int(total),
             [line for line in annotated(body) if INSTRUCTION.match(line[1])])
            for address, name, total, body in re.findall(pattern, listing, re.MULTILINE)]


def line_number(path, mark):
    return next(n for n, line in enumerate(path.read_text().split("\n"), 1) if mark in line)


def build_c(shell, *flags):
    shell.run("gcc", "-O1", *flags, shell.directory / "hot_line.c", "-o", "hot_line")


def record_c(shell, *flags):
    shutil.copy(WORKLOADS / "hot_line.c", shell.directory)
    build_c(shell, *flags)
    shell.run("operf", "./hot_line")
    return shell.directory / "hot_line.c"


def record_java(shell, workloads, jdk, *flags):
    """Returns the JIT object."""
    shell.run("operf", jdk.java, *flags, "-XX:CompileCommand=dontinline,hot.HotLine::crunch",
              "-cp", workloads.java("hot/HotLine.java", jdk), "hot.HotLine")
    (jit_object,) = shell.directory.glob("oprofile_data/samples/current/*/*.jo")
    return jit_object


def test_c_source(shell):
    source = record_c(shell, "-g")
    listing = shell.run("opannotate", "-s").stdout
    assert listing.startswith("/* \n * Command line: opannotate -s \n * \n")
    assert re.search(rf' \*/\n/\* \n \* Total samples for file : "{source}"\n \* \n'
                     r" \* +\d+ [\d.]{7}\n \*/\n\n\n {15}:// Spends", listing)
    original = source.read_text().splitlines()
    lines = annotated(listing)[:len(original)]
    assert [re.sub(r" /\* \w+ total: .*", "", text) for _, text in lines] == original
    total = int(re.search(r":\{ /\* crunch total: +(\d+) ", listing)[1])
    assert lines[line_number(source, "// hot") - 1][0] > 0.7 * total > 100


def test_c_assembly_is_objdumps(shell):
    record_c(shell)
    found = {name: (total, lines)
             for _, name, total, lines in symbols(shell.run("opannotate", "-a").stdout)}
    total, lines = found["crunch"]
    dump = shell.run("objdump", "--disassemble=crunch", "--no-show-raw-insn", "hot_line").stdout
    assert [text for _, text in lines] == re.findall(r"^ +[0-9a-f]+:\t.*", dump, re.MULTILINE)
    assert sum(count for count, _ in lines) == total > 100


def test_rebuilt_binary_is_not_annotated(shell):
    source = record_c(shell, "-g")
    source.write_text("// a new first line\n" + source.read_text())
    build_c(shell, "-g", "-O2")
    assembly = shell.run("opannotate", "-a", status=None)
    assert "<crunch>" not in assembly.stdout
    assert re.search("cannot disassemble .*hot_line", assembly.stderr)
    listing = shell.run("opannotate", "-s")
    assert "scramble(x)" not in listing.stdout
    assert "hot_line.c has changed" in listing.stderr


def test_moved_source_with_odd_line_endings(shell):
    source = record_c(shell, "-g")
    hot = line_number(source, "// hot")
    moved = shell.directory / "moved" / source.name
    moved.parent.mkdir()
    moved.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    os.utime(moved, (time.time() + 5,) * 2)
    source.unlink()
    missing = shell.run("opannotate", "-s")
    assert str(source) in missing.stderr and "--search-dirs" in missing.stderr
    assert max(annotated(missing.stdout))[1] == f"/* line {hot} */"
    found = shell.run("opannotate", "-s", "--search-dirs=moved")
    assert max(annotated(found.stdout))[1].endswith("// hot")
    assert annotated(found.stdout)[0][1].startswith("// Spends")
    assert "is newer" in found.stderr


@pytest.mark.parametrize("words, hint", [
    ("", "--source"), ("-a -o out", "--output-dir"), ("-s -b /x", "--search-dirs"),
    ("-a --include-file=x", "--include-symbols"), ("-s --objdump-params=-l", "--assembly"),
    ("-a --objdump-params=-M", "missing argument"), ("-s --color=red", "never")])
def test_bad_options(shell, words, hint):
    assert hint in shell.run("opannotate", *words.split(), status=1).stderr


def test_sources_keep_their_line_numbers(shell):
    source = record_c(shell, "-g")
    text = source.read_text().replace("Spends", "Sp\xe9nds\x85")
    expected = [count for count, _ in annotated(shell.run("opannotate", "-s", "-t", 50).stdout)]
    for contents in (text.encode("latin-1"), text.encode("utf-8-sig"), text.encode("utf-16"),
                     text.replace("\n", "\r\n").encode(), text.replace("\n", "\r").encode(),
                     text.rstrip().encode()):
        source.write_bytes(contents)
        lines = annotated(shell.run("opannotate", "-s", "-t", 50).stdout)
        assert [count for count, _ in lines] == expected
        assert lines[0][1].startswith("// Sp") and max(lines)[1].endswith("// hot")


def test_output_directory_and_base_directories(shell):
    source = record_c(shell, "-g")
    original = source.read_text()
    assert "source itself" in shell.run("opannotate", "-s", "-o", "/", "--include-file=hot_*",
                                        status=1).stderr
    assert source.read_text() == original

    copy = shell.directory / "tree" / source.name
    copy.parent.mkdir()
    copy.write_text(original.replace("// hot", "// hot copy"))
    os.utime(copy, (1, 1))
    result = shell.run("opannotate", "-s", "-o", "out", "-b", shell.directory, "-d", "tree")
    assert result.stdout == "" and "hot_line.c" not in result.stderr
    written = (shell.directory / f"out{copy}").read_text()
    assert max(annotated(written))[1].endswith("// hot copy")
    assert written.split("\n")[line_number(source, "// hot") - 1].endswith("// hot copy")
    assert written.index("return 0;") < written.index("Total samples") < written.index("Command")


def test_sources_below_the_root(shell):
    source = record_c(shell, "-g")
    moved = shell.directory / f"root{shell.directory}"
    moved.mkdir(parents=True)
    for path in source, source.with_suffix(""):
        path.rename(moved / path.name)
    assert samples_after(shell.run("opannotate", "-sa", "--root=root").stdout, "// hot") > 100


def test_assembly_needs_no_stacks(shell, workloads):
    shell.run("operf", "--no-callgraph", workloads.native("hot_line.c"))
    result = shell.run("opannotate", "-a", "-i", "crunch")
    assert "<crunch>:" in result.stdout and "stack" not in result.stderr


def test_filters(shell):
    record_c(shell, "-g")
    by_folder = shell.run("opannotate", "-s", f"--include-file={shell.directory.name}")
    assert "// hot" in by_folder.stdout
    assert "// hot" not in shell.run("opannotate", "-s", "--exclude-file=x,hot*.c",
                                     status=None).stdout
    assert "hot_line.c" in shell.run("opannotate", "-s", "--include-file=line.c", status=1).stderr
    assert "reach 50% of" in shell.run("opannotate", "-s", "-t", 50).stdout
    for words in ("-t", 50), ("-i", "crunch"):
        listing = shell.run("opannotate", "-a", *words).stdout
        assert [name for _, name, _, _ in symbols(listing)] == ["crunch"]
    assert re.search(r"crunch total: +\d+ 100.000", listing)
    assert "<crunch>:" not in shell.run("opannotate", "-a", "-e", "crunch", status=None).stdout


def test_objdump_params(shell):
    record_c(shell)
    result = shell.run("opannotate", "-a", "-i", "crunch",
                       "--objdump-params=-M intel,--show-raw-insn --visualize-jumps")
    assert "ignoring --visualize-jumps" in result.stderr
    if os.uname().machine != "x86_64":
        pytest.skip("the Intel syntax is for x86")
    dump = shell.run("objdump", "--disassemble=crunch", "-wMintel", "hot_line").stdout
    assert ([text for _, text in symbols(result.stdout)[0][3]] ==
            re.findall(r"^ +[0-9a-f]+:\t.*", dump, re.MULTILINE))


def test_colour_and_warnings_in_one_stream(shell):
    source = record_c(shell, "-g")
    terminal = ("python3", "-c", "import pty; pty.spawn(['opannotate', '-s'])")
    coloured = shell.run(*terminal, env={"TERM": "xterm", "NO_COLOR": ""}).stdout
    assert re.search(r"\n\x1b\[1;31m +\d+ .*// hot\x1b\[m\r\n", coloured)
    plain = shell.run(*terminal, env={"TERM": "xterm", "NO_COLOR": "1"}).stdout
    assert "// hot" in plain and "\x1b" not in plain

    source.unlink()
    mixed = shell.run("sh", "-c", "opannotate -s -a --objdump-params=-l 2>&1 | cat").stdout
    assert mixed.rindex(":\t") < mixed.index("\nopannotate: warning: source not found")
    assert not re.search(".opannotate: warning", mixed)


def samples_after(listing, mark):
    """The samples of the instructions that follow source lines with this mark."""
    total, below = 0, False
    for count, text in annotated(listing):
        if not INSTRUCTION.match(text):
            below = mark in text
        elif below:
            total += count
    return total


@pytest.mark.parametrize("compiler, package, name, flags, function", [
    ("gcc", "gcc", "hot_line.c", ["-O1"], "crunch"),
    ("g++", "g++", "hot_line.c", ["-O1", "-xc++"], "crunch(unsigned long)"),
    ("rustc", "rustc", "hot_line.rs", ["-O"], "hot_line::crunch")])
def test_interleaved(shell, compiler, package, name, flags, function):
    shell.run(need_program(compiler, package), "-g", *flags, WORKLOADS / name, "-o", "hot_line")
    shell.run("operf", "./hot_line")
    count, text = max(annotated(shell.run("opannotate", "-s").stdout))
    listing = shell.run("opannotate", "-s", "-a").stdout
    total = int(re.search(rf">: /\* {re.escape(function)} total: +(\d+)", listing)[1])
    assert text.endswith("// hot") and count > 0.7 * total > 50
    assert samples_after(listing, "// hot") == count
    hot = line_number(WORKLOADS / name, "// hot")
    assert re.search(rf"inlined \S*scramble at \S*{name}:{hot} ", listing)


@pytest.mark.jdks(17, 25)
@pytest.mark.parametrize("inlined", [True, False], ids=["inlined", "called"])
def test_java_time_lands_on_its_line_and_loop(shell, workloads, jdk, inlined):
    record_java(shell, workloads, jdk,
                f"-XX:CompileCommand={'' if inlined else 'dont'}inline,hot.HotLine::scramble")
    source = shell.run("opannotate", "-s", "-d", WORKLOADS, "--include-file=HotLine.java").stdout
    counts = [count for count, _ in annotated(source)]
    hot = line_number(JAVA_SOURCE, "// hot")
    assert counts[hot - 1] > 0.7 * sum(counts) > 200

    listing = shell.run("opannotate", "-s", "-a", "-d", WORKLOADS).stdout
    assert samples_after(listing, "// hot") > 0.7 * sum(counts)
    assert re.search(r":/\* compilation \d+, tier 4 ", listing)
    assert re.search(r":/\* compilation \d+, tier 4 ", shell.run("opannotate", "-a").stdout)
    _, name, total, lines = max((symbol for symbol in symbols(listing) if "hot/" in symbol[1]),
                                key=lambda symbol: symbol[2])
    divisions = [i for i, (_, text) in enumerate(lines) if re.search(r"\t[isu]?div", text)]
    near = {i + step for i in divisions for step in range(4)}
    assert sum(count for i, (count, _) in enumerate(lines) if i in near) > 0.6 * total
    if inlined:
        assert name == CRUNCH
        assert f"/*   inlined hot.HotLine.scramble at hot/HotLine.java:{hot} */" in listing
    else:
        assert "scramble" in name
        caller = shell.run("opannotate", "-a", "-i", CRUNCH).stdout
        assert "# calls long hot.HotLine.scramble(long, long)" in caller


def test_source_jars(shell, workloads, any_jdk):
    record_java(shell, workloads, any_jdk)
    jar = shell.directory / ".m2" / "1.0" / "hot-1.0-sources.jar"
    jar.parent.mkdir(parents=True)
    with zipfile.ZipFile(jar, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("other/HotLine.java", "package other;\n" + "// decoy\n" * 30)
        archive.write(JAVA_SOURCE, "some.module/hot/HotLine.java")
    (shell.directory / "cut.jar").write_bytes(jar.read_bytes()[:100])
    for place in jar, ".m2":
        result = shell.run("opannotate", "-s", "-d", f"cut.jar,{place}")
        assert "// hot" in max(annotated(result.stdout))[1]
        assert result.stderr.count("cannot read sources from cut.jar") == 1
    shell.run("opannotate", "-s", "-d", jar, "-o", "out")
    assert "// hot" in (shell.directory / "out" / "hot" / "HotLine.java").read_text()


@pytest.mark.jdks(8, 25)
def test_jdk_sources_need_no_option(shell, jdk):
    if not any((jdk.home / name).exists() for name in ("src.zip", "lib/src.zip")):
        pytest.skip(f"{jdk.home} has no src.zip")
    shell.run("operf", jdk.javac, "-d", ".", JAVA_SOURCE)
    lines = annotated(shell.run("opannotate", "-s", "--include-file=lang").stdout)
    assert (0, "package java.lang;") in lines


@pytest.mark.jdks(17, 25)
def test_java_listings(shell, workloads, jdk):
    record_java(shell, workloads, jdk)
    (shell.directory / "HotLine.java").write_text("package other;\n" + "// decoy\n" * 30)
    assert "hot/HotLine.java" in shell.run("opannotate", "-s").stderr
    listing = shell.run("opannotate", "-s", "-d", WORKLOADS).stdout
    assert max(annotated(listing))[1].count("// hot") == 1
    assert listing.count("hot.HotLine.crunch(long) total:") == 1

    (shell.directory / "any" / "where").mkdir(parents=True)
    shutil.copy(JAVA_SOURCE, shell.directory / "any" / "where")
    assert "// hot" in max(annotated(shell.run("opannotate", "-s").stdout))[1]

    address, name, total, lines = symbols(shell.run("opannotate", "-a").stdout)[0]
    assert name == CRUNCH and address > 1 << 32
    assert sum(count for count, _ in lines) == total
    assert any("div" in text for _, text in lines)
    assert any(f"<{CRUNCH}+0x" in text for _, text in lines)


def test_binutils_read_a_jit_object(shell, workloads, any_jdk):
    jit_object = record_java(shell, workloads, any_jdk)
    for option in ("-a", "-w"):
        assert shell.run("readelf", option, jit_object).stderr == ""
    dump = shell.run("objdump", "-d", jit_object)
    assert dump.stderr == ""
    bodies = "".join(re.findall(rf"<{re.escape(CRUNCH)}>:\n((?:.+\n)+)", dump.stdout))
    divisions = re.findall(r"^ *([0-9a-f]+):.*\t[is]div", bodies, re.MULTILINE)
    chains = shell.run("addr2line", "-f", "-i", "-e", jit_object, *divisions).stdout
    assert (f"Lhot/HotLine;scramble(JJ)J\nhot/HotLine.java:{line_number(JAVA_SOURCE, '// hot')}\n"
            f"{CRUNCH}\nhot/HotLine.java:{line_number(JAVA_SOURCE, '// call')}\n") in chains


def test_only_opjitconv_writes_a_missing_object(shell, workloads, any_jdk):
    jit_object = record_java(shell, workloads, any_jdk)
    contents = jit_object.read_bytes()
    listing = shell.run("opannotate", "-a").stdout
    assert "up to date" in shell.run("opjitconv", "-d").stderr
    jit_object.unlink()
    assert shell.run("opannotate", "-a").stdout == listing
    assert not jit_object.exists()
    notices = shell.run("opjitconv", "-s", "oprofile_data", "-n", "-j", 0, 1).stderr
    assert len(notices.splitlines()) == 3
    assert jit_object.read_bytes() == contents
    assert "absent" in shell.run("opjitconv", "--session=absent", status=1).stderr


def test_code_without_bytes_is_not_disassembled(shell, workloads, any_jdk):
    jit_object = record_java(shell, workloads, any_jdk, f"-agentpath:{shell.agent}=code=no")
    table = shell.run("readelf", "-aW", jit_object)
    assert CRUNCH in table.stdout and table.stderr == ""
    assert CRUNCH not in shell.run("objdump", "-d", jit_object).stdout
    result = shell.run("opannotate", "-a")
    _, name, _, lines = symbols(result.stdout)[0]
    assert name == CRUNCH and all(text.endswith("(code not recorded)") for _, text in lines)
    assert "code=no" in result.stderr


def test_function_in_two_images_has_one_total(shell):
    record_c(shell, "-g")
    once = re.findall(r"/\* (\w+) total:", shell.run("opannotate", "-s").stdout)
    shutil.copy(shell.directory / "hot_line", shell.directory / "twin")
    shell.run("operf", "--append", "./twin")
    twice = re.findall(r"/\* (\w+) total:", shell.run("opannotate", "-s").stdout)
    assert once and set(once) <= set(twice) and len(twice) == len(set(twice))
