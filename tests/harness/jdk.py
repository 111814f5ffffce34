"""Finds JDKs: in $JDKS/VERSION, then where ./bootstrap puts them, then among the system's."""
import os
from dataclasses import dataclass
from pathlib import Path

from harness.paths import CACHE, Unavailable

VERSIONS = (8, 11, 17, 21, 25)


@dataclass(frozen=True)
class Jdk:
    version: int
    home: Path

    @property
    def java(self) -> Path:
        return self.home / "bin" / "java"

    @property
    def javac(self) -> Path:
        return self.home / "bin" / "javac"


def find_jdk(version: int) -> Jdk:
    homes = [CACHE / "jdks" / str(version), *sorted(Path("/usr/lib/jvm").glob(f"*-{version}-*"))]
    if "JDKS" in os.environ:
        homes.insert(0, Path(os.environ["JDKS"]) / str(version))
    for home in homes:
        if (home / "bin" / "javac").exists():
            return Jdk(version, (home / "bin" / "javac").resolve().parents[1])
    raise Unavailable(f"no JDK {version} in $JDKS, {CACHE / 'jdks'} or /usr/lib/jvm")


def default_jdk() -> Jdk:
    """For tests that any JDK will do for."""
    for version in (17, 21, 25, 11, 8):
        try:
            return find_jdk(version)
        except Unavailable:
            continue
    raise Unavailable("no JDK is installed (package default-jdk-headless)")
