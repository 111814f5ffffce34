"""What a running daemon uses."""
import os
import re
from pathlib import Path


def cpu_seconds(pid: int) -> float:
    """Of its threads, to the nanosecond, and of the children that it has waited for."""
    own = sum(int(path.read_text().split()[0])
              for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return own + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int, field: str) -> float:
    match = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert match
    return int(match[1]) * 1024 / 1e6


def busy_seconds() -> float:
    """The CPU time that the whole machine has used."""
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")
