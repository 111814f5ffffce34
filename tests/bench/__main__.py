"""usage: python3 -m bench [TOPIC...]"""
import importlib
import multiprocessing
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

from bench._frame import Bench
from harness.paths import Unavailable, publish_build
from harness.shell import Shell


def run_topic(topic: str, commands: Path) -> None:
    module = importlib.import_module(f"bench.{topic}")
    print(f"\n{topic}: {module.__doc__}", flush=True)
    with tempfile.TemporaryDirectory(dir=commands.parent) as scratch:
        os.chmod(scratch, 0o1777)
        shell = Shell(commands, Path(scratch))
        try:
            module.run(Bench(shell))
        except Unavailable as reason:
            print(f"  skipped: {reason}")
        finally:
            shell.close()


def main(wanted: list[str]) -> None:
    topics = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])
              if not module.name.startswith("_")]
    for topic in set(wanted) - set(topics):
        sys.exit(f"no benchmark is called {topic}; choose from: {' '.join(topics)}")
    print(f"{os.cpu_count()} CPUs, {os.uname().machine}, load {os.getloadavg()[0]:.1f}",
          flush=True)
    with tempfile.TemporaryDirectory(prefix="op-bench-") as directory:
        os.chmod(directory, 0o755)
        publish_build(Path(directory) / "bin")
        for topic in wanted or topics:
            # A command's peak memory is at least its parent's, which other topics would raise.
            runner = multiprocessing.get_context("fork").Process(
                target=run_topic, args=(topic, Path(directory) / "bin"))
            runner.start()
            runner.join()
            if runner.exitcode:
                sys.exit(f"the benchmark {topic} failed")


main(sys.argv[1:])
