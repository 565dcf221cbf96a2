"""The review and the report in Firefox, which Playwright cannot drive as installed."""

import json
import shutil
import socket
import subprocess
import time

import polars as pl
import pytest

import readgaze

from .reviewer import IDLE


class Firefox:
    """A client of Marionette, the protocol by which Firefox is driven."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=120)
        self.stream = self.socket.makefile("rb")
        self.receive()
        self.ask("NewSession")

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def ask(self, command, **details):
        message = json.dumps([0, 1, f"WebDriver:{command}", details]).encode()
        self.socket.sendall(b"%d:%s" % (len(message), message))
        *_, error, answer = self.receive()
        assert error is None, error
        return answer

    def evaluate(self, expression):
        return self.ask("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def act(self, kind, *actions):
        self.ask("PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}])
        until(lambda: self.evaluate(f"!!document.querySelector('{IDLE}')"))

    def type(self, keys):
        self.act("key", *({"type": t, "value": key} for key in keys for t in ("keyDown", "keyUp")))

    def move_to(self, selector, number):
        element = f"document.querySelectorAll('{selector}')[{number - 1}]"
        box = self.evaluate(f"{element}.getBoundingClientRect().toJSON()")
        return {
            "type": "pointerMove",
            "x": int(box["x"] + box["width"] / 2),
            "y": int(box["y"] + box["height"] / 2),
        }


def until(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.05)


@pytest.fixture
def firefox(tmp_path, unavailable):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        unavailable("firefox is not on the PATH")
    # One process for pages, and no start page, cost less.
    wishes = {"marionette.port": 0, "fission.autostart": False, "dom.ipc.processCount": 1}
    wishes |= {"dom.ipc.processPrelaunch.enabled": False, "browser.newtabpage.enabled": False}
    wishes |= {"browser.tabs.remote.separatePrivilegedContentProcess": False}
    wishes |= {"extensions.webextensions.remote": False, "browser.startup.page": 0}
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in wishes.items())
    (tmp_path / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = tmp_path / "MarionetteActivePort"
            until(lambda: port.exists() and port.read_text())
            client = Firefox(int(port.read_text()))
            with client.socket, client.stream:
                yield client
        finally:
            process.terminate()


def test_a_pass_in_firefox(tmp_path_factory, write_study, serve_review, firefox):
    folder = tmp_path_factory.mktemp("firefox")
    study = write_study(folder / "study", ["another", "firefox"])
    readgaze.analyze(study, out=folder / "results")
    server = serve_review(folder / "results")
    enter, home, backspace = "\ue007", "\ue011", "\ue003"

    def saved():
        rows = pl.read_csv(server.folder / "corrections.csv", infer_schema=False)
        return dict(rows.filter(reader="firefox").select("fixation", "line").rows())

    firefox.ask("Navigate", url=server.address)
    firefox.type("")
    firefox.type(f"/firefox{enter}{backspace}{home}x")
    press, release = ({"type": name, "button": 0} for name in ("pointerDown", "pointerUp"))
    fixation, line = (
        firefox.move_to("#recorded .fixation", 15),
        firefox.move_to("#recorded .line-number", 3),
    )
    firefox.act("pointer", fixation, press, line, release)
    assert saved() == {"1": "discard", "15": "3"}
    firefox.type("zj")
    firefox.type(f"sneezed{enter}")
    assert saved() == {"1": "discard", "all": "discard"}

    firefox.ask("Navigate", url=(server.folder / "report.html").as_uri())
    firefox.type("")
    assert firefox.evaluate("document.querySelectorAll('#recorded .fixation').length") >= 30
