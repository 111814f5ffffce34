"""Adds what is missing to tests/interface.txt and tests/formats/1. It replaces nothing."""
import contextlib
import shutil
import tempfile
from pathlib import Path

from formats.kinds import DIRECTORY, KINDS, read_back, unpack
from harness.interface import FROZEN, built_interface, frozen_interface, help_texts
from harness.paths import SOURCE, WORKLOADS, publish_build
from harness.shell import Shell


def record(shell: Shell, name: str, archive: Path) -> None:
    """The script sees the work directory as /mnt, a host called example, and no other process."""
    (shell.directory / name).mkdir()
    shell.run("unshare", "--uts", "--mount", "--cgroup", "--pid", "--fork", "--mount-proc",
              "env", "-i", "PATH=/mnt/bin:/usr/bin:/bin", "sh", "-ec",
              f"hostname example; mount --bind . /mnt; mount -t tmpfs none /tmp; cd /mnt/{name};"
              + KINDS[name].script)
    shell.run("tar", "--sort=name", "--numeric-owner", "-C", name, "-czf", archive, "oprofile_data")


def freeze(work: Path) -> None:
    publish_build(work / "bin")
    for folder in WORKLOADS, SOURCE / "doc/examples", SOURCE / "agents/opagent":
        shutil.copytree(folder, work / folder.name)
    DIRECTORY.mkdir(exist_ok=True)
    with contextlib.closing(Shell(work / "bin", work)) as shell:
        lines = frozen_interface() | built_interface(shell, help_texts(shell))
        FROZEN.write_text("".join(f"{line}\n" for line in sorted(lines)))
        for name in KINDS:
            archive, expected = DIRECTORY / f"{name}.tar.gz", DIRECTORY / f"{name}.txt"
            if not archive.exists():
                record(shell, name, archive)
            if not expected.exists():
                shutil.rmtree(work / "oprofile_data", ignore_errors=True)
                unpack(shell, name)
                expected.write_text(read_back(shell, name))
                print(f"wrote {expected}")


with tempfile.TemporaryDirectory(prefix="op-") as directory:
    freeze(Path(directory))
