"""Finds Node and Go, and the CPythons and .NET that ./bootstrap installs."""
import json
import subprocess
from pathlib import Path

from harness.paths import CACHE, WORKLOADS, Unavailable, need_program
from harness.shell import Shell, Word


def node_version(node: Word) -> int:
    return int(subprocess.check_output([str(node), "--version"], text=True)[1:].split(".")[0])


def find_node() -> str:
    node = need_program("node", "nodejs")
    version = node_version(node)
    if not 12 <= version <= 22:
        raise Unavailable(f"operf does not switch on Node {version}")
    return node


def find_new_node() -> Path:
    """One that cannot be switched on through its environment."""
    path = CACHE / "nodes" / "24" / "bin" / "node"
    if not path.exists():
        raise Unavailable(f"no Node 24 in {CACHE / 'nodes'}")
    return path


def find_python(version: str) -> Path:
    path = CACHE / "pythons" / version / "bin" / "python3"
    if not path.exists():
        raise Unavailable(f"no CPython {version} in {CACHE / 'pythons'}")
    return path


def build_dotnet(shell: Shell, source: str) -> list[Word]:
    """The command for a C# workload. The bare compiler needs no project and no network."""
    homes = sorted(CACHE.glob("dotnets/*/lib/dotnet"))
    if not homes:
        raise Unavailable(f"no .NET in {CACHE / 'dotnets'}")
    home = homes[-1]
    framework = max(home.glob("shared/Microsoft.NETCore.App/*"))
    program = shell.directory / Path(source).with_suffix(".dll").name
    libraries = "System.Private.CoreLib", "System.Runtime", "System.Console"
    shell.run(home / "dotnet", max(home.glob("sdk/*/Roslyn/bincore/csc.dll")), "-nologo",
              "-optimize", f"-out:{program}", *(f"-r:{framework}/{name}.dll" for name in libraries),
              WORKLOADS / source, env={"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": 1})
    program.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {
        "framework": {"name": "Microsoft.NETCore.App", "version": framework.name},
        "configProperties": {"System.Globalization.Invariant": True}}}))
    return [home / "dotnet", program]


def go(shell: Shell, *words: Word) -> str:
    return shell.run(need_program("go", "golang-go"), *words,
                     env={"GOCACHE": shell.directory / "go", "HOME": shell.directory,
                          "CGO_ENABLED": 0, "GOPROXY": "off"}).stdout
