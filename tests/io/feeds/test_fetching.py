import datetime
import os
import re
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address
from urllib.parse import urlsplit

import pytest
import urllib3.connection
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from urllib3.util.ssl_ import create_urllib3_context

from core.io.feeds import fetching
from core.io.feeds.fetching import FeedError, fetch_feed
from core.paths import ROOT
from tests.io.feeds.mock_feeds import serve_mock_feeds
from tests.local_server import RELAY_VARIABLE_BY_PATH


def test_fetch_feed_caches_response_per_api_key(monkeypatch):
    with serve_mock_feeds(monkeypatch, use_cache=True) as server, ThreadPoolExecutor(8) as executor:
        server.responses["/wra"] = 200, b"body"
        bodies = list(executor.map(lambda _: fetch_feed("WRA", f"{server.url}/wra"), range(8)))
        assert bodies == [b"body"] * 8
        assert len(server.requests) == 1
        fetch_feed("WRA", f"{server.url}/wra", api_key="another key")
        assert len(server.requests) == 2


def test_fetch_feed_repeats_request_after_ttl(monkeypatch):
    with serve_mock_feeds(monkeypatch, use_cache=True) as server:
        monkeypatch.setattr(fetching, "CACHE_TTL_S", 0.05)
        for body in (b"first", b"second"):
            server.responses["/wra"] = 200, body
            assert fetch_feed("WRA", f"{server.url}/wra") == body
            time.sleep(0.1)


def test_fetch_feed_honours_retry_after(monkeypatch):
    with serve_mock_feeds(monkeypatch) as server:
        server.responses["/wra"] = 429, b"", {"Retry-After": 120}
        for _ in range(3):
            with pytest.raises(FeedError, match=r"limiting requests\. Try again in 2 min"):
                fetch_feed("WRA", f"{server.url}/wra")
        assert len(server.requests) == 1


def build_certificate(name, key, issuer, issuer_key, *extensions):
    names = [
        x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
        for common_name in (issuer, name)
    ]
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        *names, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    for extension in extensions:
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


@contextmanager
def serve_with_legacy_root(directory, address="127.0.0.1"):
    """Yield the URL of a server certified for `address`.

    Its root, `root.pem`, has no Subject Key Identifier.
    """
    root_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    key_usage = x509.KeyUsage(*[False] * 5, True, True, False, False)
    (directory / "root.pem").write_bytes(
        build_certificate("root", root_key, "root", root_key, x509.BasicConstraints(True, None), key_usage)
    )
    host = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
    authority = x509.AuthorityKeyIdentifier.from_issuer_public_key(root_key.public_key())
    private_key_pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (directory / "server.pem").write_bytes(
        private_key_pem + build_certificate("feed", key, "root", root_key, host, authority)
    )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *_):
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "server.pem")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@pytest.fixture
def strict_x509(monkeypatch, tmp_path):
    """Enable `VERIFY_X509_STRICT`, the default of Python 3.13, on any version."""

    def create_strict_context(**options):
        context = create_urllib3_context(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    for module in (fetching, urllib3.connection):
        monkeypatch.setattr(module, "create_urllib3_context", create_strict_context)
    monkeypatch.setattr(fetching, "FAILURE_CACHE_TTL_S", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "root.pem"))


def test_fetch_feed_accepts_legacy_root_only_when_allowed(strict_x509, tmp_path):
    with serve_with_legacy_root(tmp_path) as url:
        with pytest.raises(FeedError, match="certificate"):
            fetch_feed("CWA", url)
        assert fetch_feed("CWA", url, allow_legacy_root=True) == b"ok"


def test_fetch_feed_rejects_wrong_host_and_untrusted_root(strict_x509, tmp_path):
    with serve_with_legacy_root(tmp_path, "127.0.0.2") as url, pytest.raises(FeedError, match="certificate"):
        fetch_feed("CWA", url, allow_legacy_root=True)
    (other_directory := tmp_path / "other").mkdir()
    with serve_with_legacy_root(other_directory) as url, pytest.raises(FeedError, match="certificate"):
        fetch_feed("CWA", url, allow_legacy_root=True)


def test_every_relay_variable_points_at_loopback_during_tests():
    source = "".join(file.read_text("utf-8") for file in (ROOT / "core").rglob("*.py"))
    variables = set(re.findall(r"TYPHOONFLOW_\w+_URL", source))
    assert variables == set(RELAY_VARIABLE_BY_PATH.values())
    assert {urlsplit(os.environ[variable]).hostname for variable in variables} == {"127.0.0.1"}
