"""Headless Chromium, driven over a pair of pipes with the DevTools protocol."""

import base64
import json
import os
import select
import subprocess
from contextlib import contextmanager

FLAGS = (
    *("--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe"),
    *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
)
PATIENCE_S = 120


class Browser:
    def __init__(self, process):
        self._process, self._unread, self._calls, self._session = process, b"", 0, {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._next()).get("id") != self._calls:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path, width_px=1366, media="screen"):
        self.call("Emulation.setEmulatedMedia", media=media)
        size = {"width": width_px, "height": 768, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        self.wait_for("Page.loadEventFired")

    def wait_for(self, method, **params):
        while not any(params.items() <= own.items() for own in self.seen(method)):
            self._next()

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"][
            "value"
        ]

    def each(self, selector, expression):
        """The expression's value for each element `e`."""
        return self.value(f"[...document.querySelectorAll('{selector}')].map(e => {expression})")

    def click(self, selector):
        self.each(selector, "e.scrollIntoView()")
        box = self.each(selector, "e.getClientRects()[0].toJSON()")[0]
        place = {"x": box["x"] + 2, "y": box["y"] + 2, "button": "left", "clickCount": 1}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, **place)

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def _next(self):
        pipe = self._process.stdout
        while b"\0" not in self._unread:
            assert select.select([pipe], [], [], PATIENCE_S)[0], "Chromium does not answer"
            chunk = os.read(pipe.fileno(), 1 << 20)
            assert chunk, "Chromium has stopped"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message


@contextmanager
def running_browser(program, profile):
    # Chromium listens on descriptor 3 and answers on 4.
    shell = ("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh")
    command = (*shell, program, *FLAGS, f"--user-data-dir={profile}")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
