"""opsession diff and stats."""
import json

import pytest


def make(shell, name, **stacks):
    text = "".join(f"app;main;{stack.replace('_', ';')} {n}\n" for stack, n in stacks.items())
    (shell.directory / f"{name}.folded").write_text(text)
    shell.run("opimport", f"--session-dir={name}", f"{name}.folded")


def table(shell, *words):
    return json.loads(shell.run("opsession", *words, "--format=json").stdout)["rows"]


def marks(shell, *words, measure="self"):
    return {row["symbol"]: row[f"{measure}_mark"] for row in table(shell, "diff", *words)
            if row[f"{measure}_mark"]}


def test_a_recorded_function_that_is_a_fifth_slower_is_marked_alone(shell, workloads):
    for name, milliseconds in ("old", 1000), ("new", 1200):
        shell.run("operf", "-F", "4000", workloads.native("slowed.c", name=name), milliseconds)
    assert marks(shell, "previous", "current", "-x") == {"changed": "up"}
    assert not marks(shell, "current", "current")
    shell.run("opsession", "diff", "--fail-above=5", "previous", "current", status=3)
    rows = table(shell, "diff", "current", "{", "}", "{", "lib-image:new", "}")
    assert {row["image"] for row in rows if row["self_after"]} == {"new"}


def test_generated_code_lines_up_across_runs(shell, any_jdk):
    for _ in range(2):
        shell.run("operf", any_jdk.java, "-Xint", "--list-modules")
    rows = [row for row in table(shell, "diff", "previous", "current") if ".jo" in row["image"]]
    assert len({row["symbol"] for row in rows}) == len(rows)
    assert any(row["total_before"] and row["total_after"] for row in rows)


def test_figures_and_exit_status(shell):
    make(shell, "a", slow=3000, same_same=7000, gone=2)
    make(shell, "b", slow=3600, same_same=7000)
    rows = {row["symbol"]: row for row in table(shell, "diff", "a", "b")}
    assert rows["slow"]["self_change_percent"] == 20
    assert (rows["same"]["total_before"], rows["main"]["total_after"]) == (7000, 10600)
    assert marks(shell, "a", "b") == {"slow": "up"}
    assert marks(shell, "b", "a") == {"slow": "down"}
    assert "run-to-run" in shell.run("opsession", "diff", "a", "b").stdout
    assert "slow" in shell.run("opsession", "diff", "--fail-above=19", "a", "b", status=3).stderr
    shell.run("opsession", "diff", "--fail-above=21%", "a", "b")
    shell.run("opsession", "diff", "--fail-above=0", "b", "a")
    folded = shell.run("opsession", "diff", "--format=folded", "a", "b").stdout.splitlines()
    assert [line.split("main;")[1] for line in folded] == [
        "gone 2 0", "same;same 7000 7000", "slow 3000 3600"]


def test_runs_of_equal_length_compare_relative_to_a_function(shell):
    make(shell, "a", slow=50000, one=30000, two=20000)
    make(shell, "b", slow=54545, one=27273, two=18182)
    assert marks(shell, "--relative-to=one", "a", "b") == {"slow": "up"}


@pytest.mark.parametrize("weight", ["1000", "1/1000"])
def test_scaling_changes_no_mark(shell, weight):
    make(shell, "a", noise=100, real=3000)
    make(shell, "b", noise=120, real=3600)
    for name in "ab":
        shell.run("opsession", "merge", "-o", f"{name}2", f"--weights={weight}", name)
    assert marks(shell, "a2", "b2") == {"real": "up"}
    assert not marks(shell, "--normalize", "a", "a2", measure="total")


def test_normalizing_a_small_profile_makes_it_no_more_certain(shell):
    make(shell, "large", one=100000, two=100000)
    make(shell, "small", one=12, two=8)
    shell.run("opsession", "merge", "-o", "both", "--normalize", "large", "small")
    assert not marks(shell, "large", "both")


def test_stats(shell):
    make(shell, "a", one=50, two=40, three=9, four=1)
    make(shell, "b", one=20, five=180)
    row = table(shell, "stats", "a", "b")[0]
    assert [row[f"functions_for_{share}"] for share in (50, 90, 99)] == [1, 2, 3]
    assert (row["total"], row["functions"], row["overlap_percent"]) == (100, 4, 10)


@pytest.mark.parametrize("words, cause", [
    (["a"], "two inputs"), (["a", "a", "--fail-above=-1"], "percentage"),
    (["a", "a", "--format=xml"], "folded"), (["a", "a", "--relative-to=x"], "no function")])
def test_bad_requests(shell, words, cause):
    make(shell, "a", one=1)
    assert cause in shell.run("opsession", "diff", *words, status=1).stderr


def test_different_rates_are_brought_to_one_unit(shell, workloads):
    for rate in 1000, 4000:
        shell.run("operf", "-F", rate, workloads.native("slowed.c"), 1000)
    row, = (row for row in table(shell, "diff", "previous", "current")
            if row["symbol"] == "changed")
    assert abs(row["self_change_percent"]) < 15
