"""Drives headless Chromium and Firefox, with the little of WebDriver that tests need."""
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import time

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
ENTER, ESCAPE, END, HOME = "\ue007", "\ue00c", "\ue010", "\ue011"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"
BACKSPACE, PAGE_DOWN = "\ue003", "\ue00f"
HEIGHT = 2400


def find_program(name):
    path = shutil.which(name)
    if not path:
        raise RuntimeError(f"{name} is not on PATH; install chromium, chromium-driver and firefox-esr")
    return path


class Browser:
    """A context manager. Elements are named by CSS selectors, and optionally by their text."""

    def __init__(self, folder):
        self.folder = folder
        self.session = self.url = ""

    def run(self, script, *arguments):
        return self.call("/execute/sync", {"script": script, "args": arguments})

    def open(self, path, width=1200, theme="light"):
        self.emulate(width, theme)
        self.url = path.resolve().as_uri()
        self.call("/url", {"url": self.url})

    def each(self, selector, expression):
        """The value of a JavaScript expression for each `e` that matches and is laid out."""
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        f".filter(e => e.checkVisibility()).map(e => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def rows(self, section):
        return self.each(f"{section} tbody tr", "[...e.cells].map(cell => cell.innerText.trim())")

    def find(self, selector, text=""):
        found = [element for element, content in self.each(selector, "[e, e.textContent]")
                 if content.startswith(text)]
        assert found, f"no {selector} that starts with {text!r}"
        return found[0]

    def click(self, selector, text=""):
        self.call(f"/element/{self.find(selector, text)[ELEMENT]}/click", {})

    def type(self, selector, keys):
        self.call(f"/element/{self.find(selector)[ELEMENT]}/value", {"text": keys})

    def point(self, x, y, click=False):
        steps = [{"type": "pointerMove", "x": round(x), "y": round(y), "duration": 0}]
        if click:
            steps += [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self.act(steps)

    def drag(self, x, y, to_x):
        self.point(x, y)
        self.act([{"type": "pointerDown", "button": 0},
                  {"type": "pointerMove", "x": round(to_x), "y": round(y), "duration": 0},
                  {"type": "pointerUp", "button": 0}])

    def act(self, steps):
        self.call("/actions", {"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]})


class Chromium(Browser):
    """Through chromedriver."""

    def __enter__(self):
        # Chromium writes under HOME and TMPDIR whatever its profile is.
        environment = dict(os.environ, HOME=str(self.folder), TMPDIR=str(self.folder))
        self.driver = subprocess.Popen([find_program("chromedriver"), "--port=0"], text=True,
                                       stdout=subprocess.PIPE, env=environment)
        try:
            self.start_session()
        except BaseException:
            self.__exit__()
            raise
        return self

    def start_session(self):
        ports = (re.search(r"successfully on port (\d+)", line) for line in self.driver.stdout)
        self.port = int(next(filter(None, ports))[1])
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--disable-dev-shm-usage", "--disable-smooth-scrolling",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        wishes = {"goog:chromeOptions": {"binary": find_program("chromium"), "args": flags},
                  "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}}
        answer = self.call("/session", {"capabilities": {"alwaysMatch": wishes}})
        self.session = "/session/" + answer["sessionId"]

    def __exit__(self, *_):
        try:
            if self.session:
                self.call("", None, "DELETE")
        finally:
            self.driver.terminate()
            self.driver.wait()

    def call(self, path, body, method="POST"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        connection.request(method, self.session + path, None if body is None else json.dumps(body))
        response = connection.getresponse()
        value = json.load(response)["value"]
        connection.close()
        if response.status != 200:
            raise RuntimeError(f"{path}: {value['message']}")
        return value

    def devtools(self, command, **parameters):
        return self.call("/goog/cdp/execute", {"cmd": command, "params": parameters})

    def emulate(self, width, theme):
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=HEIGHT,
                      deviceScaleFactor=1, mobile=False)
        self.devtools("Emulation.setEmulatedMedia",
                      features=[{"name": "prefers-color-scheme", "value": theme}])

    def console(self):
        """What the console has had since the last call."""
        return [entry["message"] for entry in self.call("/se/log", {"type": "browser"})]

    def requests(self):
        """The addresses asked for since the last call."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.call("/se/log", {"type": "performance"})]
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]


class Firefox(Browser):
    """Through Marionette, its own protocol, which has WebDriver's commands and needs no driver."""

    COMMANDS = {"sync": "ExecuteScript", "url": "Navigate", "click": "ElementClick",
                "value": "ElementSendKeys", "actions": "PerformActions"}
    PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "fission.autostart": False,
                   "dom.ipc.processPrelaunch.enabled": False, "general.smoothScroll": False,
                   "ui.prefersReducedMotion": 1, "browser.startup.page": 0}

    def __enter__(self):
        profile = os.path.join(self.folder, "firefox")
        os.mkdir(profile)
        with open(f"{profile}/user.js", "w") as file:
            file.writelines(f"user_pref({json.dumps(key)}, {json.dumps(value)});\n"
                            for key, value in self.PREFERENCES.items())
        environment = dict(os.environ, HOME=profile, TMPDIR=profile, MOZ_REMOTE_ALLOW_SYSTEM_ACCESS="1",
                           MOZ_HEADLESS_WIDTH="1300", MOZ_HEADLESS_HEIGHT=str(HEIGHT + 200))
        self.process = subprocess.Popen(
            [find_program("firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", profile],
            env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            self.connect(f"{profile}/MarionetteActivePort")
        except BaseException:
            self.__exit__()
            raise
        return self

    def connect(self, port_file):
        deadline = time.monotonic() + 300
        while not (os.path.exists(port_file) and os.path.getsize(port_file)):
            assert self.process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
            time.sleep(0.1)
        with open(port_file) as file:
            self.stream = socket.create_connection(("127.0.0.1", int(file.read())), 300).makefile("rwb")
        self.receive()
        self.send("WebDriver:NewSession", {})
        self.send("WebDriver:SetWindowRect", {"width": 1300, "height": HEIGHT + 200})

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def receive(self):
        return json.loads(self.stream.read(int(b"".join(iter(lambda: self.stream.read(1) or b":", b":")))))

    def send(self, command, parameters):
        text = json.dumps([0, 1, command, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(text), text))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise RuntimeError(f"{command}: {error['message']}")
        return result.get("value")

    def call(self, path, body):
        *rest, last = path.split("/")
        return self.send("WebDriver:" + self.COMMANDS[last], dict(body, id=rest[-1]))

    def run_in_browser(self, script, *arguments):
        self.send("Marionette:SetContext", {"value": "chrome"})
        try:
            return self.run(script, *arguments)
        finally:
            self.send("Marionette:SetContext", {"value": "content"})

    def emulate(self, width, theme):
        # No window can be as narrow as a phone, but the page's part of it can.
        self.run_in_browser("""gBrowser.selectedBrowser.style.maxWidth = arguments[0] + "px";
            Services.prefs.setIntPref("layout.css.prefers-color-scheme.content-override", arguments[1]);""",
                            width, int(theme == "light"))

    def console(self):
        return self.run_in_browser("""const all = Services.console.getMessageArray();
            Services.console.reset();
            return all.map(each => each.message).filter(text => text.includes("file:///"));""")
