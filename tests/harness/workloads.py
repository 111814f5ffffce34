"""Compiles the programs in tests/workloads, each once a run. Copy a result before changing it."""
import tempfile
from pathlib import Path
from typing import Optional

from harness.jdk import Jdk, default_jdk
from harness.paths import WORKLOADS, need_program
from harness.shell import Shell, Word


class Workloads:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._built: dict[tuple[object, ...], Path] = {}

    def _new_directory(self) -> Path:
        directory = Path(tempfile.mkdtemp(dir=self._shell.directory))
        directory.chmod(0o755)
        return directory

    def native(self, source: str, *flags: Word, name: Optional[str] = None,
               compiler: Optional[str] = None) -> Path:
        """A C or C++ program, named after its source unless `name` is given."""
        key = (source, flags, name, compiler)
        if key not in self._built:
            compiler = compiler or ("gcc" if source.endswith((".c", ".S")) else "g++")
            output = self._new_directory() / (name or Path(source).stem)
            self._shell.run(need_program(compiler, compiler), "-O2", "-g", "-pthread",
                            "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror",
                            "-fno-optimize-sibling-calls", WORKLOADS / source, "-o", output, *flags)
            self._built[key] = output
        return self._built[key]

    def library(self, source: str, *flags: Word, name: Optional[str] = None) -> Path:
        return self.native(source, "-shared", "-fPIC", *flags,
                           name=name or f"lib{Path(source).stem}.so")

    def java(self, source: str, jdk: Optional[Jdk] = None) -> Path:
        """The class path of a Java program, with the other workload classes that it uses."""
        jdk = jdk or default_jdk()
        key = (source, jdk)
        if key not in self._built:
            classes = self._new_directory()
            self._shell.run(jdk.javac, "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-g",
                            "-encoding", "UTF-8", "-sourcepath", WORKLOADS, "-d", classes,
                            WORKLOADS / source)
            self._built[key] = classes
        return self._built[key]
