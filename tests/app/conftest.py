import re
from contextlib import contextmanager

import pytest

from harness.browser import CHROMIUM, Workspace, chromium, profile, running_app

LEAK = re.compile(r"(?<![\w-])--[a-z]|`|shapelift-\w{8}")
"""A flag, a backticked argument or a temporary folder."""


@pytest.fixture(scope="package")
def address():
    with running_app() as (_, address):
        yield address


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser, address):
    """Opens a workspace in a new tab of one fresh profile.

    The test fails on a script error, a request to anywhere else, or a flag or a path left on a page.
    """
    faults, context = [], profile(browser)
    own = ("http://127.0.0.1:", "blob:", "data:")
    context.on("weberror", lambda fault: faults.append(str(fault.error)))
    context.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    yield lambda name, address=address: Workspace(context.new_page(), address, name)
    faults += [leak for page in context.pages for leak in LEAK.findall(page.locator("main").text_content())]
    context.close()
    assert not faults


@pytest.fixture
def stalled():
    """Keeps a workspace's job from ending while the block runs. The first poll gets any `reply` given."""

    @contextmanager
    def stall(workspace, reply=None):
        waiting, replies = [], [reply] if reply else []

        def intercept(route):
            if route.request.method != "GET":
                route.continue_()
            elif replies:
                route.fulfill(body=replies.pop(), content_type="application/octet-stream")
            else:
                waiting.append(route)

        workspace.page.route("**/api/jobs/*", intercept)
        yield
        workspace.page.unroute("**/api/jobs/*")  # which lets the waiting requests go

    return stall
