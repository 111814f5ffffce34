"""opreport --by, comm: and cgroup: on a real recording."""
import json

import pytest

from harness.timing import own_times


def rows(shell, *words):
    return json.loads(shell.run("opreport", "--format=json", *words).stdout)["rows"]


@pytest.mark.parametrize("flags", [[], ["--separate-thread"]])
def test_pools(shell, workloads, flags):
    times = own_times(shell.run("operf", *flags, workloads.native("pools.c")).stdout)
    found = rows(shell, "--by=thread", "-l", "-g")
    for name, threads, function in ("pool-1-thread-*", 3, "serve"), ("GC Thread#*", 2, "collect"):
        group, hottest, *_ = (row for row in found if row["group"] == name)
        assert (group["depth"], group["threads"], group["processes"]) == (0, threads, 1)
        [figure] = group["figures"]
        truth = 100 * times[function] / sum(times.values())
        assert figure["percent"] == pytest.approx(truth, abs=4)
        assert (hottest["depth"], hottest["symbol"], hottest["file"]) == (1, function, "pools.c")
    assert "pool-1-thread-* (3 threads)\n" in shell.run("opreport", "--by=thread").stdout
    [process] = rows(shell, "--by=process", "comm:GC*")
    assert (process["group"], process["threads"]) == ("pools", 2)


@pytest.mark.parametrize("words, message", [
    (["--by=colour"], "use one of cgroup, process, thread"),
    (["--by=thread", "--tree"], "--by does not go with"),
    (["--by=thread", "--xml"], "--xml does not go with"),
    (["--by=thread", "--sort=image"], "add --symbols"),
])
def test_misuse(shell, words, message):
    assert message in shell.run("opreport", *words, status=1).stderr
