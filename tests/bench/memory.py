"""the cost of the memory trace with 500 processes"""
import time
from pathlib import Path

from bench._frame import Bench

SECONDS = 10


def run(bench: Bench) -> None:
    script = "for i in $(seq 500); do sleep 600 & done; echo ready; wait"
    operf = bench.shell.start("operf", "--memory", "sh", "-c", script)
    operf.wait_for("ready")
    thread = next(task for task in Path(f"/proc/{operf.pid}/task").iterdir()
                  if (task / "comm").read_text() == "op-memory\n")

    def cpu_seconds() -> float:
        return int((thread / "schedstat").read_text().split()[0]) / 1e9

    # The first reading learns of every process. The costly parts are still being read after it.
    time.sleep(2.5)
    before = cpu_seconds()
    time.sleep(SECONDS)
    bench.figure("memory trace of 500 processes, of one CPU",
                 100 * (cpu_seconds() - before) / SECONDS, "%", at_most=1)
