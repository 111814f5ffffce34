"""Reads the README, the manual and the man pages."""
import re
import shlex
from pathlib import Path
from typing import Iterator

from harness.paths import SOURCE

MAN = SOURCE / "doc" / "man"
FENCED = re.compile(r"^```\w*\n(.*?)^```", re.M | re.S)


def pages(top: Path = SOURCE) -> list[Path]:
    return [top / "README.md", *sorted(top.glob("doc/*.md"))]


def plain(roff: str) -> str:
    for escape, text in (r"\-", "-"), (r"\(aq", "'"), (r"\e", "\\"):
        roff = roff.replace(escape, text)
    return re.sub(r"\\f[BIRP]|\\[&%c]|\"", "", roff)


def code_blocks(page: Path) -> list[str]:
    if page.suffix == ".md":
        return FENCED.findall(page.read_text())
    return re.findall(r"^\.(?:EX|nf)\n(.*?)^\.(?:EE|fi)", plain(page.read_text()), re.M | re.S)


def code_spans(page: Path) -> list[str]:
    prose = FENCED.sub("", page.read_text()) if page.suffix == ".md" else ""
    return [span.replace("\n", " ") for span in re.findall(r"`([^`]+)`", prose)]


def simple_commands(code: str) -> Iterator[list[str]]:
    """The words of each command, less its prompt, sudo, variables and redirections."""
    for line in code.replace("\\\n", " ").splitlines():
        for part in re.split(r" (?:&&|\|) |; ", line.partition(" # ")[0]):
            if command := re.match(r"(?:\$ |sudo |[A-Z_]+=\S* )*(o[pc][^<>]*)", part):
                yield shlex.split(command[1])


def broken_links(top: Path) -> list[str]:
    """The links in a copy of the README and the manual that lead to no file or no heading."""
    def anchors(page: Path) -> set[str]:
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)}

    broken = []
    for page in pages(top):
        for name, anchor in re.findall(r"\]\((?!https?:)([^#)]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.is_file() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {name}#{anchor}")
    return broken
