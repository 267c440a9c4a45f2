"""A loopback exporter whose pages a test writes."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def exporter(pages):
    """Each of `pages` gives the text of one instance. Yields their entries for `static_configs`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(pages[self.path[1:]]().encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        try:
            yield [
                {"targets": [address], "labels": {"instance": name, "__metrics_path__": f"/{name}"}} for name in pages
            ]
        finally:
            server.shutdown()
