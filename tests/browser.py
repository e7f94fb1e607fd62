"""Headless Chromium, from the PATH."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars"
)


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        for flag in FLAGS.split():
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # It will not start as root otherwise.
        super().__init__(service=Service(shutil.which("chromedriver")), options=options)

    def emulate(self, width, height=900, scheme="light", pixel_ratio=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": pixel_ratio}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {**metrics, "mobile": False})
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def evaluate(self, expression, *arguments):
        return self.execute_script(f"return {expression}", *arguments)

    def text(self, selector):
        return self.evaluate("document.querySelector(arguments[0]).innerText", selector)

    def count(self, selector):
        return self.evaluate("document.querySelectorAll(arguments[0]).length", selector)

    def submit(self, form, text=None):
        """Presses a form's button, after typing the text in place of what it held."""
        if text is not None:
            box = self.find_element("css selector", f"{form} :is(input, textarea)")
            box.clear()
            box.send_keys(text)
        self.find_element("css selector", f"{form} button").click()
