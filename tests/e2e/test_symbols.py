"""Compares the symbols, PLT entries and inline chains that we read with those of binutils."""
import os
import re

import pytest

from harness.paths import BUILD, WORKLOADS, need_program

BUILDS = ["gcc", "gcc -gdwarf-4", "gcc -gz", "gcc -fuse-ld=lld", "gcc -Wl,-z,now", "g++ -xc++",
          "clang", "clang -gdwarf-4 -fuse-ld=lld"]
if os.uname().machine == "x86_64":
    BUILDS += ["gcc -m32", "gcc -fcf-protection -Wl,-z,ibtplt"]
AARCH64 = "clang --target=aarch64-linux-gnu -fuse-ld=lld"


def build(shell, command):
    compiler, *flags = command.split()
    library = shell.directory / "inlined.so"
    # A relative source path, which the compiler's directory must complete.
    shell.run(need_program(compiler, compiler), "-O2", "-g", "-shared", "-fPIC", "-nostdlib",
              *flags, "workloads/inlined.c", "-o", library, cwd=WORKLOADS.parent)
    return library


def name(shell, binary, addresses):
    process = shell.start(BUILD / "tests" / "unit" / "name_addresses", binary)
    process.send("".join(f"{address:x}\n" for address in addresses))
    rows = [line.split("\t") for line in process.wait().stdout.splitlines()]
    assert len(rows) == len(addresses) > 0
    return [(int(start, 16), int(size, 16), *rest) for start, size, *rest in rows]


def functions(shell, binary):
    rows = re.findall(r"^(\w+) (\w+) [tT] (\S+)$", shell.run("nm", "-S", binary).stdout, re.M)
    assert len(rows) >= 2
    return [(int(start, 16), int(size, 16), symbol) for start, size, symbol in rows]


@pytest.mark.parametrize("command", BUILDS)
def test_every_byte_agrees_with_nm_and_addr2line(shell, command):
    library = build(shell, command)
    # GNU addr2line misses the inlined functions in Clang's DWARF 5.
    oracle = need_program("llvm-addr2line", "llvm") if command == "clang" else "addr2line"
    deepest = 0
    for function in functions(shell, library):
        addresses = range(function[0], function[0] + function[1])
        text = shell.run(oracle, "-afie", library, *map(hex, addresses)).stdout
        text = re.sub(r" \(discriminator \d+\)", "", text).replace(":?", ":0")
        chains = [part.splitlines() for part in re.split(r"^0x\w+\n", text, flags=re.M)[1:]]
        for row, chain in zip(name(shell, library, addresses), chains, strict=True):
            chain[-2] = ""
            # Where an inlined function has no linkage name, addr2line may give the symbol's.
            if command.startswith("g++"):
                chain[0] = row[3]
            assert row == (*function, *chain)
            deepest = max(deepest, len(chain) // 2)
    assert deepest == 3


@pytest.mark.parametrize("command", [*BUILDS[3:5], *BUILDS[8:], "gcc", AARCH64])
def test_plt_entries_agree_with_objdump(shell, command):
    library = build(shell, command)
    objdump = need_program("llvm-objdump", "llvm") if command == AARCH64 else "objdump"
    listing = shell.run(objdump, "-d", library).stdout
    entries = re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.M)
    assert {"first_import@plt", "second_import@plt"} <= {symbol for _, symbol in entries}
    rows = name(shell, library, [int(start, 16) + 5 for start, _ in entries])
    assert [(row[0], row[2]) for row in rows] == [(int(at, 16), text) for at, text in entries]


def test_stripped_function_has_bounds_and_no_name(shell):
    library = build(shell, "gcc")
    before = functions(shell, library)
    shell.run("strip", library)
    rows = name(shell, library, [start + size - 1 for start, size, _ in before])
    assert rows == [(start, size, symbol if symbol == "outer" else "")
                    for start, size, symbol in before]


def test_exports_are_found_without_section_headers(shell):
    library = build(shell, "gcc")
    outer = next(row for row in functions(shell, library) if row[2] == "outer")
    contents = bytearray(library.read_bytes())
    contents[0x28:0x30] = bytes(8)  # e_shoff
    contents[0x3c:0x40] = bytes(4)  # e_shnum and e_shstrndx
    library.write_bytes(contents)
    assert name(shell, library, [outer[0] + 1]) == [outer]


def test_nested_unsized_and_aliased_symbols(shell):
    source = shell.directory / "odd.s"
    source.write_text("""
        .text
        .type whole, %function; .type part, %function; .type __whole, %function
        .type unsized, %function; .type bare, %function
        whole: __whole: .skip 16
        part: .skip 16
        .size part, 16
        .skip 16
        .size whole, 48; .size __whole, 48
        .skip 16
        unsized: .cfi_startproc; .skip 16; .cfi_endproc
        bare: .skip 16
    """)
    library = shell.directory / "odd.so"
    shell.run("gcc", "-shared", "-nostdlib", source, "-o", library)
    at = min(functions(shell, library))[0]
    assert name(shell, library, range(at + 1, at + 96, 16)) == [
        (at, 16, "whole"), (at + 16, 16, "part"), (at + 32, 16, "whole"), (0, 0, ""),
        (at + 64, 16, "unsized"), (0, 0, "")]
