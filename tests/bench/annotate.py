"""annotating a recording of javac"""
from bench._frame import Bench
from bench._javac import javac_job
from harness.jdk import default_jdk


def run(bench: Bench) -> None:
    bench.shell.run("operf", *javac_job(bench.shell, default_jdk()), timeout=1800)
    rows = bench.shell.report().rows[:20]
    hottest = ",".join(row.symbol.replace(",", "\\,") for row in rows)
    assembly = ("opannotate", "-a", "-i", hottest)
    bench.figure("symbols and compilations listed",
                 bench.shell.run(*assembly).stdout.count(">: /* "))
    top, interleaved, source = bench.seconds(assembly, (*assembly, "-s"), ("opannotate", "-s"))
    bench.figure("opannotate -a, the top 20 symbols", top, "s", at_most=1)
    bench.figure("opannotate -s -a, the same", interleaved, "s")
    bench.figure("opannotate -s, every file", source, "s")
