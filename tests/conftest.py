"""The fixtures of the end-to-end tests. A typical test:

    @pytest.mark.jdks(17, 25)
    def test_something(shell, workloads, jdk):
        shell.run("operf", jdk.java, "-cp", workloads.java("Some.java", jdk), "Some")
        assert shell.report().percent(r"Some\\.method") > 50
"""
import contextlib
import os
import signal
import tempfile
from pathlib import Path
from typing import Generator, Iterator

import pytest

from harness.daemon import Daemon
from harness.interface import help_texts
from harness.jdk import VERSIONS, Jdk, default_jdk, find_jdk
from harness.paths import Unavailable, publish_build
from harness.shell import Shell
from harness.workloads import Workloads


def pytest_configure() -> None:
    # A background job or nohup ignores these, and the programs that tests signal would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in signal.SIGQUIT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "jdk" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("jdks")
        metafunc.parametrize("jdk", marker.args if marker else VERSIONS, indirect=True,
                             ids="jdk{}".format)


def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("needs root")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call: pytest.CallInfo) -> Generator[None, None, None]:
    if call.excinfo and call.excinfo.errisinstance(Unavailable):
        try:
            pytest.skip(str(call.excinfo.value))
        except pytest.skip.Exception:
            call.excinfo = pytest.ExceptionInfo.from_current()
    yield


def pytest_terminal_summary(terminalreporter) -> None:
    """Leaves the counts in the file that $OP_TEST_SUMMARY names."""
    def count(*outcomes: str) -> int:
        return sum(len(terminalreporter.stats.get(outcome, ())) for outcome in outcomes)

    if "OP_TEST_SUMMARY" in os.environ:
        Path(os.environ["OP_TEST_SUMMARY"]).write_text(
            f"{count('passed')} passed, {count('failed', 'error')} failed, "
            f"{count('skipped', 'xfailed')} skipped\n")


@pytest.fixture(scope="session")
def run_directory() -> Iterator[Path]:
    """Unlike pytest's own temporary directories, this one is open to other users."""
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="op-") as name:
        os.chmod(name, 0o755)
        yield Path(name).resolve()


@pytest.fixture(scope="session")
def commands(run_directory: Path) -> Path:
    """The directory of our commands, with the agents in .libs below it."""
    publish_build(run_directory / "bin")
    return run_directory / "bin"


@pytest.fixture(scope="session")
def workloads(run_directory: Path) -> Iterator[Workloads]:
    compiler = Shell(run_directory / "bin", run_directory)
    yield Workloads(compiler)
    compiler.close()


@pytest.fixture(scope="session")
def helps(commands: Path, run_directory: Path) -> dict[str, str]:
    with contextlib.closing(Shell(commands, run_directory)) as shell:
        return help_texts(shell)


@pytest.fixture(autouse=True)
def few_descriptors() -> Iterator[None]:
    """A leak would fail some later test, and only in a whole run."""
    yield
    assert len(os.listdir("/proc/self/fd")) < 200, "descriptors are piling up"


@pytest.fixture
def scratch(run_directory: Path) -> Iterator[Path]:
    """An empty directory that any user can write to."""
    with tempfile.TemporaryDirectory(dir=run_directory) as name:
        os.chmod(name, 0o1777)
        yield Path(name)


@pytest.fixture
def shell(commands: Path, scratch: Path) -> Iterator[Shell]:
    """Runs commands in `scratch`."""
    runner = Shell(commands, scratch)
    yield runner
    runner.close()


@pytest.fixture
def jdk(request: pytest.FixtureRequest) -> Jdk:
    """Runs the test on every JDK, or on those that its `jdks` mark names."""
    return find_jdk(request.param)


@pytest.fixture
def any_jdk() -> Jdk:
    return default_jdk()


@pytest.fixture
def daemon(shell: Shell, scratch: Path) -> Iterator[Daemon]:
    """Not yet started: call daemon.control("--start"). It is shut down after the test."""
    if os.geteuid() != 0:
        pytest.skip("the daemon needs root")
    service = Daemon(shell, scratch / "daemon")
    yield service
    service.close()
