"""A server on loopback with which no TLS handshake succeeds."""

import socketserver
import threading


class HandshakeDropper:
    """It reads the client's hello, sends `reply`, and hangs up."""

    def __init__(self, reply=b""):
        self.connections = 0
        dropper = self

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                dropper.connections += 1
                self.rfile.read(int.from_bytes(self.rfile.read(5)[3:]))
                self.wfile.write(reply)

        self._server = socketserver.TCPServer(("127.0.0.1", 0), Handler)
        self.url = f"https://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
