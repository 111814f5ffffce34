"""Where the source, the build and the downloaded tools are."""
import os
import shutil
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
WORKLOADS = SOURCE / "tests" / "workloads"
BUILD = Path(os.environ.get("OP_BUILD_DIR", SOURCE / "build")).resolve()
# Root runs some tests as another user, who may not enter its home.
CACHE = Path("/var/cache" if os.geteuid() == 0 else
             os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "opscope"


class Unavailable(Exception):
    """This machine lacks something. A test that raises it is skipped, with the message."""


def need_program(name: str, package: str) -> str:
    path = shutil.which(name)
    if not path:
        raise Unavailable(f"{name} is not installed (package {package})")
    return path


def publish_build(directory: Path) -> None:
    """Copies the commands and agents to where every user can run them, in the same layout."""
    if not (BUILD / "Makefile").exists():
        raise RuntimeError(f"no build in {BUILD}: run ./bootstrap build, or set OP_BUILD_DIR")
    (directory / ".libs").mkdir(parents=True)
    for path in [*BUILD.glob("op*"), BUILD / "ocount", *BUILD.glob(".libs/*.so*"),
                 *BUILD.glob(".libs/*.cjs")]:
        if path.is_file():
            copy = directory / path.relative_to(BUILD)
            shutil.copyfile(path, copy)
            copy.chmod(0o755)
