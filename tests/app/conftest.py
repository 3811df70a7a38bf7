import pytest

from harness.browser import CHROMIUM, browser, running_app


@pytest.fixture(scope="session")
def address():
    with running_app() as (_, address):
        yield address


@pytest.fixture
def page(address):
    """The app in a fresh browser profile. A script error or a request to anywhere else fails the test."""
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    faults = []
    with browser() as page:
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on(
            "request",
            lambda sent: sent.url.startswith((address, "blob:", "data:")) or faults.append(sent.url),
        )
        page.goto(address)
        yield page
    assert not faults
