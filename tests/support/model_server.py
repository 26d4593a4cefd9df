"""An OpenAI-compatible server on loopback that plays a script.

    with ScriptedModel([call("add", a=1, b=2), say("3")]) as server:
        run_agent(OpenAICompatibleModel(server.url, "scripted"), ...)

A script is a list of replies, or a function from a request's body to a reply. Text stands for
`say(text)`, and an entry of a list may be such a function too. Like the strictest real servers,
this one refuses bad tool names, unanswered calls and roles out of order.
"""

import itertools
import json
import re
import select
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

API_KEY = "sk-scripted-0123456789abcdef"
USAGE = (10, 5)
"""The input and output tokens of a reply, unless it says otherwise."""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    reasoning: str = ""
    calls: tuple = ()
    """Pairs of a name and arguments, the latter as the text to send."""
    usage: tuple | None = USAGE
    finish: str | None = None
    chunks: tuple | None = None
    """Bytes to send in place of all the above."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_after: int | None = None
    gate: threading.Event | None = None
    gate_after: int = 1


def say(text, *, reasoning="", usage=USAGE, finish=None):
    """An answer. What is not text is sent as JSON."""
    text = text if isinstance(text, str) else json.dumps(text)
    return Reply(text, reasoning, usage=usage, finish=finish)


def call(name, /, **args):
    return call_with(name, json.dumps(args))


def call_with(name, arguments):
    """A call whose arguments are this very text, JSON or not."""
    return Reply(calls=((name, arguments),))


def calls(*each, **fields):
    """Several calls in one turn; `fields` may be `text`, `reasoning`, `usage` and `finish`."""
    return Reply(calls=tuple(one for reply in each for one in reply.calls), **fields)


def fail(status, body="scripted failure", headers=None):
    """An error. Text is wrapped as OpenAI does it; bytes and JSON values are sent as they are."""
    body = {"error": {"message": body}} if isinstance(body, str) else body
    return raw(
        body if isinstance(body, bytes) else json.dumps(body), status=status, headers=headers
    )


def raw(*chunks, status=200, headers=None):
    """Exactly these chunks: text and bytes as they are, a dict as one event of a stream."""
    return Reply(chunks=tuple(map(_encode, chunks)), status=status, headers=headers or {})


def delta(finish=None, **fields):
    """One event for `raw`."""
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def cut(reply, after=1):
    """Drop the connection after so many deltas."""
    return replace(_as_reply(reply), cut_after=after)


def stall(reply, gate, after=1):
    """Send so many deltas, then wait for the gate. With 0, not even the headers are sent."""
    return replace(_as_reply(reply), gate=gate, gate_after=after)


class ScriptedModel:
    def __init__(self, script=()):
        self.requests = []
        """The body of each request for a completion, in order of arrival."""
        self.headers = []
        self.stalled = threading.Event()
        """Set when a reply has reached its gate."""
        self.hung_up = threading.Event()
        """Set when a client has left while its reply was waiting at the gate."""
        self.models = raw(json.dumps({"object": "list", "data": [{"id": "scripted"}]}))
        """The reply to GET /models, or a function from the request's headers to it."""
        self._closing = threading.Event()
        self._lock = threading.Lock()
        self._call_numbers = itertools.count(1)
        self.play(script)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {
            "LLM_BASE_URL": self.url,
            "LLM_MODEL": "scripted",
            "LLM_API_KEY": API_KEY,
            "LLM_RETRY_DELAY": "1ms",
        }

    def play(self, script):
        """Go on with another script."""
        self._script = script if callable(script) else list(script)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _reply_to(self, request, headers):
        with self._lock:
            self.requests.append(request)
            self.headers.append(headers)
            if fault := next(_faults(request), None):
                return fail(400, fault)
            entry = self._script
            if not callable(entry):
                entry = entry.pop(0) if entry else fail(400, "the script has run out")
        try:
            return _as_reply(entry(request) if callable(entry) else entry)
        except Exception:
            return fail(400, f"the script failed: {traceback.format_exc(limit=-1)}")

    def _chunks(self, reply):
        if reply.chunks is not None:
            return reply.chunks
        events = [delta(reasoning_content=piece) for piece in _pieces(reply.reasoning)]
        events += [delta(content=piece) for piece in _pieces(reply.text)]
        for index, (name, arguments) in enumerate(reply.calls):
            opening = {"id": f"call_{next(self._call_numbers)}", "type": "function"}
            parts = [opening | {"function": {"name": name, "arguments": ""}}]
            parts += [{"function": {"arguments": piece}} for piece in _pieces(arguments)]
            events += [delta(tool_calls=[{"index": index, **part}]) for part in parts]
        events.append(delta(reply.finish or ("tool_calls" if reply.calls else "stop")))
        events[0]["choices"][0]["delta"]["role"] = "assistant"
        if reply.usage:
            usage = dict(zip(("prompt_tokens", "completion_tokens"), reply.usage, strict=True))
            events.append({"choices": [], "usage": usage | {"total_tokens": sum(reply.usage)}})
        return [*map(_encode, events), b"data: [DONE]\n\n"]


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # The client was killed, or hung up.
            self.handle_one_request()

    def do_GET(self):
        reply = self.server.model.models if self._is_for("models") else fail(404, "not found")
        self._send(reply(self.headers) if callable(reply) else reply)

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if not self._is_for("chat/completions"):
            self._send(fail(404, "not found"))
        elif len(body) == length:
            self._send(self.server.model._reply_to(json.loads(body), dict(self.headers)))

    def log_message(self, *_):
        pass

    def _is_for(self, path):
        return self.path.partition("?")[0] == f"/v1/{path}"

    def _send(self, reply):
        chunks = self.server.model._chunks(reply)
        self._wait_at_gate(reply, 0)
        is_stream = chunks and chunks[0].startswith((b"data:", b":"))
        self.send_response(reply.status)
        headers = {"Content-Type": "text/event-stream" if is_stream else "application/json"}
        headers |= {"Transfer-Encoding": "chunked", "Connection": "close"}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        for sent, chunk in enumerate(chunks[: reply.cut_after], 1):
            if chunk:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self._wait_at_gate(reply, sent)
        if reply.cut_after is None:
            self.wfile.write(b"0\r\n\r\n")

    def _wait_at_gate(self, reply, sent):
        model = self.server.model
        if reply.gate is None or sent != reply.gate_after:
            return
        model.stalled.set()
        poll = select.poll()
        poll.register(self.connection, select.POLLIN)
        while not reply.gate.wait(0.01):
            if poll.poll(0):
                model.hung_up.set()
                raise ConnectionResetError
            if model._closing.is_set():
                raise ConnectionAbortedError


def _as_reply(reply):
    return reply if isinstance(reply, Reply) else say(reply)


def _encode(chunk):
    text = f"data: {json.dumps(chunk)}\n\n" if isinstance(chunk, dict) else chunk
    return text.encode() if isinstance(text, str) else text


def _pieces(text):
    size = max(5, len(text) // 20)
    return [text[start : start + size] for start in range(0, len(text), size)]


def _faults(request):
    functions = [tool["function"] for tool in request.get("tools", ())]
    waiting, before = [], None
    for message in request["messages"]:
        role = message["role"]
        if role == "tool":
            if not waiting or waiting.pop(0) != message["tool_call_id"]:
                yield "a tool's result does not answer the next call"
        elif waiting or role == before or (before, role) == ("tool", "user"):
            yield f"unexpected role {role} after {before}"
        else:
            waiting = [one["id"] for one in message.get("tool_calls", ())]
            functions += [one["function"] for one in message.get("tool_calls", ())]
        before = role
    if waiting:
        yield "a call has no result"
    for function in functions:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", function["name"]):
            yield f"bad function name {function['name']}"
