"""Drives headless Chromium through its DevTools pipe, with real mouse and key events, on local files."""

import base64
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from tempfile import TemporaryDirectory

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = (
    "--headless --disable-gpu --no-first-run --remote-debugging-pipe --disable-quic "
    "--disable-background-networking --disable-component-update --disable-sync"
)
KEY_CODES = {"Backspace": 8, "Home": 36, "ArrowUp": 38, "ArrowDown": 40}
NEXT_PAINT = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


@contextmanager
def chromium():
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = [*FLAGS.split(), f"--user-data-dir={profile}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        flags.append("--host-resolver-rules=MAP * ~NOTFOUND")
        # Chromium reads commands from descriptor 3, and writes replies to descriptor 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM, *flags]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                yield Browser(process)
            finally:
                process.terminate()


class Browser:
    """One tab at a time. `errors` has the exceptions and policy violations of its page."""

    def __init__(self, process):
        self._process, self._ids, self._unread = process, count(1), b""
        self._session, self._target = {}, None
        self.errors = []

    def send(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != request["id"]:
            if message.get("method") in ("Runtime.exceptionThrown", "Log.entryAdded"):
                self.errors.append(message["params"])
        assert "error" not in message, message
        return message["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            received = self._process.stdout.read1()
            assert received, "Chromium has exited."
            self._unread += received
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def open(self, path, width=1366, height=768, scheme="light"):
        """Open a report in a new tab, and return the seconds until it is filled in and painted."""
        self._session, self.errors = {}, []
        if self._target:
            self.send("Target.closeTarget", targetId=self._target)
        self._target = self.send("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.send("Target.attachToTarget", targetId=self._target, flatten=True)
        self.send("Runtime.enable")
        self.send("Log.enable")
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}
        self.send("Emulation.setDeviceMetricsOverride", **metrics)
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.send("Page.navigate", url=path.as_uri())
        self.wait_for("document.querySelector('main')?.ariaBusy === 'false'")
        return self.evaluate("performance.now()") / 1000

    def evaluate(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def wait_for(self, condition):
        self.evaluate(
            f"""(async () => {{
                for (const start = Date.now(); !({condition}); await new Promise((done) => setTimeout(done)))
                    if (Date.now() - start > 60000) throw Error("The condition did not become true.");
                await {NEXT_PAINT};
            }})()"""
        )

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({selector!r})].map((found) => found.textContent)"
        )

    def box(self, selector):
        return self.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")

    def click_at(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        self.evaluate(NEXT_PAINT)

    def click(self, selector):
        self.evaluate(f"document.querySelector({selector!r}).scrollIntoView({{block: 'center'}})")
        self.evaluate(NEXT_PAINT)
        box = self.box(selector)
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def press(self, *keys):
        """Press each key, which is a character or one of `KEY_CODES`."""
        for key in keys:
            details = {"windowsVirtualKeyCode": KEY_CODES[key]} if key in KEY_CODES else {"text": key}
            self.send("Input.dispatchKeyEvent", type="keyDown", key=key, **details)
            self.send("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.evaluate(NEXT_PAINT)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))
