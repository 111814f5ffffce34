"""usage: python3 -m bench [TOPIC...]"""
import importlib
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
    print(f"{os.cpu_count()} CPUs, {os.uname().machine}, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory(prefix="op-bench-") as directory:
        os.chmod(directory, 0o755)
        publish_build(Path(directory) / "bin")
        for topic in wanted or topics:
            run_topic(topic, Path(directory) / "bin")


main(sys.argv[1:])
