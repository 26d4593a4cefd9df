"""Using a page as a person does, and checking that everyone can."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.web import TOKEN

AXE = Path(__file__).parents[1] / "web/node_modules/axe-core/axe.min.js"
DESK, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
expect.set_options(timeout=60_000)


def lacking(what):
    (pytest.fail if os.environ.get("TEST_REQUIRE_SERVERS") else pytest.skip)(what)


def sign_in(page, web, token=TOKEN):
    assert page.request.post(f"{web.url}/sign-in", form={"token": token}).ok
    page.goto(web.url)


def press(page, name):
    """With the keyboard alone."""
    target = page.get_by_role("button", name=name, exact=True).or_(
        page.get_by_role("link", name=name, exact=True)
    )
    expect(target).to_be_visible()
    for _ in range(120):
        if target.evaluate("it => it === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {name}")


def check_looks(page):
    """The page as it stands fits, and passes axe: light at a desk, and dark on a phone."""
    if not AXE.exists():
        lacking("no axe: run `npm ci --prefix tests/web`")
    page.evaluate(f"() => {{ if (!window.axe) {{ {AXE.read_text()} }} }}")
    for scheme, size in (("dark", PHONE), ("light", DESK)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        where = f"{page.url}, {scheme}, {size['width']} wide"
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], where
        found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")
        faults = [
            (rule["id"], node["html"], node["failureSummary"])
            for rule in found["violations"]
            for node in rule["nodes"][:3]
        ]
        assert faults == [], where
