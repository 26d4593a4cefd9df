"""An HTTP server and an SMTP server on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.servers import free_port


class WebReceiver:
    def __init__(self):
        self.posts, self.status = [], 200
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, status = self.rfile.read(int(self.headers["Content-Length"])), receiver.status
                receiver.posts.append((self.path, status, self.headers, body))
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def accepted(self, path):
        return [
            json.loads(body) for at, status, _, body in self.posts if (at, status) == (path, 200)
        ]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class MailReceiver:
    """It is down until it is started."""

    def __init__(self, tls=None):
        self.messages, port = [], free_port()
        self.url = f"smtp{'s' if tls else ''}://127.0.0.1:{port}"
        self._controller = Controller(self, "127.0.0.1", port, ssl_context=tls)
        self._is_up = False

    def start(self):
        self._controller.start()
        self._is_up = True

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"

    def close(self):
        if self._is_up:
            self._controller.stop()
