"""A mock HTTP server on the loopback address, with responses set by the test."""

import hashlib
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from core.io import datasets, downloads

STALL = object()
RELAY_VARIABLE_BY_PATH = {
    "/cwa": "TYPHOONFLOW_CWA_URL",
    "/kmz": "TYPHOONFLOW_CWA_KMZ_URL",
    "/grids": "TYPHOONFLOW_CWA_RAIN_URL",
    "/wra": "TYPHOONFLOW_WRA_URL",
    "/rain": "TYPHOONFLOW_OPEN_METEO_URL",
}


@contextmanager
def run_local_server(monkeypatch):
    """Yield a server from `start_server` that receives all downloads and feed requests."""
    with start_server() as server:
        monkeypatch.setenv("TYPHOONFLOW_MIRROR", server.url)
        redirect_feeds(monkeypatch, server)
        yield server


def redirect_feeds(monkeypatch, server):
    """Point the relay variable of every feed at `server`, and unset the API key."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("CWA_API_KEY", raising=False)
    for path, variable in RELAY_VARIABLE_BY_PATH.items():
        monkeypatch.setenv(variable, server.url + path)


@contextmanager
def start_server():
    """Yield a server that records its `requests`, and by default returns status 404.

    `server.responses` maps a path to (status, body[, headers]), or to `STALL` for no response.
    """
    shutdown_event = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, dict(self.headers)))
            response = server.responses.get(self.path, (404, b""))
            if response is STALL:
                shutdown_event.wait()
                return
            status, body, *extra_headers = response
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **dict(*extra_headers)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.responses, server.requests = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            shutdown_event.set()
            server.shutdown()


def pin_files(monkeypatch, server, files):
    """Serve `files` (path: bytes) from `server`, and make them the only pinned files."""
    sources = tuple(
        datasets.SourceFile(path, len(data), hashlib.sha256(data).hexdigest(), f"{server.url}/{path}")
        for path, data in files.items()
    )
    for module in (datasets, downloads):
        monkeypatch.setattr(module, "load_source_files", lambda: sources)
    server.responses |= {f"/{path}": (200, data) for path, data in files.items()}
