"""Drives headless Chromium through chromedriver, with the little of WebDriver that tests need."""
import http.client
import json
import os
import re
import shutil
import subprocess

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
ENTER, ESCAPE, END, HOME = "\ue007", "\ue00c", "\ue010", "\ue011"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"
BACKSPACE = "\ue003"


def find_program(name):
    path = shutil.which(name)
    if not path:
        raise RuntimeError(f"{name} is not on PATH; install chromium and chromium-driver")
    return path


class Browser:
    """A context manager. Elements are named by CSS selectors, and optionally by their text."""

    def __init__(self, folder):
        self.folder = folder
        self.session = self.url = ""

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

    def run(self, script, *arguments):
        return self.call("/execute/sync", {"script": script, "args": arguments})

    def resize(self, width, height=2400):
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=height,
                      deviceScaleFactor=1, mobile=False)

    def open(self, path, width=1200, theme="light"):
        self.resize(width)
        self.devtools("Emulation.setEmulatedMedia",
                      features=[{"name": "prefers-color-scheme", "value": theme}])
        self.url = path.resolve().as_uri()
        self.call("/url", {"url": self.url})

    def console(self):
        """What the console has had since the last call."""
        return [entry["message"] for entry in self.call("/se/log", {"type": "browser"})]

    def requests(self):
        """The addresses asked for since the last call."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.call("/se/log", {"type": "performance"})]
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]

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
        self.call("/actions", {"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]})
