"""opannotate and opjitconv on real programs, checked against binutils."""
import os
import re
import shutil
import time

import pytest

from harness.paths import WORKLOADS

JAVA_SOURCE = WORKLOADS / "hot" / "HotLine.java"
CRUNCH = "Lhot/HotLine;crunch(J)J"
MARGIN = re.compile(r"(?: {14}| *(\d+) [ \d.e-]{7}) :(.*)")


def annotated(text):
    """(samples, text) for each line that has a margin."""
    matches = map(MARGIN.fullmatch, text.split("\n"))
    return [(int(match[1] or 0), match[2]) for match in matches if match]


def symbols(listing):
    """(address, name, total, lines) for each symbol of an assembly listing."""
    pattern = r"^([0-9a-f]{16}) <(.*)>: /\* .* total: +(\d+) .*\n((?:.* :\s*[0-9a-f]+:\t.*\n)+)"
    return [(int(address, 16), name, int(total), annotated(body))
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


def test_needs_a_kind_of_listing(shell):
    assert "--source" in shell.run("opannotate", status=1).stderr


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
