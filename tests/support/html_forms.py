"""Reading a page's forms as a browser would send them, and sending them."""

import html
import re
from html.parser import HTMLParser
from urllib.parse import unquote


def words_of(reply, status=200):
    assert reply.status_code == status, reply.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", reply.text)).split())


class _Forms(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found, self._fields, self._area = {}, {}, None
        self.feed(text.replace("\0", "\ufffd"))

    def handle_starttag(self, tag, pairs):
        has = dict(pairs)
        if tag == "form":
            self.found.setdefault(has.get("action"), fields := {})
            self._fields = fields
        elif tag == "input" and (has.get("type") not in ("checkbox", "radio") or "checked" in has):
            self._fields.setdefault(has["name"], []).append(has.get("value", "on"))
        elif tag == "select":
            self._menu = self._fields[has["name"]] = []
        elif tag == "option" and self._menu is not None and (not self._menu or "selected" in has):
            self._menu[:] = [has.get("value", "")]
        elif tag == "textarea":
            self._area = self._fields[has["name"]] = [""]

    def handle_data(self, text):
        if self._area:
            self._area[0] = text.removeprefix("\n")

    def handle_endtag(self, tag):
        self._area = None
        if tag == "select":
            self._menu = None


class ShownForm:
    """The first form of a page that has this action."""

    def __init__(self, web, page, action=None):
        self._web, self._action = web, action or page
        reply = web.get(page)
        assert reply.status_code == 200, reply.text
        self.fields, self.page = _Forms(reply.text).found[self._action], reply.text

    def send(self, typed=(), **more):
        return self._web.post(self._action, data=self.fields | dict(typed) | more)

    def confirm(self, typed=(), **more):
        """Send it, agree to the question that comes, and return that. It keeps the `reply`."""
        asked = self.send(typed, **more)
        question = words_of(asked, 409)
        digest = re.search(r'name="confirmed" value="(\w+)"', asked.text)[1]
        self.reply = self.send(typed, confirmed=digest, **more)
        assert self.reply.status_code == 303, self.reply.text
        return question


def flash_of(reply):
    """What the next page will say was done."""
    assert reply.status_code == 303, reply.text
    return unquote(reply.cookies["briefrun-flash"])
