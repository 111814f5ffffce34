"""A daemon with a session directory of its own, so that it never meets the machine's."""
import re
from pathlib import Path
from typing import Optional

from harness.report import Report
from harness.shell import Result, Shell, Word


class Daemon:
    def __init__(self, shell: Shell, directory: Path) -> None:
        self._shell = shell
        self.directory = directory
        self.logs = directory / "jprof"

    def control(self, *words: Word, status: Optional[int] = 0, ordinary: bool = False) -> Result:
        """Runs opcontrol."""
        return self._shell.run("opcontrol", f"--session-dir={self.directory}", *words,
                               status=status, ordinary=ordinary)

    def pid(self) -> Optional[int]:
        match = re.search(r"Daemon \w+: pid (\d+)", self.control("--status", status=None).stdout)
        return int(match[1]) if match else None

    def report(self, *words: Word) -> Report:
        return self._shell.report(f"--session-dir={self.directory}", *words)

    def close(self) -> None:
        if self.pid():
            self.control("--shutdown")
