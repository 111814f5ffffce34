"""How far opreport and perf report agree on the functions of one run."""
import re
from collections import Counter
from pathlib import Path

from harness.shell import Shell

UNNAMED = "(unnamed)"
GENERATED = "(generated code)"
KERNEL = "kallsyms"
Profile = Counter[tuple[str, str]]  # by image and function


def _aliases(shell: Shell, path: str) -> dict[str, str]:
    """One name for all those at the same address, since the two tools prefer different ones."""
    if path == KERNEL:
        listing = Path("/proc/kallsyms").read_text()
    else:
        notes = shell.run("readelf", "-n", path, status=None).stdout
        debug = [f"/usr/lib/debug/.build-id/{first}/{rest}.debug"
                 for first, rest in re.findall(r"Build ID: (..)(\w+)", notes)]
        listing = "".join(shell.run("nm", "-p", *words, status=None).stdout
                          for words in ([path, *debug], ["-D", path]))
    first_at: dict[str, str] = {}
    return {name: first_at.setdefault(address, name)
            for address, name in re.findall(r"^(0*[1-9a-f]\w*) [TtWwi] ([^@\s]+)", listing, re.M)}


def _perf_rows(shell: Shell, data: Path) -> Profile:
    text = shell.run("perf", "report", "-i", data, "--stdio", "-v", "-n", "--no-demangle",
                     "--sort", "dso,sym", "-t", "|").stdout
    rows: Profile = Counter()
    for count, path, name in re.findall(r"^ *[\d.]+% *\| *(\d+) *\|(.*?) *\|.*?\[.\] (.*?) *$",
                                        text, re.M):
        path = (KERNEL if path == "[kernel.kallsyms]" else
                GENERATED if re.match(r"/tmp/perf-\d+\.map", path) else path)
        rows[path, UNNAMED if re.fullmatch(r"(0x)?[0-9a-f]{16}", name) else name] += int(count)
    return rows


def _our_rows(shell: Shell, session: Path) -> Profile:
    rows: Profile = Counter()
    for row in shell.report("-D", "none", f"--session-dir={session}").rows:
        image = GENERATED if re.search(r"\.jo$|^anon |^\[interpreted", row.image) else row.image
        unnamed = re.search(r"\+0x[0-9a-f]+$|^anon |^/", row.symbol) or row.symbol == row.image
        rows[image, UNNAMED if unnamed else row.symbol] += row.samples
    return rows


class Agreement:
    """Code is compared by function where it has a symbol, and otherwise by image."""

    def __init__(self, shell: Shell, session: Path, perf_data: Path) -> None:
        theirs = _perf_rows(shell, perf_data)
        named = Counter({key: count for key, count in theirs.items() if key[1] != UNNAMED})
        self.named_by_perf = 100 * named.total() / theirs.total()
        self._aliases = {Path(path).name: _aliases(shell, path)
                         for path in {path for path, _ in named}}
        # perf has one name for all of a JVM's interpreted methods, which we count as theirs.
        self._is_jvm = (GENERATED, "Interpreter") in named
        self.theirs = self._shares(theirs)
        self.ours = self._shares(_our_rows(shell, session))

    def _shares(self, rows: Profile) -> dict[tuple[str, str], float]:
        pooled: Profile = Counter()
        for (path, name), count in rows.items():
            image = Path(path).name
            if image != GENERATED:
                name = self._aliases.get(image, {}).get(re.sub(r"@+[A-Z].*", "", name), UNNAMED)
            else:  # We count all of V8's compilations of a function as one.
                name = re.sub(r"(?<=:)[~^+*]", "", name, count=1)
            pooled[image, UNNAMED if image == GENERATED and self._is_jvm else name] += count
        return {key: 100 * count / pooled.total() for key, count in pooled.items()}

    def difference(self, key: tuple[str, str]) -> float:
        return abs(self.ours.get(key, 0) - self.theirs.get(key, 0))

    def overlap(self) -> float:
        """The percentage of samples that both give to the same function."""
        return sum(min(share, self.theirs.get(key, 0)) for key, share in self.ours.items())

    def most_disputed(self) -> tuple[str, str]:
        """Among the top ten of either tool."""
        return max((key for shares in (self.ours, self.theirs)
                    for key in sorted(shares, key=shares.__getitem__)[-10:]), key=self.difference)
