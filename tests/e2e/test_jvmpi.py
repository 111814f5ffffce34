"""-Xrunjprof: JVMPI with a host program in place of a JVM, and JVMTI on real ones."""
import json

import pytest

from harness import jprof_log
from harness.jprof_log import Log
from harness.timing import assert_matches_clock


@pytest.fixture
def host(workloads):
    return workloads.native("jvmpi_host.c", "-ldl")


def test_methods_at_one_address_get_their_own_samples_and_lines(shell, host):
    run = shell.run("operf", host, shell.agent, "")
    report = shell.report()
    # Code that was unloaded has no name.
    assert_matches_clock(report, run.stdout.replace("unloaded", "anon"), points=3)
    for name in ("old.pkg.Alpha.first", "old.pkg.Beta.second", "Early.third"):
        assert [row.symbol for row in report.find(name)] == [f"void {name}(long)"]
    rows = json.loads(shell.run("opreport", "-dgf", "--format=json").stdout)["rows"]
    hottest = max((row for row in rows if row["depth"] and "Alpha.first" in row["symbol"]),
                  key=lambda row: row["figures"][0]["amount"])
    assert (hottest["file"], hottest["line"]) == ("old/pkg/Alpha.java", 12)


def test_options_apply_and_shutdown_closes_the_log(shell, host, scratch):
    assert shell.run(host, shell.agent, "dir=.,code=no").stderr == ""
    [path] = scratch.glob("*.jprof")
    log = Log(path)
    assert [code.name for code in log.codes] == [
        "Lold/pkg/Alpha;first(J)V", "unnamed method", "Lold/pkg/Beta;second(J)V",
        "Lold/pkg/Beta;second(J)V", "LEarly;third(J)V"]
    assert not any(code.bytes for code in log.codes)
    assert log.types[-1] == jprof_log.LOG_CLOSE


def test_xrun_uses_jvmti_on_a_current_jvm(shell, scratch, jdk):
    run = shell.run(jdk.java, "-Xrunjprof:dir=.", "-Xcomp", "-XX:TieredStopAtLevel=1", "-version",
                    env={"LD_LIBRARY_PATH": shell.agent.parent})
    assert "libjprof" not in run.stderr
    [path] = scratch.glob("*.jprof")
    log = Log(path)
    assert log.named("Interpreter")
    assert any(code.name.startswith("Ljava/lang/String;") and code.scopes for code in log.codes)
    assert log.types[-1] == jprof_log.LOG_CLOSE
