"""A recording that OProfile made, imported, against what OProfile's own tools printed for it.

$OP_OPROFILE_SAMPLE names a directory with demo.tar.gz, which holds a program that ran as
/opt/demo/demo with its sources and oprofile_data, and expected/, whose COMMANDS file gives the
command behind each output. doc/from-oprofile.md explains the differences that are allowed here.
"""
import os
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.shell import Shell

SAMPLE = Path(os.environ.get("OP_OPROFILE_SAMPLE", ""))
if not (SAMPLE / "demo.tar.gz").exists():
    pytest.skip("needs a recording by OProfile; set OP_OPROFILE_SAMPLE", allow_module_level=True)
COMMANDS = dict(line.split(": ", 1)
                for line in (SAMPLE / "expected/COMMANDS").read_text().splitlines())
RULE = "-" * 79 + "\n"


@pytest.fixture(scope="module")
def imported(commands, run_directory):
    """A shell whose oprofile_data is the imported recording, and whose root/ holds the program."""
    directory = run_directory / "oprofile-sample"
    (directory / "root/opt").mkdir(parents=True)
    shell = Shell(commands, directory)
    shell.run("tar", "--no-same-owner", "-xzf", SAMPLE.resolve() / "demo.tar.gz", "-C", "root/opt")
    shell.run("opimport", "--root=root", "root/opt/demo/oprofile_data")
    yield shell
    shell.close()


def without_libc_names(graph):
    """The blocks of a call graph but libc's own, with any row in libc cut after its figures."""
    return [re.sub(r"(libc\.so\.6) .*", r"\1", block) for block in graph.split(RULE)
            if not re.search(r"^\d.* libc\.so\.6 ", block, re.M)]


def without_command_line(listing):
    return re.sub(r"Command line: .*", "", listing)


def xml_outline(text):
    """Nested tuples, in which ids give way to what they stand for, and libc is left out."""
    root = ElementTree.fromstring(text)
    in_libc = {symbol.get("idref") for module in root.iter("module")
               if "libc.so" in module.get("name") for symbol in module.findall("symbol")}
    names = {data.get("id"): data.get("name") for data in root.iter("symboldata")}

    def outline(element):
        attributes = {**element.attrib, "title": ""}
        for key in {"id", "idref"} & attributes.keys():
            if element.tag in ("symbol", "symboldata", "symboldetails", "bytes"):
                attributes[key] = names[attributes[key]]
        children = [outline(child) for child in element if "libc.so" not in child.get("name", "")
                    and not (child.tag.startswith("symbol")
                             and child.get("id", child.get("idref")) in in_libc)]
        return (element.tag, sorted(attributes.items()), (element.text or "").strip(),
                sorted(children))

    return outline(root)


COMPARED = {"callgraph.txt": without_libc_names, "source.txt": without_command_line,
            "assembly.txt": without_command_line}


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "ocount.txt"])
def test_report_is_what_oprofile_printed(imported, name):
    program, *words = shlex.split(COMMANDS[name])
    if program == "opannotate" or name == "details.xml":  # these show code or source
        words.insert(0, "--root=root")
    compared = xml_outline if name.endswith(".xml") else COMPARED.get(name, str)
    assert compared(imported.run(program, *words).stdout) == compared(
        (SAMPLE / "expected" / name).read_text())


def test_ocount_has_the_same_layout(shell):
    def layout(text):
        """Its lines, with each word of an event's row reduced to where it starts."""
        lines = re.sub(r"for (\d+ nanoseconds|[\d.]+ seconds|\S+:)", "for", text).splitlines()
        return [*lines[:4], [word.start() for word in re.finditer(r"\S+", lines[4])]]

    assert layout(shell.run("ocount", "true").stdout) == layout(
        (SAMPLE / "expected/ocount.txt").read_text())
