"""Reads what opexport writes for viewers, and checks its structure on the way."""
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple, Optional
from xml.etree import ElementTree

from harness.paths import SOURCE, Unavailable, need_program
from harness.shell import Shell, Word
from harness.stacks import Frames

SVG = "{http://www.w3.org/2000/svg}"
VALIDATE = """
const [ajv, schema, file] = process.argv.slice(1).map(path => require(path));
const validate = new ajv({strict: false}).compile(schema);
console.log(JSON.stringify(validate(file) ? [] : validate.errors));
"""
# Version 55 of the processed format: each table's columns, and what they index. "?" allows null.
FIREFOX_TABLES = {
    "samples": {"stack": "stackTable", "time": "", "weight": ""},
    "stackTable": {"frame": "frameTable", "prefix": "stackTable?"},
    "frameTable": {"address": "", "inlineDepth": "", "category": "categories", "subcategory": "",
                   "func": "funcTable", "nativeSymbol": "nativeSymbols?", "innerWindowID": "",
                   "line": "", "column": ""},
    "funcTable": {"name": "stringArray", "isJS": "", "relevantForJS": "",
                  "resource": "resourceTable", "fileName": "stringArray?", "lineNumber": "",
                  "columnNumber": ""},
    "resourceTable": {"lib": "libs", "name": "stringArray", "host": "stringArray?", "type": ""},
    "nativeSymbols": {"libIndex": "libs", "address": "", "name": "stringArray", "functionSize": ""},
    "markers": dict.fromkeys(["data", "name", "startTime", "endTime", "phase", "category"], ""),
}


def node_package(name: str) -> Path:
    path = SOURCE / "node_modules" / name
    if not path.is_dir():
        raise Unavailable(f"the npm package {name} is missing: run ./bootstrap packages test")
    return path


def export_json(shell: Shell, name: str, *words: Word) -> Any:
    return json.loads(shell.run("opexport", f"--format={name}", *words).stdout.encode())


def speedscope_errors(shell: Shell, path: Path) -> list[Any]:
    schema = node_package("speedscope") / "dist/release/file-format-schema.json"
    return json.loads(shell.run(need_program("node", "nodejs"), "-e", VALIDATE,
                                node_package("ajv"), schema, path).stdout)


class Frame(NamedTuple):
    name: str
    category: str
    file: Optional[str]
    line: Optional[int]
    inline_depth: int
    symbol: Optional[str]


class Sample(NamedTuple):
    thread: dict[str, Any]
    time: float
    weight: float
    frames: tuple[Frame, ...]  # from the root


def _check_tables(profile: Any, thread: Any) -> None:
    sizes = {name: thread[name]["length"] for name in FIREFOX_TABLES}
    sizes.update(libs=len(profile["libs"]), categories=len(profile["meta"]["categories"]),
                 stringArray=len(thread["stringArray"]))
    for table, columns in FIREFOX_TABLES.items():
        assert thread[table].keys() - {"length", "weightType"} == columns.keys()
        for column, target in columns.items():
            assert len(thread[table][column]) == sizes[table], (table, column)
            for cell in thread[table][column] if target else ():
                assert (cell is None and target.endswith("?")
                        or cell == -1 and column == "resource"
                        or cell in range(sizes[target.rstrip("?")])), (table, column, cell)
    stacks = thread["stackTable"]
    assert all(prefix is None or prefix < row for row, prefix in enumerate(stacks["prefix"]))
    assert len(set(zip(stacks["prefix"], stacks["frame"]))) == stacks["length"]
    assert thread["samples"]["time"] == sorted(thread["samples"]["time"])


def _frame(profile: Any, thread: Any, row: int) -> Frame:
    def text(table: str, column: str, index: Optional[int]) -> Any:
        string = None if index is None else thread[table][column][index]
        return None if string is None else thread["stringArray"][string]

    frames = thread["frameTable"]
    return Frame(text("funcTable", "name", frames["func"][row]),
                 profile["meta"]["categories"][frames["category"][row]]["name"],
                 text("funcTable", "fileName", frames["func"][row]), frames["line"][row],
                 frames["inlineDepth"][row],
                 text("nativeSymbols", "name", frames["nativeSymbol"][row]))


def firefox_samples(profile: Any) -> list[Sample]:
    assert profile["meta"]["preprocessedProfileVersion"] == 55
    assert len({thread["tid"] for thread in profile["threads"]}) == len(profile["threads"])
    found = []
    for thread in profile["threads"]:
        _check_tables(profile, thread)
        stacks: list[tuple[Frame, ...]] = []
        for prefix, row in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]):
            stacks.append((*(() if prefix is None else stacks[prefix]),
                           _frame(profile, thread, row)))
        samples = thread["samples"]
        found += [Sample(thread, time, weight, stacks[stack]) for time, weight, stack
                  in zip(samples["time"], samples["weight"], samples["stack"])]
    return found


class Box(NamedTuple):
    name: str
    count: int
    category: str
    x: float
    y: float
    width: float


def flame_boxes(shell: Shell, path: Path) -> list[Box]:
    shell.run(need_program("xmllint", "libxml2-utils"), "--noout", "--nonet", path)
    boxes = []
    for group in ElementTree.parse(path).iter(SVG + "g"):
        name, amount, *_ = group.findtext(SVG + "title", "").split("\n")
        shape = group.findall(SVG + "rect")[0].attrib
        assert re.fullmatch(r"\d+ \w+, [\d.]+%", amount)
        boxes.append(Box(name, int(amount.split()[0]), shape["class"],
                         *(float(shape[key]) for key in ("x", "y", "width"))))
    return boxes


def flame_totals(boxes: list[Box]) -> Counter[Frames]:
    """Each box's count, by the names from the bottom up to it, going by the geometry alone."""
    def path(box: Box) -> Frames:
        below = [other for other in boxes if other.y >= box.y
                 and other.x <= box.x + box.width / 2 <= other.x + other.width]
        return tuple(other.name for other in sorted(below, key=lambda other: -other.y))

    return Counter({path(box): box.count for box in boxes})
