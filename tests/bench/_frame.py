"""What a benchmark is given."""
import os
import resource
import statistics
import subprocess
import time
from typing import Optional, Sequence

from harness.shell import Shell, Word
from harness.workloads import Workloads


class Bench:
    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        self.scratch = shell.directory
        self.workloads = Workloads(shell)
        # perf keeps a cache of binaries in the home directory.
        shell.env["HOME"] = str(self.scratch)

    def seconds(self, *commands: Sequence[Word], runs: int = 5) -> list[float]:
        """The median elapsed time of each command. They take turns, so drift hits all alike."""
        times: list[list[float]] = [[] for _ in commands]
        for _ in range(int(os.environ.get("BENCH_RUNS", runs))):
            for command, elapsed in zip(commands, times):
                start = time.perf_counter()
                self.shell.run(*command, timeout=1800)
                elapsed.append(time.perf_counter() - start)
        return [statistics.median(elapsed) for elapsed in times]

    def children_cpu(self) -> float:
        """The CPU seconds of all commands so far. It ends any that still run."""
        self.shell.close()  # a child counts once it is reaped
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def usage(self, *command: Word) -> tuple[float, float]:
        """The elapsed seconds and peak megabytes of one run."""
        start = time.perf_counter()
        child = subprocess.Popen([str(word) for word in command], cwd=self.scratch,
                                 env=self.shell.env, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, command
        return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6

    @staticmethod
    def figure(name: str, value: float, unit: str = "", at_most: Optional[float] = None,
               at_least: Optional[float] = None) -> None:
        goal = ""
        if at_most is not None:
            goal = f"goal: at most {at_most:g}, {'met' if value <= at_most else 'MISSED'}"
        if at_least is not None:
            goal = f"goal: at least {at_least:g}, {'met' if value >= at_least else 'MISSED'}"
        number = str(value) if isinstance(value, int) else f"{value:.3f}"
        print(f"  {name:<52}{number:>10} {unit:<4} {goal}".rstrip(), flush=True)
