"""What the build offers to its users: commands, options, tags, variables and symbols."""
import re
from typing import Iterator

from harness.manual import MAN, plain
from harness.paths import SOURCE, need_program
from harness.shell import Shell

PROGRAMS = sorted({name for fragment in SOURCE.glob("[adpu]*/**/Makefile.inc")
                   for names in re.findall(r"^s?bin_PROGRAMS \+= (.*)", fragment.read_text(), re.M)
                   for name in names.split()})
FROZEN = SOURCE / "tests" / "interface.txt"


def help_texts(shell: Shell) -> dict[str, str]:
    """The help of each command, and of each subcommand as "opsession WORD"."""
    texts = {name: shell.run(name, "--help").stdout for name in PROGRAMS}
    for word in re.findall(r"^  ([a-z]+) +[A-Z]", texts["opsession"], re.M):
        texts[f"opsession {word}"] = shell.run("opsession", word, "--help").stdout
    assert {"operf", "opsession merge"} <= set(texts)
    return texts


def options_of(text: str) -> list[tuple[str, str, str]]:
    """The letter, name and value's name of each option in a help text."""
    return re.findall(r"^  (?:(-.), |    )(--[\w-]+)(?:\[?=(\S+?)\]?(?=\s))?", text, re.M)


def value_forms(text: str) -> dict[str, str]:
    """For each name and letter in a help text: "=VALUE", "[=VALUE]" or nothing."""
    return {word: "[=VALUE]" if f"{name}[=" in text else "=VALUE" if value else ""
            for letter, name, value in options_of(text) for word in (letter, name) if word}


def specification_tags(shell: Shell) -> set[str]:
    error = shell.run("opreport", "no-such-tag:1", status=1).stderr
    return set(re.findall(r" ([a-z-]+:)[A-Z]+", error))


def _options(shell: Shell, helps: dict[str, str]) -> Iterator[str]:
    for command, text in helps.items():
        yield f"command {command}"
        forms = value_forms(text)
        for letter, name, _ in options_of(text):
            yield f"option {command} {name}{forms[name]}"
            if letter:
                yield f"letter {command} {letter} {name}"
    # The options that --help hides are accepted all the same.
    for name in set(re.findall(r"--[a-z][\w-]+", plain((MAN / "opcontrol.1").read_text()))):
        if name not in value_forms(helps["opcontrol"]) and not shell.run(
                "opcontrol", f"{name}=1", "--version", status=None).returncode:
            yield f"option opcontrol {name}=VALUE"


def _agent_options() -> Iterator[str]:
    """The agent cannot list them all, so these are the man page's. A test gives them to a JVM."""
    section = re.search(r"^\.SH OPTIONS\n(.*?)^\.SH", plain((MAN / "libjprof.7").read_text()),
                        re.M | re.S)
    assert section
    for head in re.findall(r"^\.T[PQ]\n\.B[IR]? (.*)", section[1], re.M):
        for name in re.findall(r"(?:^|, +)([a-z]+)", head):
            yield f"agent-option {name}"


def _binaries(shell: Shell) -> Iterator[str]:
    readelf, nm = (need_program(name, "binutils") for name in ("readelf", "nm"))
    libraries = sorted(shell.commands.glob(".libs/lib*.so"))
    for library in libraries:
        soname = re.findall(r"\(SONAME\).*\[(.*)\]", shell.run(readelf, "-d", library).stdout)[0]
        yield f"library {library.name} {soname}"
        symbols = shell.run(nm, "-D", "--defined-only", "--with-symbol-versions", library).stdout
        for symbol in re.findall(r"^\w+ [^A] (.*)", symbols, re.M):
            yield f"symbol {soname} {symbol}"
    strings = shell.run(readelf, "-p", ".rodata", *libraries,
                        *(shell.commands / name for name in PROGRAMS)).stdout
    for name in re.findall(r"\b((?:OP|OPTRACE|JPROF)_[A-Z_]+|LD_PROFILE)=?$", strings, re.M):
        yield f"variable {name}"


def built_interface(shell: Shell, helps: dict[str, str]) -> set[str]:
    return {*_options(shell, helps), *_agent_options(), *_binaries(shell),
            *(f"tag {tag}" for tag in specification_tags(shell))}


def frozen_interface() -> set[str]:
    return set(FROZEN.read_text().splitlines()) if FROZEN.exists() else set()
