"""Joining the pieces of a URL, so that no value can change the route that its author wrote.

How a value is treated depends on where it stands. `arguments.py` has a pattern for the places
in which a value may be left unencoded, and the two must be changed together.
"""

import re
from urllib.parse import quote, unquote

from runner.common.wording import describe
from runner.workflow.templates import TemplateError
from runner.workflow.templates.pieces import Piece

_ORIGIN = re.compile(r"[^/?#]*(?://[^/?#]*)?")
_BEFORE_HOST = re.compile(r"[^/?#]*//(?:[^/?#]*@)?")
_HOST = re.compile(r"(?:[\w.-]+|\[[\w:.]+\])(?::\d+)?(?:/[^?#]*)?")
_DOTS = re.compile(r"(?<=/)(?:\.|%2e){1,2}(?=/|\Z)", re.IGNORECASE)
_DOTS_OR_NOTHING = re.compile(r"(?<=/)(?:\.|%2e){0,2}(?=/|\Z)", re.IGNORECASE)
_LOOK_AHEAD = 256


def join_url(pieces: list[Piece]) -> str:
    url = _Url()
    for piece, after in zip(pieces, _written_after_each(pieces), strict=True):
        if piece.is_written:
            url.add_written(piece.text)
        else:
            url.add_value(piece, after)
    url.check_segments()
    return url.text


def _written_after_each(pieces: list[Piece]) -> list[str]:
    """Values are left out, so that one value has no say in how another is treated."""
    found = [""]
    for piece in reversed(pieces):
        found.append((piece.text + found[-1])[:_LOOK_AHEAD] if piece.is_written else found[-1])
    return found[-2::-1]


class _Url:
    def __init__(self) -> None:
        self.text = ""
        self._last = "written"
        """What it ends with: "written" text, a "link" that was left as it is, or a "value"."""
        self._values: list[range] = []

    def add_written(self, text: str) -> None:
        self._add(text, "written")

    def add_value(self, piece: Piece, after: str) -> None:
        text = piece.text
        if piece.value is None:
            raise TemplateError(
                'a value in the URL is null. Skip the step with "when", give another value with '
                '"or", or move a query parameter to "params", which leaves out those that are null'
            )
        if not self.text.strip():
            self._add(text, "link")
        elif "?" in self.text or "#" in self.text:
            self._add(text if piece.is_encoded else self._in_query(piece, after), "value")
        elif self._path_start() == len(self.text) and not self._is_link(text):
            # `urlencode` would keep a slash and break a port, so here it is undone.
            self._add_to_origin(unquote(text) if piece.is_encoded else text, after)
        elif piece.is_encoded:
            self._add(text, "value")
        else:
            self._add_to_path(text, after)

    def check_segments(self) -> None:
        """No encoding makes a segment of `.`, `..` or an empty value."""
        for segment in _DOTS_OR_NOTHING.finditer(_path_of(self.text), self._path_start()):
            if any(segment.start() in value and segment.end() in value for value in self._values):
                raise _changes_route(segment[0])

    def _add(self, text: str, kind: str) -> None:
        if kind == "value":
            self._values.append(range(len(self.text), len(self.text) + len(text) + 1))
        if text:
            self.text, self._last = self.text + text, kind

    def _path_start(self) -> int:
        return found.end() if (found := _ORIGIN.match(self.text)) else 0

    def _is_link(self, text: str) -> bool:
        """Whether the value is a link such as `/orders?page=2`, right after a base address."""
        if not text.startswith(("/", "?")):
            return False
        path = self.text[self._path_start() :]
        if self._last != "link":
            return not path and (self.text[-1].isalnum() or self.text[-1] == "]")
        # After a base such as `https://shop/carts/`, the value may be meant as an id.
        return path == "/" or not path.endswith("/")

    def _add_to_origin(self, text: str, after: str) -> None:
        ends_host = after[:1] in ("", "/", "?", ":")
        if re.match(r"[^/?#]*@", after):
            is_whole_login = self.text.endswith("//") and after.startswith("@")
            self._add(_encoded(text, ":" if is_whole_login else ""), "value")
        elif ends_host and _BEFORE_HOST.fullmatch(self.text):
            if not _HOST.fullmatch(text):
                raise TemplateError(
                    f"{describe(text)} is not a host, such as example.com:8443. If the value is "
                    "a whole address, begin the URL with it"
                )
            self._add(text, "link")
        elif text and ends_host and self._has_whole_host():
            raise TemplateError(
                f'{describe(text)} would become part of the host. Write "/" before the value, '
                'or give a link that begins with "/"'
            )
        else:
            self._add(_encoded(text), "value")

    def _has_whole_host(self) -> bool:
        """True of `https://example.com`, and false of a prefix such as `http://node`."""
        host = re.split("//|@", self.text)[-1]
        return host[-1:].isalnum() and (self._last == "link" or "." in host)

    def _add_to_path(self, text: str, after: str) -> None:
        follows_word = self._last == "written" and self.text[-1].isalnum()
        starts_segment = self._last == "written" and self.text[-1] == "/"
        if self._is_link(text):
            if dots := _DOTS.search(_path_of(text)):
                raise _changes_route(dots[0])
            self._add(text.removeprefix("/") if self.text[-1] == "/" else text, "link")
        elif follows_word and text.startswith("?") and after[:1] in ("", "&"):
            self._add("?" + _query(text), "value")
        elif self._last == "link" and re.search("[/?]", text):
            raise TemplateError(
                f"{describe(text)} could be a link or one segment of the path. For a link, end "
                'the base address without "/" and begin the value with "/". For one segment or '
                'a query, write the "/" or the "?" in the URL, right before the value'
            )
        elif text.startswith(("/", "?")) and not starts_segment:
            raise TemplateError(
                f"{describe(text)} could be a link or part of a segment of the path. For a link, "
                "name the address before it in a step of its own, and write {{ base }}{{ link }}. "
                'For a query, write the "?" in the URL, right before the value'
            )
        else:
            self._add(_encoded(text), "value")

    def _in_query(self, piece: Piece, after: str) -> str:
        starts_parameter = self.text[-1] == "&" or self.text.find("?") == len(self.text) - 1
        if starts_parameter and after[:1] in ("", "&", "#"):
            if isinstance(piece.value, dict | list):
                raise TemplateError(
                    f'{describe(piece.value)} is not a query. Give an object as "params"'
                )
            return _query(piece.text)
        if piece.text.startswith("&") and self._last != "value" and self.text[-1].isalnum():
            raise TemplateError(
                f"{describe(piece.text)} could be more parameters or part of one. For more "
                'parameters, write the "&" in the URL, right before the value. For part of one, '
                "add | urlencode"
            )
        return _encoded(piece.text)


def _encoded(text: str, keep: str = "") -> str:
    return quote(text, safe=keep, errors="replace")


def _query(text: str) -> str:
    """Whole parameters, such as `a=1&b=2`, which may be encoded already."""
    return _encoded(text.lstrip("?&"), "=&%+/:,;@")


def _path_of(url: str) -> str:
    return re.split("[?#]", url, maxsplit=1)[0]


def _changes_route(segment: str) -> TemplateError:
    return TemplateError(
        f"{describe(segment)} cannot be a segment of the path: it would change the route"
    )
