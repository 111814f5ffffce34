"""A large real job: a JDK's javac compiling part of that JDK's own source."""
import tempfile
import zipfile
from pathlib import Path

from harness.jdk import Jdk
from harness.paths import CACHE, Unavailable, need_program
from harness.shell import Shell, Word

# The kernel's name for the thread that compiles, and its Java names.
MAIN_THREAD = {"javac", "main", "DestroyJavaVM"}


def _source_archive(shell: Shell, jdk: Jdk) -> Path:
    cached = CACHE / "src" / f"{jdk.version}.zip"
    for path in (jdk.home / "lib" / "src.zip", jdk.home / "src.zip", cached):
        if path.exists():
            return path
    package = f"openjdk-{jdk.version}-source"
    cached.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cached.parent) as name:
        directory = Path(name)
        if shell.run(need_program("apt-get", "apt"), "download", package, cwd=directory,
                     status=None, timeout=600).returncode:
            raise Unavailable(f"{jdk.home} has no src.zip, and {package} cannot be downloaded")
        shell.run("dpkg-deb", "-x", next(directory.glob("*.deb")), directory)
        next(path for path in directory.rglob("src.zip") if not path.is_symlink()).rename(cached)
    return cached


def javac_job(shell: Shell, jdk: Jdk) -> list[Word]:
    """Unpacks the source in the shell's directory, and gives the command that compiles it.

    That is the jdk.compiler module. JDK 8 ships no source for it, so there it is Swing.
    """
    root = Path(tempfile.mkdtemp(dir=shell.directory))
    prefix = "jdk.compiler/" if jdk.version > 8 else "javax/swing/"
    with zipfile.ZipFile(_source_archive(shell, jdk)) as archive:
        names = [name for name in archive.namelist() if name.startswith(prefix) and
                 name.endswith(".java") and not name.endswith("module-info.java")]
        archive.extractall(root, names)
    (root / "files").write_text("".join(f"{root / name}\n" for name in names))
    (root / "classes").mkdir()
    options = (["--patch-module", f"jdk.compiler={root / prefix}"] if jdk.version > 8
               else ["-XDignore.symbol.file"])
    return [jdk.javac, "-nowarn", "-proc:none", "-encoding", "UTF-8", *options,
            "-d", root / "classes", f"@{root / 'files'}"]
