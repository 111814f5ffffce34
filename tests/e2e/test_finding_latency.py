"""The commands of doc/finding-latency.md run as written, and lead to the line that it names."""
import re
import shlex
import shutil
from pathlib import Path

DOC = Path(__file__).parents[2] / "doc"


def test_the_example_leads_to_the_lock(shell, any_jdk):
    shutil.copy(DOC / "examples/Shop.java", shell.directory)
    tools = {"java": any_jdk.java, "javac": any_jdk.javac}
    results = [shell.run(*(tools.get(word, word) for word in shlex.split(line)))
               for line in re.findall(r"^\$ (.*)", (DOC / "finding-latency.md").read_text(), re.M)]
    _, _, cpu, _, threads, tree, source, fixed = results
    assert "Shop.price" in cpu.stdout
    assert "idle threads: --idle shows them]" in threads.stdout
    assert "pool-1-thread-* (4 threads)" in threads.stdout
    assert "Shop.audit" in tree.stdout
    lines = re.findall(r"^ *[\d.]+[mun]?s +([\d.]+) :(.*)", source.stdout, re.M)
    _, heaviest = max(lines, key=lambda line: float(line[0]))
    assert "synchronized (ledger)" in heaviest
    assert "400 orders" in fixed.stdout
