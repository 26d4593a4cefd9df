"""A billing API to try unpaid.md on. Usage: python api.py [PORT]"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

PAGE_SIZE = 10
INVOICES = [
    {"id": f"INV-{n:03}", "amount": 125.5 * n, "paid": 125.5 * n if n % 3 else 0}
    for n in range(1, 26)
]


class Invoices(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        page = int(parse_qs(urlsplit(self.path).query).get("page", ["1"])[0])
        end = page * PAGE_SIZE
        following = page + 1 if end < len(INVOICES) else None
        body = {"invoices": INVOICES[end - PAGE_SIZE : end], "next": following}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    port = int(sys.argv[1]) if sys.argv[1:] else 8800
    ThreadingHTTPServer(("127.0.0.1", port), Invoices).serve_forever()
