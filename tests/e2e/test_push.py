"""opcontrol --push, against a receiver on loopback."""
import base64
import json
import os
import re
import shutil
import signal
import socket
import time
from collections import Counter
from datetime import datetime, timezone
from email.utils import formatdate
from pathlib import Path

import pytest

from harness.paths import BUILD, need_program
from harness.pyroscope import Receiver
from harness.shell import wait_until

pytestmark = pytest.mark.skipif(not (BUILD / "oppush").exists(), reason="built without libcurl")
SECRET = "s3cret-word"


@pytest.fixture
def receive(daemon):
    receivers = []

    def start(identity=None):
        receivers.append(Receiver(identity))
        return receivers[-1]
    yield start
    daemon.close()
    for receiver in receivers:
        receiver.close()


@pytest.fixture
def programs(workloads):
    return [workloads.native("self_timed.c", f"-DPREFIX=push_{word}") for word in ("a", "b")]


def start(daemon, receiver, programs, *words):
    daemon.control("--start", f"--push={receiver.url}", "--push-interval=1s",
                   *(f"--image={program}" for program in programs), *words)
    wait_until(lambda: pushed_until(daemon), "the sender to start")


def pushed_until(daemon):
    place = daemon.directory / "pushed"
    return int(place.read_text()[:12] or 0) if place.exists() else 0


def log(daemon):
    return (daemon.directory / "samples/oprofiled.log").read_text()


def private(path, text, mode=0o600):
    path.write_text(text)
    path.chmod(mode)
    return path


def status_of(pid):
    try:
        return dict(re.findall(r"(\w+):\s*?(\S.*|)\n", Path(f"/proc/{pid}/status").read_text()))
    except (FileNotFoundError, ProcessLookupError):
        return {"State": "X"}


def sender_of(parent):
    children = (int(path.name) for path in Path("/proc").glob("[0-9]*")
                if status_of(path.name).items() >= {("PPid", str(parent)), ("Name", "oppush")})
    return next(children, None)


def test_every_sample_arrives_once_despite_an_outage(shell, daemon, receive, programs):
    receiver = receive()
    # The outage begins after one profile, so usually in the middle of an interval.
    receiver.answer = lambda request: (0, {}, "") if receiver.accepted else None
    start(daemon, receiver, programs, "--slice=1s", "--label=env=test", "--label=zone=a/1",
          "--push-tenant=team-1", "--push-credentials",
          private(shell.directory / "token", f"Bearer {SECRET}\n"))
    running = [shell.start(program, 10) for program in programs]
    for process in running:
        process.wait()
    wait_until(lambda: "will keep trying" in log(daemon), "the outage")
    daemon.control("--shutdown")
    daemon.control("--start", "--group=daemon")
    shell.run(programs[0], 5)
    end = int(time.time()) + 1
    receiver.answer = lambda request: None
    wait_until(lambda: pushed_until(daemon) >= end, "the sender to catch up")

    status = json.loads(daemon.control("--status", "--format=json").stdout)
    assert end <= status["pushed_timestamp_seconds"] <= time.time()
    profiles = receiver.profiles()
    assert len({profile.request.key for profile in profiles}) == len(profiles) > 2
    leaves = sum((profile.leaves for profile in profiles), Counter())
    report = daemon.report()
    assert sum(leaves.values()) == report.samples()
    for name in "push_a_half", "push_b_half":
        assert leaves[name] == report.samples(name) > 10
    for second in {profile.start for profile in profiles}:
        ends = (datetime.fromtimestamp(at, timezone.utc).isoformat() for at in (second, second + 1))
        assert daemon.report(f"--from={next(ends)}", f"--to={next(ends)}").samples() == \
            sum(sum(profile.leaves.values()) for profile in profiles if profile.start == second)
    assert any("main" in profile.callers for profile in profiles)
    for profile in profiles:
        assert profile.request.path == "/ingest" and profile.end == profile.start + 1
        assert (profile.time, profile.duration) == (profile.start * 10**9, 10**9)
        assert profile.labels.items() >= {("env", "test"), ("zone", "a/1"),
                                          ("host", socket.gethostname())}
        assert profile.types[0] == "samples:count" and "cpu" in profile.types[1]
        assert profile.text_labels == {"process"}
        assert profile.request.headers["X-Scope-OrgID"] == "team-1"
        assert profile.request.headers["Authorization"] == f"Bearer {SECRET}"


def test_answers_that_are_not_success(shell, daemon, receive, programs):
    receiver, elsewhere = receive(), receive()
    date = []

    def answer(request):
        date.append(int(request.arrival) + 4)
        return {1: (429, {"Retry-After": "2"}, "slow down"),
                2: (400, {}, f"bad profile from {SECRET}"),
                3: (503, {"Retry-After": formatdate(date[-1], usegmt=True)}, ""),
                5: (307, {"Location": elsewhere.url}, "")}.get(len(receiver.requests))
    receiver.answer = answer
    start(daemon, receiver, programs, "--push-credentials",
          private(shell.directory / "login", f"me:{SECRET}\n"))
    shell.start(programs[0], 30)
    wait_until(lambda: len(receiver.requests) > 5, "six requests")
    first, second, third, fourth, fifth, sixth = receiver.requests[:6]
    assert first.key == second.key != third.key == fourth.key != fifth.key == sixth.key
    assert second.arrival - first.arrival >= 2 and fourth.arrival >= date[2]
    assert not elsewhere.requests
    assert re.search(r"HTTP 429: slow down.*gave up on.*HTTP 400.*redirects are not followed",
                     log(daemon), re.S)
    assert SECRET not in log(daemon)

    private(shell.directory / "login", "Bearer rotated\n")
    os.kill(daemon.pid(), signal.SIGHUP)
    shell.start(programs[0], 2)
    wait_until(lambda: receiver.requests[-1].headers["Authorization"] == "Bearer rotated",
               "the new credentials")


def test_tls_and_privilege(shell, daemon, receive, programs):
    shell.run(need_program("openssl", "openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt",
              "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=receiver", "-addext",
              "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "ca.pem")
    receiver = receive(private(shell.directory / "both.pem", "".join(
        (shell.directory / name).read_text() for name in ("key.pem", "ca.pem"))))
    start(daemon, receiver, programs, "--push-credentials",
          private(shell.directory / "login", f"me:{SECRET}\n"))
    shell.run(programs[0], 3)
    wait_until(lambda: "certificate" in log(daemon), "the certificate to be refused")
    assert not receiver.requests
    daemon.control("--shutdown")
    # As if the daemon had been away for years.
    (daemon.directory / "pushed").write_text("001000000000 001000000001 000000000000\n")
    daemon.control("--start", "--push-ca=ca.pem")
    wait_until(lambda: receiver.accepted, "a profile")
    assert receiver.accepted[0].headers["Authorization"] == \
        "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()

    pid = daemon.pid()
    reader = sender_of(pid)
    courier = sender_of(reader)
    assert not status_of(courier)["Groups"].strip()
    for child in reader, courier:
        status = status_of(child)
        assert "0" not in status["Uid"].split() + status["Gid"].split() + status["Groups"].split()
        assert {status[f"Cap{kind}"] for kind in ("Inh", "Prm", "Eff", "Amb")} == {"0" * 16}
        assert status["NoNewPrivs"] == "1"
        assert SECRET not in Path(f"/proc/{child}/cmdline").read_text()
    for text in log(daemon), daemon.control("--status").stdout, \
            (daemon.directory / "daemonrc").read_text():
        assert SECRET not in text
    shell.run("ls", daemon.directory / "samples/current", ordinary=True, status=2)

    os.kill(reader, signal.SIGKILL)
    second = wait_until(lambda: sender_of(pid) != reader and sender_of(pid), "a new sender")
    family = reader, courier, second, wait_until(lambda: sender_of(second), "its child")
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: all(status_of(child)["State"][0] in "ZX" for child in family),
               "the senders to end", timeout=10)


def test_pushing_outlives_the_session_directory(shell, daemon, receive, programs):
    receiver = receive()
    start(daemon, receiver, programs)
    shell.start(programs[0], 600)
    wait_until(lambda: receiver.accepted, "a profile")
    shutil.rmtree(daemon.directory, ignore_errors=True)
    removed = time.time()
    try:
        wait_until(lambda: int(receiver.accepted[-1].query["from"]) > removed, "a later profile")
    finally:
        wait_until(daemon.pid, "the daemon to be found again")
    assert receiver.profiles()[-1].leaves.keys() & {"push_a_half", "push_a_third", "push_a_fifth"}


def test_bad_settings_are_refused(shell, daemon):
    """No daemon runs here, so nothing is sent anywhere."""
    here = shell.directory
    daemon.control("--push=http://127.0.0.1:4040", "--label=a=b")
    saved = (daemon.directory / "daemonrc").read_text()
    for words, complaint in [
        *(([f"--push={url}"], "expected http") for url in (
            "localhost:4040", "ftp://localhost", "http://", "http://localhost:70000",
            "http://localhost/?a=b", "http://[::1", "http://local host")),
        ([f"--push=https://me:{SECRET}@localhost"], "--push-credentials"),
        (["--label=a"], "KEY=VALUE"), (["--label=a-b=c"], "cannot be a key"),
        (["--label=a=b}"], "must be ASCII"), (["--label=__name__=x"], "reserved"),
        (["--label=a=b", "--label=a=c"], "twice"),
        (["--push-interval=1500ms"], "whole seconds"), (["--push-tenant=a/b"], "a tenant is"),
        (["--push-ca", private(here / "ca", "text")], "no certificate"),
        (["--push-credentials=missing"], "No such file"),
        (["--push-credentials", private(here / "open", f"a:{SECRET}", 0o640)], "chmod 600"),
        (["--push-credentials", private(here / "bare", SECRET)], "one line"),
        (["--push-credentials", private(here / "two", f"a:{SECRET}\nb:c")], "one line"),
        (["--push-credentials", private(here / "good", f"a:{SECRET}"),
          "--push=http://store.invalid"], "use https"),
    ]:
        said = daemon.control(*words, status=1).stderr
        assert complaint in said and SECRET not in said, words
    assert (daemon.directory / "daemonrc").read_text() == saved
