"""The aarch64 rules for a cross-compiled image agree with its compiler's tables."""
import re

import pytest

from harness.paths import BUILD, need_program

SOURCE = r"""
void use(void *, double);
long leaf(long a) { return a * 3 + 1; }
long small(long a, double b) { use(&a, b); use(0, b); return a; }
long medium(long a) { char b[2000]; use(b, 0); return a + b[1]; }
long large(long a) { char b[40000]; use(b, 0); return a + b[1]; }
long varying(long a) { use(__builtin_alloca(a), 0); return a; }
__asm__("nop; sigreturn: mov x8, #139; svc #0; udf #0");
"""


@pytest.mark.parametrize("flag", ["-fno-omit-frame-pointer", "-fomit-frame-pointer",
                                  "-mbranch-protection=standard"])
def test_rules(shell, tmp_path, flag):
    source, image = tmp_path / "frames.c", tmp_path / "frames.so"
    source.write_text(SOURCE)
    shell.run(need_program("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu"), "-O2", flag,
              "-shared", "-fPIC", "-nostdlib", "-o", image, source)
    lines = shell.run(BUILD / "tests" / "unit" / "aarch64_rules", image).stdout.splitlines()
    rules = {address: rest for address, *rest in map(str.split, lines)}
    listing = shell.run("aarch64-linux-gnu-objdump", "-d", image).stdout
    found = {name: [rules[address] for address in re.findall(r"^ +(\w+):\t(?!.*nop)", body, re.M)]
             for name, body in re.findall(r"<(\S+)>:\n((?:.+\n)+)", listing)}

    for name in ["leaf", "small", "medium", "large", "varying"]:
        assert {kind for kind, _ in found[name]} == {"exact"}, name
        assert ["exact", "differs"] not in found[name], name
        assert ["exact", "same"] in found[name], name
    for name in ["leaf", "small", "medium"]:
        assert {verdict for _, verdict in found[name]} == {"same"}, name
    assert [kind for kind, _ in found["sigreturn"][:2]] == ["signal", "signal"]
    assert {kind for kind, _ in found[".plt"]} == {"none"}
    assert {kind for kind, _ in found["use@plt"]} == {"derived"}
