""".ci/layers on a small tree: it passes the tree, and names each kind of violation."""
import subprocess

import pytest

from harness.paths import SOURCE

ROWS = ["libop/base", "libop/image", "agents/jprof", "daemon/source", "pp/model", "pp/report"]
TREE = {
    "doc/architecture.md": "\n## Layers\n" + "".join(f"|`{row}`|Its job|\n" for row in ROWS),
    "Makefile.am": "".join(f"include {top}/Makefile.inc\n"
                           for top in ("libop", "agents", "daemon", "pp")),
    "libop/base/Makefile.inc":
        "LIBC_ONLY_SOURCES += \\\n\t%D%/io.c\nlibop_a_SOURCES += %D%/map.c\n",
    "libop/base/io.c": "bool op_write_all(int fd)\n{\n}\n",
    "libop/base/map.c": "void op_map_put(void)\n{\n}\n",
    "libop/image/elf.c": '#include "libop/base/map.h"\n',
    "agents/jprof/agent.c": "// op_map_put() would abort.\nbool done = op_write_all(1);\n",
    "daemon/source/ring.c": '#include "libop/image/elf.h"\n',
    "pp/model/load.c": '#include "pp/model/load.h"\n',
    "pp/report/flat.c": '#include "pp/model/load.h"\n',
}


def check(root, changes):
    for name, text in {**TREE, **changes}.items():
        if text is not None:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
    result = subprocess.run([SOURCE / ".ci" / "layers", root], capture_output=True, text=True)
    return result.returncode, result.stderr.splitlines()


def test_a_layered_tree_passes(tmp_path):
    assert check(tmp_path, {}) == (0, [])


@pytest.mark.parametrize("name, text, fault", [
    ("pp/model/load.c", '#include "pp/report/flat.h"', "load.c:1: pp/model may not use pp/report"),
    ("libop/base/io.h", '#include "libop/image/elf.h"', "libop/base may not use libop/image"),
    ("libop/image/elf.c", '#include "pp/model/load.h"', "libop/image may not use pp/model"),
    ("pp/model/load.c", '#include "daemon/source/ring.h"', "pp/model may not use daemon/source"),
    ("pp/model/load.c", '#include "../report/flat.h"', "from the root"),
    ("pp/new/new.c", "", "pp/new has no row"),
    ("pp/report/flat.c", None, "pp/report has no C sources"),
    ("agents/jprof/agent.c", "\top_map_put();", "agent.c: agents may not use op_map_put()"),
    ("libop/base/io.c", "\top_map_put();", "io.c: agents may not use op_map_put()"),
])
def test_a_violation_fails(tmp_path, name, text, fault):
    status, lines = check(tmp_path, {name: text})
    assert status == 1 and len(lines) == 1 and fault in lines[0]
