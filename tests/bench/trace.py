"""the cost of exact call counts"""
from bench._frame import Bench
from harness.paths import SOURCE, need_program

HOOKS = "-finstrument-functions"


def run(bench: Bench) -> None:
    cost = bench.workloads.native(str(SOURCE / "tests/bench/trace_cost.c"), HOOKS, f"-I{SOURCE}",
                                  f"{HOOKS}-exclude-file-list=counter.h")
    call, reads = map(float, bench.shell.run("operf", "--trace", cost).stdout.split())
    bench.figure("a traced call", call, "ns")
    bench.figure("two cycle-counter reads", reads, "ns")
    bench.figure("call / reads", call / reads, at_most=1.7)

    cases = bench.workloads.native("traced/cases.c", HOOKS, "-rdynamic", f"-I{SOURCE}")
    command = [cases, "many", "10000000"]
    ours, theirs = bench.seconds(["operf", "--trace", *command],
                                 [need_program("uftrace", "uftrace"), "record", *command], runs=3)
    bench.figure("10 million calls under operf --trace", ours, "s")
    bench.figure("under uftrace record", theirs, "s")
    bench.figure("operf / uftrace", ours / theirs, at_most=0.5)

    def output_size(calls: int) -> int:
        bench.shell.run("operf", "--trace", cases, "many", str(calls))
        files = (bench.scratch / "oprofile_data/samples/current").rglob("*")
        return sum(path.stat().st_size for path in files if path.is_file())

    few, many = output_size(1000), output_size(10_000_000)
    bench.figure("output of a thousand calls", few, "B")
    bench.figure("output of 10 million calls", many, "B")
    bench.figure("growth, which is that of the numbers' digits", many / few, at_most=1.05)
