"""The x86-64 decoder finds the same instruction lengths as objdump."""
import platform

import pytest

from harness.jdk import default_jdk
from harness.paths import BUILD, need_program


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64 libraries")
@pytest.mark.parametrize("library", ["libc.so.6", "libm.so.6", "libjvm.so"])
def test_lengths(shell, library):
    path = (next(default_jdk().home.rglob("server/libjvm.so")) if library == "libjvm.so" else
            shell.run("gcc", f"-print-file-name={library}").stdout.strip())
    *wrong, checked = shell.run(
        "sh", "-c", '"$0" -d -j .text --insn-width=16 "$1" | "$2"',
        need_program("objdump", "binutils"), path,
        BUILD / "tests" / "unit" / "check_lengths").stdout.splitlines()
    assert int(checked) > 50000
    assert not wrong, f"{len(wrong)} of {checked}:\n" + "\n".join(wrong[:20])
