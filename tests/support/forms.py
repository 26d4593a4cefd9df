"""Reading a page and sending its forms over HTTP, as a browser without scripts would."""

import html
import re


def words_of(reply, status=200):
    assert reply.status_code == status, reply.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", reply.text)).split())


def form_on(web, page, action):
    found = re.search(
        f'<form [^>]*action="{re.escape(action)}".*?</form>', web.get(page).text, re.S
    )
    assert found, f"{page} has no form for {action}"
    return Form(web, action, found[0])


class Form:
    """It keeps the hidden fields that it had when its page was loaded."""

    def __init__(self, web, action, markup):
        self._web, self._action, self._hidden = web, action, {}
        for name, value in re.findall(r'type="hidden" name="([^"]*)" value="([^"]*)"', markup):
            self._hidden.setdefault(html.unescape(name), []).append(html.unescape(value))
        named = re.findall(r'<button[^>]* name="(\w+)" value="([^"]*)"[^>]*>([^<]*)', markup)
        self.buttons = {label: {name: html.unescape(value)} for name, value, label in named}

    def send(self, **fields):
        return self._web.post(self._action, data=self._hidden | fields, follow_redirects=True)

    def confirm(self, **fields):
        """Send it, and say yes to every question."""
        reply = self.send(**fields)
        while yes := (asking := Form(self._web, self._action, reply.text)).buttons.get(
            "Yes, go ahead"
        ):
            reply = asking.send(**yes)
        return reply
