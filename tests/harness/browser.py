"""Headless Chromium. An action fails if the page logs, throws or requests anything."""
import json
import socket
from pathlib import Path
from typing import Any, NamedTuple

from harness.paths import SOURCE, Unavailable, need_program
from harness.shell import TIMEOUT, Shell


class Label(NamedTuple):
    """Text on a canvas, at a point of the window."""
    text: str
    x: float
    y: float
    width: float  # of the box behind it
    colour: str


class Browser:
    def __init__(self, shell: Shell) -> None:
        if not (SOURCE / "node_modules" / "playwright-core").exists():
            raise Unavailable("playwright-core is not installed (npm ci)")
        address = shell.directory / "browser.socket"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(address))
            listener.listen()
            listener.settimeout(TIMEOUT)
            self._driver = shell.start(need_program("node", "nodejs"),
                                       Path(__file__).with_suffix(".js"),
                                       need_program("chromium", "chromium"), address)
            try:
                connection, _ = listener.accept()
            except TimeoutError:
                raise TimeoutError(f"Chromium did not start: {self._driver.stderr}") from None
        address.unlink()
        with connection:
            connection.settimeout(TIMEOUT)
            self._channel = connection.makefile("rw", encoding="utf-8")

    def close(self) -> None:
        self._channel.close()
        self._driver.wait()

    def _ask(self, *request: object) -> Any:
        print(json.dumps(request), file=self._channel, flush=True)
        result, faults = json.loads(self._channel.readline())
        assert not faults, (request, faults)
        return result

    def open(self, page: Path, fragment: str = "", width: int = 1280, height: int = 800,
             theme: str = "light") -> None:
        """Returns when the page has drawn."""
        self._ask("open", page.as_uri() + fragment,
                  {"viewport": {"width": width, "height": height}, "colorScheme": theme})

    def cpu_seconds(self) -> float:
        """What the page's process has used so far, in all its threads."""
        return self._ask("cpu")

    def call(self, method: str, *values: object) -> Any:
        """Calls a method of Playwright's Page, such as "fill" or "mouse.move"."""
        return self._ask("call", method, *values)

    def evaluate(self, expression: str) -> Any:
        return self.call("evaluate", expression)

    def text(self, selector: str) -> str:
        return self.call("innerText", selector)

    def press(self, *keys: str) -> None:
        for key in keys:
            self.call("keyboard.press", key)

    def rows(self, selector: str) -> list[list[str]]:
        return self.evaluate(f"[...document.querySelectorAll('{selector} tr:has(td)')]"
                             ".map(row => [...row.cells].map(cell => cell.textContent))")

    def bounds(self, name: str) -> dict[str, float]:
        return self.evaluate(f"document.getElementById('{name}').getBoundingClientRect().toJSON()")

    def labels(self, canvas: str) -> list[Label]:
        corner = self.bounds(canvas)
        return [Label(**{**label, "x": label["x"] + corner["x"], "y": label["y"] + corner["y"]})
                for label in self.evaluate(f"document.getElementById('{canvas}').labels")]

    def click(self, label: Label) -> None:
        self.call("mouse.click", label.x, label.y)
