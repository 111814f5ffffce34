"""Runs commands in a scratch directory, with time limits, and ends what is left of them."""
import contextlib
import os
import pwd
import select
import shlex
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Callable, Mapping, Optional, TypeVar, Union

from harness.paths import need_program
from harness.report import Report

Word = Union[str, int, Path]
Environment = Optional[Mapping[str, Word]]
T = TypeVar("T")

TIMEOUT = 120.0
# These would change what our commands or a JVM do.
UNSET = {"OP_SESSION_DIR", "JPROF_DIR", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS",
         "DEBUGINFOD_URLS", "MAKEFLAGS", "MAKELEVEL", "OP_RECORD_SESSION", "OP_PROGRESS_DELAY"}

# nohup and background jobs ignore these. Commands would inherit that, but not a handler.
for _number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


def wait_until(condition: Callable[[], T], what: str, timeout: float = 60) -> T:
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.01)
    return value


def _contents(file: IO[bytes]) -> str:
    size = os.fstat(file.fileno()).st_size
    return os.pread(file.fileno(), size, 0).decode(errors="surrogateescape")


@dataclass
class Result:
    command: str
    returncode: int  # negative for a signal
    stdout: str
    stderr: str

    def __str__(self) -> str:
        return (f"{self.command}\nstatus: {self.returncode}\n"
                f"stdout:\n{self.stdout[-4000:]}\nstderr:\n{self.stderr[-4000:]}")


class Process:
    """A running command, in a process group of its own. Its standard input is a pipe."""

    def __init__(self, words: list[str], cwd: Path, env: Mapping[str, str]) -> None:
        self.command = shlex.join(words)
        self._out = tempfile.TemporaryFile("a+b")
        self._err = tempfile.TemporaryFile("a+b")
        self._child = subprocess.Popen(words, cwd=cwd, env=env, stdin=subprocess.PIPE, bufsize=0,
                                       stdout=self._out, stderr=self._err, start_new_session=True)
        self.pid = self._child.pid
        self._exited = os.pidfd_open(self.pid)

    @property
    def stdout(self) -> str:
        return _contents(self._out)

    @property
    def stderr(self) -> str:
        return _contents(self._err)

    def status(self) -> Optional[int]:
        """None while it runs. It is reaped only by close(), so its pid stays ours until then."""
        info = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if info is None:
            return None
        return info.si_status if info.si_code == os.CLD_EXITED else -info.si_status

    def send(self, text: str) -> None:
        assert self._child.stdin
        self._child.stdin.write(text.encode())

    def signal(self, number: int) -> None:
        os.kill(self.pid, number)

    def wait_for(self, text: str, timeout: float = 60) -> None:
        """Waits until it has printed the text, on either stream."""
        def printed() -> bool:
            return text in self.stdout or text in self.stderr

        wait_until(lambda: printed() or self.status() is not None,
                   f"{text!r} from {self.command}", timeout)
        assert printed(), f"it ended without printing {text!r}: {self.wait(status=None)}"

    def wait(self, status: Optional[int] = 0, timeout: float = TIMEOUT) -> Result:
        """Closes its input and waits for it to end with `status`; None accepts any."""
        assert self._child.stdin
        self._child.stdin.close()
        exit_watch = select.poll()  # select() takes no descriptor above 1023
        exit_watch.register(self._exited, select.POLLIN)
        exit_watch.poll(1000 * timeout)
        code = self.status()
        if code is None:
            raise TimeoutError(f"still running after {timeout} s: {self.command}\n{self.stderr}")
        result = Result(self.command, code, self.stdout, self.stderr)
        assert status in (None, code), f"expected status {status} from {result}"
        return result

    def release(self) -> None:
        """Gives up its output and its descriptors. Whatever still runs goes on until close()."""
        if not self._out.closed:
            with self._out, self._err:
                os.close(self._exited)

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        with self._child:
            self.release()


class Shell:
    """Our commands come first on its PATH. An `ordinary` command runs without privilege."""

    def __init__(self, commands: Path, directory: Path) -> None:
        self.commands = commands
        self.directory = directory
        self.agent = commands / ".libs" / "libjprof.so"
        self.env = {key: value for key, value in os.environ.items() if key not in UNSET}
        self.env.update(PATH=f"{commands}:{os.environ['PATH']}", LC_ALL="C.UTF-8")
        self._processes: list[Process] = []

    def start(self, *words: Word, ordinary: bool = False, env: Environment = None,
              cwd: Optional[Path] = None) -> Process:
        command = [str(word) for word in words]
        variables = dict(self.env)
        if ordinary and os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            command = [need_program("setpriv", "util-linux"), f"--reuid={user.pw_uid}",
                       f"--regid={user.pw_gid}", "--clear-groups", "env", *command]
            variables.update(HOME=str(self.directory), USER="nobody", LOGNAME="nobody",
                             PATH=f"{self.commands}:/usr/bin:/bin")
        variables.update({key: str(value) for key, value in (env or {}).items()})
        self._processes.append(Process(command, cwd or self.directory, variables))
        return self._processes[-1]

    def run(self, *words: Word, status: Optional[int] = 0, timeout: float = TIMEOUT,
            ordinary: bool = False, env: Environment = None, cwd: Optional[Path] = None) -> Result:
        """Runs a command to its end, which must come with `status`; None accepts any."""
        process = self.start(*words, ordinary=ordinary, env=env, cwd=cwd)
        try:
            return process.wait(status, timeout)
        finally:
            process.release()

    def report(self, *words: Word, ordinary: bool = False) -> Report:
        """Runs opreport -l with these further arguments."""
        result = self.run("opreport", "-l", *words, ordinary=ordinary)
        return Report(result.stdout, result.stderr)

    def close(self) -> None:
        while self._processes:
            self._processes.pop().close()
