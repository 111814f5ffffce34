"""Compares a report with what a workload measured on its own thread CPU clocks."""
import re
from collections import Counter

from harness.report import Report

PERIOD = 1e9 / 999  # nanoseconds a sample, at operf's default rate


def own_times(output: str) -> Counter[str]:
    """Sums the "timed NAME NANOSECONDS" lines by name."""
    times: Counter[str] = Counter()
    for name, nanoseconds in re.findall(r"^timed (\S+) (\d+)$", output, re.MULTILINE):
        times[name] += int(nanoseconds)
    assert times, f"the workload timed nothing: {output}"
    return times


def samples_of(report: Report, name: str) -> int:
    return report.samples(rf"\b{re.escape(name)}\b")


def assert_matches_clock(report: Report, output: str, points: float = 2,
                         slack: float = 0.2) -> None:
    """Each function's share is right within `points`, and the total within the fraction `slack`."""
    times = own_times(output)
    samples = {name: samples_of(report, name) for name in times}
    total_time = sum(times.values())
    total = sum(samples.values())
    expected = total_time / PERIOD
    assert abs(total - expected) <= slack * expected, f"{samples}, not {expected:.0f}:\n{report}"
    for name, time in times.items():
        share, truth = 100 * samples[name] / total, 100 * time / total_time
        assert abs(share - truth) <= points, f"{name}: {share:.1f}%, not {truth:.1f}%:\n{report}"
