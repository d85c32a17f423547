"""Drives headless Chromium through its debugging pipe, with real clicks and keys."""

import base64
import json
import os
import select
import subprocess
import time

_QUIET = "gpu quic background-networking component-update sync breakpad crash-reporter domain-reliability"
_SECONDS = 120
_IS_SETTLED = "document.readyState === 'complete' && !document.querySelector('[aria-busy]')"
_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


class Browser:
    def __init__(self, folder):
        flags = ["--headless", "--no-first-run", *(f"--disable-{each}" for each in _QUIET.split())]
        flags += [f"--user-data-dir={folder}", "--remote-debugging-pipe", *["--no-sandbox"] * (os.geteuid() == 0)]
        # Chromium reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "chromium", *flags]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._received, self._calls, self._session, self.errors = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Runtime.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        self._process.terminate()
        self._process.communicate()

    def call(self, method, **parameters):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._next_message()).get("id") != self._calls:
            if message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message["params"]["exceptionDetails"])
        return message.get("result", message)

    def _next_message(self):
        while b"\0" not in self._received:
            assert select.select([self._process.stdout], [], [], _SECONDS)[0], "Chromium does not answer"
            data = self._process.stdout.read(1 << 20)
            assert data, "Chromium has ended"
            self._received += data
        message, _, self._received = self._received.partition(b"\0")
        return json.loads(message)

    def value(self, expression):
        found = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "result" in found and "exceptionDetails" not in found, found
        return found["result"].get("value")

    def wait_for(self, condition="true"):
        """Also until the page has shown what it was asked for. An answer is lost while one page replaces another."""
        end, expression = time.monotonic() + _SECONDS, f"{_FRAME}.then(() => {_IS_SETTLED} && ({condition}))"
        while True:
            found = self.call("Runtime.evaluate", expression=expression, awaitPromise=True)
            if found.get("result", {}).get("value") is True:
                return
            assert time.monotonic() < end, found

    def visit(self, page, fragment="", width=1400, height=900):
        """Afresh, also if the browser is on that page."""
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        for address in ("about:blank", page.as_uri() + fragment):
            self.call("Page.navigate", url=address)
            self.wait_for(f"location.protocol === '{address.partition(':')[0]}:'")

    def texts(self, selector):
        """Of the elements that are displayed, as a reader would see them."""
        found = self.value(f"{_displayed(selector)}.map(each => each.innerText)")
        return [" ".join(each.split()) for each in found]

    def text(self, selector):
        (found,) = self.texts(selector)
        return found

    def boxes(self, selector):
        return self.value(f"{_displayed(selector)}.map(each => each.getBoundingClientRect().toJSON())")

    def click(self, selector, text=None):
        has_text = "true" if text is None else f"each.innerText.trim() === {json.dumps(text)}"
        x, y = self.value(f"""(element => {{
          element.scrollIntoView({{block: "center"}});
          const box = element.getClientRects()[0];
          return [box.x + box.width / 2, box.y + box.height / 2];
        }})({_displayed(selector)}.find(each => {has_text}))""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        self.value(_FRAME)
        self.wait_for()

    def type(self, text):
        """In place of what the focused box holds."""
        self.value("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def press(self, key):
        code = {"Tab": 9, "Enter": 13}[key]
        for kind in ("keyDown", "keyUp"):
            text = "\r" if (key, kind) == ("Enter", "keyDown") else ""
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text)
        self.value(_FRAME)
        self.wait_for()

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


def _displayed(selector):
    return f"[...document.querySelectorAll({json.dumps(selector)})].filter(each => each.checkVisibility())"
