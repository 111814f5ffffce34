"""Go programs get names and whole stacks from their own table, stripped or not."""
import re

import pytest

from harness.paths import WORKLOADS
from harness.runtimes import go
from harness.stacks import assert_nearly_all, folded, select

START = r"runtime\.goexit(\.abi0)?;(main\.main\.\w+;)?main\.run;"
# A frame that only this scenario has, and what all its stacks begin with.
EXPECTED = {
    r"main\.middle": START + r"main\.short;main\.middle(;main\.leaf)?(;(?!main\.)[^;]+)*$",
    r"main\.descend;main\.leaf": START + r"main\.deep;(main\.descend;){80}main\.leaf",
    r"(time\.now|walltime)[^;]*;__vdso": START + r"main\.clock;time\.Now;",
    # Before Go 1.21, no frame pointer leads to the caller of systemstack.
    r"runtime\.callers\.func1": START + r"main\.traceback;(runtime\.[Cc]allers;)*"
                                        r"runtime\.systemstack(\.abi0)?;runtime\.callers\.func1",
}


@pytest.mark.parametrize("flags", ["-s -w", ""], ids=["stripped", "with_symbols"])
def test_goroutines(shell, flags):
    go(shell, "build", f"-ldflags={flags}", "-o", "chains", WORKLOADS / "stacks/chains.go")
    # Signals are handled on a stack of their own, so samples in a handler are cut.
    shell.run("operf", "-F", 5000, "./chains", env={"GODEBUG": "asyncpreemptoff=1"})
    stacks = folded(shell)
    for mark, chain in EXPECTED.items():
        assert_nearly_all(select(stacks, lambda stack: re.search(mark, ";".join(stack.frames))),
                          lambda stack: re.match(chain, ";".join(stack.frames)), least=100)
    assert not shell.report().find(r"\+0x|^/", image="^chains$")
