"""A second reader of jprof logs, written from doc/jprof-log.md. It does not verify checksums."""
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

METHOD, CODE, LOG_OPEN, UNLOAD, EXITING, LOG_CLOSE = 60, 61, 80, 81, 85, 86
COMPILED, NATIVE_WRAPPER, STUB, INTERPRETER = range(4)
CONTAINER, REPLAYED = 2, 4


class Fields:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def __bool__(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        self.at += size
        return self.data[self.at - size:self.at]

    def varint(self) -> int:
        byte = self.take(1)[0]
        return byte if byte < 0x80 else byte & 0x7f | self.varint() << 7

    def zigzag(self) -> int:
        value = self.varint()
        return value >> 1 ^ -(value & 1)

    def string(self) -> str:
        return self.take(self.data.index(0, self.at) + 1 - self.at)[:-1].decode(errors="replace")

    def blob(self) -> bytes:
        return self.take(self.varint())

    def varints(self) -> list[int]:
        fields = Fields(self.blob())
        values = []
        while fields:
            values.append(fields.varint())
        return values


@dataclass
class Method:
    name: str
    file: str
    lines: list[tuple[int, int]]

    def line(self, position: int) -> int:
        return max((pair for pair in self.lines if pair[0] <= max(position, 0)), default=(0, 0))[1]


class Code:
    def __init__(self, fields: Fields, methods: dict[int, Method]) -> None:
        (_, self.time, self.address, self.size, self.kind, self.tier, self.flags,
         self.compile_id) = (fields.varint() for _ in range(8))
        self.name = fields.string()
        self.bytes = fields.blob()
        self.methods = [methods[number] for number in fields.varints()]
        self.scopes = fields.blob()
        self.layout = fields.blob()

    def chains(self) -> Iterator[list[tuple[str, int]]]:
        """For each range, its (method name, line) pairs, outermost first."""
        fields = Fields(self.scopes)
        chain: list[tuple[str, int]] = []
        while fields:
            fields.varint()
            chain = chain[:fields.varint()]
            for _ in range(fields.varint()):
                method = self.methods[fields.varint()]
                chain.append((method.name, method.line(fields.zigzag())))
            yield chain


def records(path: Path) -> Iterator[tuple[int, Fields]]:
    """Stops at a chunk that is not yet whole."""
    file = Fields(path.read_bytes())
    assert file.take(16)[:12] == b"\x89OPSCOPE\x05\x00\x01\x00"
    while len(header := file.take(20)) == 20:
        magic, size, expanded = struct.unpack_from("<4sII", header)
        assert (magic, expanded) == (b"\xf7OPc", 0)
        chunk = Fields(file.take(size))
        while chunk and len(chunk.data) == size:
            yield chunk.varint(), Fields(chunk.blob())


class Log:
    def __init__(self, path: Path) -> None:
        self.types: list[int] = []
        self.methods: dict[int, Method] = {}
        self.codes: list[Code] = []
        for kind, fields in records(path):
            self.types.append(kind)
            if kind == METHOD:
                number, name, file, _ = (fields.varint(), fields.string(), fields.string(),
                                         fields.varint())
                lines = fields.varints()
                self.methods[number] = Method(name, file, list(zip(lines[::2], lines[1::2])))
            elif kind == CODE:
                self.codes.append(Code(fields, self.methods))

    def named(self, name: str) -> list[Code]:
        return [code for code in self.codes if code.name == name]
