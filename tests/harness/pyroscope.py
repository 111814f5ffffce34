"""A stand-in for Pyroscope's /ingest on loopback, which decodes the profiles that it accepts."""
import gzip
import re
import ssl
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Callable, Iterator, Optional
from urllib.parse import parse_qsl, urlsplit

Answer = tuple[int, dict[str, str], str]  # a status of 0 hangs up instead


def _varint(data: Iterator[int], byte: int) -> int:
    return byte if byte < 128 else byte - 128 + (_varint(data, next(data)) << 7)


def _packed(blob: bytes) -> list[int]:
    data = iter(blob)
    return [_varint(data, byte) for byte in data]


def _message(blob: bytes) -> dict[int, list[Any]]:
    fields = defaultdict(list)
    data = iter(blob)
    for byte in data:
        key, value = _varint(data, byte), _varint(data, next(data))
        fields[key >> 3].append(bytes(next(data) for _ in range(value)) if key & 7 else value)
    return fields


@dataclass
class Request:
    arrival: float
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes

    @property
    def key(self) -> tuple[str, str]:
        return self.query["name"], self.query["from"]


class Profile:
    def __init__(self, request: Request) -> None:
        self.request = request
        name = re.fullmatch(r"([\w.-]+)\{(\w+=[^{},=\s]+(?:,\w+=[^{},=\s]+)*)\}",
                            request.query["name"], re.ASCII)
        assert name and request.query["format"] == "pprof", request.query
        self.service = name[1]
        self.labels = dict(label.split("=") for label in name[2].split(","))
        self.start, self.end = int(request.query["from"]), int(request.query["until"])
        top = _message(gzip.decompress(request.body))
        text = [string.decode() for string in top[6]]
        self.time, self.duration = top[9][0], top[10][0]
        self.types = [f"{text[kind[1][0]]}:{text[kind[2][0]]}" for kind in map(_message, top[1])]
        functions = {entry[1][0]: text[entry[2][0]] for entry in map(_message, top[5])}
        outermost = {entry[1][0]: functions[_message(entry[4][-1])[1][0]]
                     for entry in map(_message, top[4])}
        self.leaves: Counter[str] = Counter()
        self.callers: set[str] = set()
        self.text_labels: set[str] = set()
        for sample in map(_message, top[2]):
            leaf, *callers = (outermost[location] for location in _packed(sample[1][0]))
            self.leaves[leaf] += _packed(sample[2][0])[0]
            self.callers.update(callers)
            self.text_labels.update(text[label[1][0]] for label in map(_message, sample[3])
                                    if label[2])


class Receiver:
    """`answer` may turn a request down. `identity` is a certificate with its key, for TLS."""

    def __init__(self, identity: Optional[Path] = None) -> None:
        self.requests: list[Request] = []
        self.accepted: list[Request] = []
        self.answer: Callable[[Request], Optional[Answer]] = lambda request: None
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                url = urlsplit(self.path)
                request = Request(time.time(), url.path, dict(parse_qsl(url.query)),
                                  dict(self.headers),
                                  self.rfile.read(int(self.headers.get("Content-Length", 0))))
                receiver.requests.append(request)
                status, headers, body = receiver.answer(request) or (200, {}, "")
                if status == 200:
                    receiver.accepted.append(request)
                if status:
                    self.send_response_only(status)
                    for key, value in headers.items():
                        self.send_header(key, value)
                    self.end_headers()
                    self.wfile.write(body.encode())

            do_GET = do_POST

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(identity)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if identity else ''}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def profiles(self) -> list[Profile]:
        return [Profile(request) for request in self.accepted]

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
