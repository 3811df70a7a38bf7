"""The app in headless Chromium, for its tests, timings and pictures."""

import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

_PATIENCE_MS = 1000 * int(os.environ.get("SHAPELIFT_BROWSER_SECONDS", 240))  # a first use compiles
_FLAGS = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]


@contextmanager
def running_app(port=0, **environment):
    """Yields the process of `shapelift app` and its address."""
    command = [sys.executable, "-m", "shapelift", "app", "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as server:
        # Read as it comes, since a full pipe would stop the server.
        relay = threading.Thread(target=lambda: [sys.stderr.write(line) for line in server.stderr])
        try:
            address = re.search(r"http://\S+", server.stderr.readline())[0]
            relay.start()
            yield server, address
        finally:
            server.terminate()
            if relay.ident:
                relay.join()


@contextmanager
def chromium():
    """Yields the browser."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        yield browser
        browser.close()


def profile(browser, width=1280, height=800):
    """A fresh profile, whose tabs share what the browser keeps."""
    # With no GPU, a moving progress bar would cost more than the work that it stands for.
    context = browser.new_context(viewport={"width": width, "height": height}, reduced_motion="reduce")
    context.set_default_timeout(_PATIENCE_MS)
    return context


class Workspace:
    """One workspace in one tab, used as a person would. Each step waits until the workspace is at rest."""

    def __init__(self, page, address, name):
        self.page, self.name = page, name
        self.section = page.locator(f"#{name}")
        page.goto(f"{address}#{name}")
        self.settle()

    def __getitem__(self, part):
        """The element with the id NAME-`part`."""
        return self.page.locator(f"#{self.name}-{part}")

    def button(self, name):
        return self.section.get_by_role("button", name=name, exact=True)

    def settle(self):
        self.page.wait_for_selector(f"#{self.name}[aria-busy=false]:not([inert])")

    def press(self, name):
        self.button(name).click()
        self.settle()

    def enter(self, field, text):
        field.fill(text)
        field.press("Enter")
        self.settle()

    def choose(self, button, *paths):
        """Give files to the chooser that `button` opens, and go on at once."""
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(paths)

    def open(self, *paths, button="Open…"):
        self.choose(button, *paths)
        self.settle()

    def example(self):
        self.button("More ways to start").click()
        self.press("Example")

    def reload(self):
        self.page.reload()
        self.settle()

    def drag(self, *points, steps=4):
        mouse = self.page.mouse
        mouse.move(*points[0])
        mouse.down()
        for point in points[1:]:
            mouse.move(*point, steps=steps)
        mouse.up()
        self.settle()

    def ask_export(self, format):
        if not self.section.locator(".export-menu").is_visible():
            self.button("Export").click()
        self.section.locator(f"[data-format={format}]").click()

    def export(self, format, folder):
        with self.page.expect_download() as download:
            self.ask_export(format)
            self.settle()
            assert not (errors := self.section.locator(".toast.error:visible").all_inner_texts()), errors
        path = folder / download.value.suggested_filename
        download.value.save_as(path)
        return path
