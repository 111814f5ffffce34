"""the HTML page of a recording of javac, in headless Chromium"""
import shlex
import statistics
from contextlib import closing
from pathlib import Path

from bench._frame import Bench
from bench._javac import javac_job
from harness.browser import Browser
from harness.jdk import default_jdk

LAST_SHOW = "performance.getEntriesByName('show').at(-1)"


def opening_seconds(browser: Browser, page: Path) -> float:
    browser.open(page)
    return browser.evaluate("new Promise(done => requestAnimationFrame(() => "
                            "setTimeout(() => done(performance.now()))))") / 1000


def slowest_zoom(browser: Browser) -> float:
    """In milliseconds, over boxes from all of the first screen."""
    times = []
    labels = browser.labels("flame")
    for label in labels[1::max(len(labels) // 10, 1)]:
        for action in (lambda: browser.click(label)), (lambda: browser.press("Escape")):
            action()
            times.append(browser.evaluate(f"{LAST_SHOW}.duration"))
    return max(times)


def run(bench: Bench) -> None:
    job = shlex.join(map(str, javac_job(bench.shell, default_jdk())))
    page = bench.scratch / "profile.html"
    for name, runs, megabytes, seconds in ("javac", 1, 3, 1), ("javac ten times", 10, None, 3):
        bench.shell.run("operf", "sh", "-ec", "\n".join([job] * runs), timeout=3600)
        bench.figure(f"{name}: opexport", bench.usage("opexport", "-o", page)[0], "s")
        bench.figure(f"{name}: page", page.stat().st_size / 1e6, "MB", at_most=megabytes)
        with closing(Browser(bench.shell)) as browser:
            bench.figure(f"{name}: opened and drawn",
                         statistics.median(opening_seconds(browser, page) for _ in range(5)), "s",
                         at_most=seconds)
            bench.figure(f"{name}: slowest zoom", slowest_zoom(browser), "ms", at_most=100)
