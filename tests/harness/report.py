"""Parses the table of opreport -l."""
import re
from dataclasses import dataclass

_HEADING = re.compile(r"^samples +%.*symbol name$", re.MULTILINE)
_COUNT = re.compile(r"(\d+) +([\d.]+(?:e[-+]\d+)?) +")
# A column is one word, except for anonymous memory: "anon (tgid:1 range:0x1000-0x2000)".
_NAME = re.compile(r"(.+?(?: \(tgid:[^)]*\))?(?: \(deleted\))?) +")


@dataclass
class Row:
    counts: list[int]  # one for each event, CPU or thread shown
    percent: float  # of the first column
    image: str  # "" where the report leaves the column out
    application: str
    symbol: str

    @property
    def samples(self) -> int:
        return sum(self.counts)


def _parse_row(line: str, heading: str) -> Row:
    at = 0
    cells = []
    for pattern in ([_COUNT] * heading.count("samples") +
                    [_NAME] * (("image name" in heading) + ("app name" in heading))):
        match = pattern.match(line, at)
        assert match, f"not a row under {heading!r}: {line!r}"
        cells.append(match)
        at = match.end()
    application = cells.pop()[1] if "app name" in heading else ""
    image = cells.pop()[1] if "image name" in heading else ""
    return Row([int(cell[1]) for cell in cells], float(cells[0][2]), image, application, line[at:])


class Report:
    """Patterns are regular expressions, searched for in a row's symbol and image."""

    def __init__(self, text: str, warnings: str = "") -> None:
        heading = _HEADING.search(text)
        assert heading, f"no table in:\n{text}{warnings}"
        self.text = text
        self.warnings = warnings
        self.header = text[:heading.start()]
        self.rows = [_parse_row(line, heading[0])
                     for line in text[heading.end():].split("\n") if line]
        self.total = sum(row.samples for row in self.rows)

    def __repr__(self) -> str:
        return "\n".join(self.text.split("\n")[:40]) + self.warnings

    def find(self, symbol: str = "", image: str = "") -> list[Row]:
        return [row for row in self.rows
                if re.search(symbol, row.symbol) and re.search(image, row.image)]

    def samples(self, symbol: str = "", image: str = "") -> int:
        return sum(row.samples for row in self.find(symbol, image))

    def percent(self, symbol: str = "", image: str = "") -> float:
        return 100 * self.samples(symbol, image) / self.total
