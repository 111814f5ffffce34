"""the HTML page of a recording of javac, in headless Chromium"""
import re
import statistics
from contextlib import closing
from pathlib import Path

from bench._frame import Bench
from bench._javac import javac_job
from harness.browser import Browser
from harness.jdk import default_jdk

AFTER_PAINT = ("new Promise(done => requestAnimationFrame(() => "
               "setTimeout(() => done(performance.now()))))")
LAST_SHOW = "performance.getEntriesByName('show').at(-1).duration"


def opening(browser: Browser, page: Path) -> tuple[float, float]:
    """Seconds by the clock, and of CPU time, which other work on the machine changes less."""
    browser.open(page)
    return browser.evaluate(AFTER_PAINT) / 1000, browser.cpu_seconds()


def zooms(browser: Browser) -> list[tuple[float, float]]:
    """Likewise, in milliseconds, for boxes from all of the first screen."""
    times = []
    labels = browser.labels("flame")
    for label in labels[1::max(len(labels) // 6, 1)]:
        for action in (lambda: browser.click(label)), (lambda: browser.press("Escape")):
            before = browser.cpu_seconds()
            action()
            browser.evaluate(AFTER_PAINT)
            times.append((browser.evaluate(LAST_SHOW), 1000 * (browser.cpu_seconds() - before)))
    return times


def run(bench: Bench) -> None:
    job = javac_job(bench.shell, default_jdk())
    page = bench.scratch / "profile.html"
    # Ten times the rate gives the samples of a recording ten times as long, and ends sooner.
    for name, rate, megabytes, seconds in (("javac", 1000, 3, 1),
                                           ("javac at 10 kHz", 10000, None, 3)):
        recorded = bench.shell.run("operf", "--memory", "-F", rate, *job, timeout=1800)
        bench.figure(f"{name}: samples", int(re.search(r"(\d+) samples", recorded.stderr)[1]))
        bench.figure(f"{name}: opexport", bench.usage("opexport", "-o", page)[0], "s")
        bench.figure(f"{name}: page", page.stat().st_size / 1e6, "MB", at_most=megabytes)
        with closing(Browser(bench.shell)) as browser:
            openings = [opening(browser, page) for _ in range(3)]
            for kind, opened, zoomed in zip(("elapsed", "CPU time"), zip(*openings),
                                            zip(*zooms(browser))):
                bench.figure(f"{name}: opened and drawn, {kind}", statistics.median(opened), "s",
                             at_most=seconds)
                bench.figure(f"{name}: slowest zoom, {kind}", max(zoomed), "ms",
                             at_most=100 if megabytes else None)
