"""Reads opexport's folded stacks, and judges them against a program's known call chains."""
import json
import re
from collections import Counter
from typing import Callable, Iterable, Mapping, NamedTuple, Sequence

from harness.shell import Shell, Word

CUT = "[cut]"
INTERPRETED = "[interpreted]"
GAP = "~"
Frames = tuple[str, ...]


class Stack(NamedTuple):
    process: str
    thread: str
    frames: Frames  # from the root

    @property
    def is_whole(self) -> bool:
        return CUT not in self.frames


def folded(shell: Shell, *words: Word, ordinary: bool = False) -> Counter[Stack]:
    text = shell.run("opexport", "--format=folded", "--threads", *words, ordinary=ordinary).stdout
    stacks: Counter[Stack] = Counter()
    for line in text.splitlines():
        names, count = line.rsplit(" ", 1)
        process, thread, *frames = names.split(";")
        stacks[Stack(process, thread, tuple(frames))] += int(count)
    return stacks


def by_class(shell: Shell, *words: Word) -> dict[str, int]:
    """The amount of an event for each Java class."""
    report = json.loads(shell.run("opreport", "--format=json", "--by=class", *words).stdout)
    return {row["group"]: row["figures"][0]["amount"] for row in report["rows"] if not row["depth"]}


def of_thread(stacks: Counter[Stack], name: str) -> Counter[Stack]:
    return select(stacks, lambda stack: stack.thread == name)


def select(stacks: Counter[Stack], wanted: Callable[[Stack], object]) -> Counter[Stack]:
    return Counter({stack: count for stack, count in stacks.items() if wanted(stack)})


def share(stacks: Counter[Stack], wanted: Callable[[Stack], object]) -> float:
    """In percent."""
    assert stacks, "no samples"
    return 100 * select(stacks, wanted).total() / stacks.total()


def describe(stacks: Counter[Stack], total: int) -> str:
    def short(frames: Frames) -> str:
        if len(frames) > 36:
            frames = (*frames[:16], f"({len(frames) - 32} more)", *frames[-16:])
        return ";".join(frames)

    return "\n".join(f"{100 * count / total:6.2f}% {stack.thread}: {short(stack.frames)}"
                     for stack, count in stacks.most_common(8))


def assert_nearly_all(stacks: Counter[Stack], right: Callable[[Stack], object],
                      least: int = 300) -> None:
    """At least 99.5% of the samples are right, and there are `least` of them."""
    total = stacks.total()
    assert total >= least, f"only {total} samples:\n{describe(stacks, total)}"
    wrong = select(stacks, lambda stack: not right(stack))
    count = wrong.total()
    assert count <= 0.005 * total, f"{count} of {total} are wrong:\n{describe(wrong, total)}"


class Chains:
    """The call chains of a program, each from the same first function.

    A stack is right if it is whole, and from that function on it is a prefix of a chain. Frames
    that match `own` may appear nowhere else; others, of the runtime and the kernel, may come
    before and after. A name in a chain that starts with "~" is a pattern, and GAP stands for
    one or more frames that are not the program's.
    """

    def __init__(self, own: str, *chains: Sequence[str]) -> None:
        self.own = re.compile(own)
        self.chains = chains

    def _has_own(self, frames: Iterable[str]) -> bool:
        return any(self.own.match(frame) for frame in frames)

    def touch(self, stack: Stack) -> bool:
        return self._has_own(stack.frames)

    def _follows(self, frames: Frames, chain: Sequence[str]) -> bool:
        depth = 0
        for name in chain:
            start = depth
            if name == GAP:
                while depth < len(frames) and not self.own.match(frames[depth]):
                    depth += 1
            elif depth < len(frames):
                frame = frames[depth]
                depth += bool(re.fullmatch(name[1:], frame)) if name[0] == "~" else frame == name
            if depth == start:
                break
        return not self._has_own(frames[depth:])

    def allow(self, stack: Stack) -> bool:
        first = self.chains[0][0]
        if not stack.is_whole or first not in stack.frames[1:]:
            return False
        start = stack.frames.index(first)
        return not self._has_own(stack.frames[:start]) and any(
            self._follows(stack.frames[start:], chain) for chain in self.chains)

    def check(self, stacks: Counter[Stack], least: int = 300) -> None:
        """Judges all but the few whole stacks from a thread's start and exit."""
        steady = select(stacks, lambda stack: self.touch(stack) or not stack.is_whole)
        assert_nearly_all(steady, self.allow, least)
        assert steady.total() > 0.97 * stacks.total(), describe(stacks - steady, stacks.total())
        for chain in self.chains:
            last = next(name for name in reversed(chain) if name[0] != "~")
            assert select(stacks, lambda stack: last in stack.frames), f"no sample in {last}"


def check_threads(stacks: Counter[Stack], expected: Mapping[str, Chains]) -> None:
    """Checks each named thread, and reports all that fail."""
    failures = []
    for thread, chains in expected.items():
        try:
            chains.check(of_thread(stacks, thread))
        except AssertionError as failure:
            failures.append(f"thread {thread}: {failure}")
    assert not failures, "\n".join(failures)
