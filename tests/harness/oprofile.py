"""Writes files in OProfile's formats."""
import struct
from pathlib import Path
from typing import Iterable, NamedTuple, Sequence


def sample_file(path: Path, counts: Iterable[tuple[int, int]], *, version: int = 0x13,
                mtime: int = 0, kernel: bool = False, to_kernel: bool = False) -> Path:
    """Each count is (key, samples)."""
    nodes = [(0, 0), *counts]
    capacity = max(128, 1 << len(nodes).bit_length())
    header = struct.pack("<4s6I4xdQI", b"DAE\n", version, 69, 0x76, 0, 1000, kernel, 3000.0, mtime,
                         to_kernel).ljust(88 if version == 0x12 else 72, b"\0")
    table = b"".join(struct.pack("<QII", key, count, 0) for key, count in nodes)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header + struct.pack("<II24x", capacity, len(nodes))
                     + table.ljust(20 * capacity, b"\0"))
    return path


class Code(NamedTuple):
    name: str
    code: bytes
    file: str = ""
    lines: Sequence[tuple[int, int]] = ()  # (offset, line), each below 64 and rising


def _sized(body: bytes) -> bytes:
    return struct.pack("<I", len(body)) + body


def _line_table(address: int, piece: Code) -> bytes:
    def extended(opcode: int, operands: bytes) -> bytes:
        return bytes([0, len(operands) + 1, opcode]) + operands

    program = (extended(3, piece.file.encode() + bytes(4)) + b"\4\1"
               + extended(2, struct.pack("<Q", address)))
    offset, line = 0, 1
    for row in piece.lines:
        program += bytes([2, row[0] - offset, 3, row[1] - line, 1])
        offset, line = row
    program += extended(1, b"")
    prologue = struct.pack("<BBbBB9B2x", 1, 1, -5, 14, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1)
    return _sized(b"\2\0" + _sized(prologue) + program)


def jit_object(path: Path, address: int, pieces: Sequence[Code]) -> Path:
    """A .jo for x86-64: a relocatable file with OProfile's quirks: symbols have no sizes, units
    have no address ranges, abbreviations lack their ends, and line tables end on their last row."""
    text = info = abbreviations = lines = b""
    names, symbols = b"\0", bytes(24)
    for piece in pieces:
        symbols += struct.pack("<IBBHQQ", len(names), 0x12, 0, 1, len(text), 0)
        names += piece.name.encode() + b"\0"
        if piece.lines:
            info += _sized(struct.pack("<HIBBI", 2, 0, 8, 1, len(lines)))
            abbreviations += b"\1\x11\1\x10\6\0"
            lines += _line_table(address + len(text), piece)
        text += piece.code
    sections = [(".text.0", 1, text), (".symtab", 2, symbols), (".debug_info", 1, info),
                (".debug_abbrev", 1, abbreviations), (".debug_line", 1, lines)]
    names += b"".join(name.encode() + b"\0" for name, _, _ in sections) + b".strtab\0"
    sections.append((".strtab", 3, names))
    headers, body = bytes(64), b""
    for name, kind, contents in sections:
        code, table = name == ".text.0", name == ".symtab"
        headers += struct.pack("<IIQQQQIIQQ", names.index(name.encode() + b"\0"), kind, 6 * code,
                               address * code, 64 + len(body), len(contents),
                               len(sections) * table, table, 1, 24 * table)
        body += contents + bytes(-len(contents) % 8)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(struct.pack("<4sBBB9xHHIQQQI6H", b"\x7fELF", 2, 1, 1, 1, 62, 1, 0, 0,
                                 64 + len(body), 0, 64, 0, 0, 64, len(sections) + 1, len(sections))
                     + body + headers)
    return path
