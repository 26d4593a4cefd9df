"""An HTTP server on loopback that gives prepared answers."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Api(ThreadingHTTPServer):
    """Gives its `answers` in turn, the last for ever. A body of `None` never ends."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers, self.seen = [(200, {}, b"")], []
        self.host = f"127.0.0.1:{self.server_port}"
        self.url, self.closing = f"http://{self.host}", threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        api, sent = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api.seen.append((self.command, self.path, self.headers, sent))
        status, headers, body = api.answers.pop(0) if api.answers[1:] else api.answers[0]
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        with suppress(OSError):
            while body is None and not api.closing.wait(0.02):
                self.wfile.write(b".")
            self.wfile.write(body or b"")

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass
