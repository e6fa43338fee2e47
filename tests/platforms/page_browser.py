"""Debian's Chromium, the page's server and the models, as fixtures.

Tests also import it before pytest loads it as a plugin, hence PYTEST_DONT_REWRITE.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHECKOUT = Path(__file__).resolve().parents[2]
# A wheel's. GCC may put nodes in another order than Clang, which builds the wheels and the page.
WHEELS_COMMAND = CHECKOUT / "build" / "wheel-linux-64-3.12" / "tensorferry"
COMMAND = Path(os.environ.get("TENSORFERRY", WHEELS_COMMAND)).absolute()
# Only so that a hang fails one test.
HANG_MILLISECONDS = 60_000

expect.set_options(timeout=HANG_MILLISECONDS)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    maker = Path(__file__).with_name("page_models.py")
    subprocess.run([CHECKOUT / "build" / "dev" / "python3", maker, folder], check=True)
    return folder


@pytest.fixture(scope="session")
def site():
    serve = [sys.executable, CHECKOUT / "tools" / "web", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().strip()
        assert address, "the server did not start"
        yield address
        server.terminate()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium")


@pytest.fixture
def requests():
    return []


@pytest.fixture
def tab(browser, requests):
    """Records each request, and fails the test on any error, such as one that the policy blocks."""
    errors = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(HANG_MILLISECONDS)
        context.on("request", requests.append)
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", lambda line: line.type == "error" and errors.append(line.text))
        yield context.new_page()
    assert errors == [], errors


def box(tab, text):
    return tab.locator(".box").filter(has_text=text)


def cut(tab, tensor, choice):
    tab.locator(".tensor").and_(tab.get_by_title(tensor)).click()
    tab.get_by_role("button", name=choice).click()
