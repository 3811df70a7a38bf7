"""The app in headless Chromium, for its tests, timings and pictures."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

_PATIENCE_MS = 240_000  # a first use compiles
_FLAGS = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]


@contextmanager
def running_app(**environment):
    """Yields the process of `shapelift app` and its address."""
    command = [sys.executable, "-m", "shapelift", "app", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as server:
        try:
            yield server, re.search(r"http://\S+", server.stderr.readline())[0]
        finally:
            server.terminate()
            sys.stderr.write(server.stderr.read())


@contextmanager
def browser(width=1280, height=800):
    """Yields an empty page."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        page = chromium.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(_PATIENCE_MS)
        yield page
        chromium.close()
