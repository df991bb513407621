"""HTTP requests to live services, with time and size limits and a process-wide response cache."""

import hashlib
import math
import ssl
import threading
import time
from http import HTTPStatus
from typing import Any, NamedTuple

import requests
import urllib3
from cachetools import TLRUCache, cached
from requests.adapters import HTTPAdapter
from urllib3.util.ssl_ import create_urllib3_context

from ...errors import InputError
from ...language import Message

FEED_TIMEOUT_S = 15.0
MAX_RESPONSE_BYTES = 10_000_000
CACHE_TTL_S, FAILURE_CACHE_TTL_S = 300, 60
MAX_RETRY_AFTER_S = 3600
_CHUNK_BYTES = 65_536


class FeedError(InputError):
    """A failed request.

    The message omits the API key, the response and library errors, which may hold either.
    """


class _FetchResult(NamedTuple):
    """A response body or an error message, and its lifetime in the cache."""

    outcome: bytes | Message
    ttl_s: float


class _LegacyRootAdapter(HTTPAdapter):
    """Adapter for the root certificate of CWA and WRA, which has no Subject Key Identifier.

    Python 3.13 rejects it under `VERIFY_X509_STRICT` (CPython issue 107361). Only that flag is cleared: the
    chain and the host name are still verified.
    """

    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        super().init_poolmanager(*args, ssl_context=self._create_ssl_context(), **options)

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        return super().proxy_manager_for(proxy, ssl_context=self._create_ssl_context(), **options)

    @staticmethod
    def _create_ssl_context() -> ssl.SSLContext:
        context = create_urllib3_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context


def fetch_feed(service: str, url: str, api_key: str = "", allow_legacy_root: bool = False) -> bytes:
    """Return the response body of `url`, from the cache if it is fresh. Raises `FeedError` on failure.

    `api_key` is sent only in a header, and disables redirects. `allow_legacy_root` accepts the root
    certificate of CWA and WRA; see `_LegacyRootAdapter`.
    """
    outcome = _send_request(service, url, api_key, allow_legacy_root).outcome
    if isinstance(outcome, Message):
        raise FeedError(outcome.template, **outcome.values)
    return outcome


def clear_feed_cache() -> None:
    """Discard all cached responses and failures."""
    _send_request.cache_clear()


def build_format_error(service: str) -> FeedError:
    """Build the error for a response of `service` that cannot be parsed."""
    return FeedError("The reply of {service} is not in the form that this version knows.", service=service)


def _build_cache_key(_service: str, url: str, api_key: str, _allow_legacy_root: bool) -> str:
    """Hash `url` and `api_key`, so that the cache does not store the key."""
    return hashlib.sha256(f"{url} {api_key}".encode()).hexdigest()


@cached(
    TLRUCache(maxsize=math.inf, ttu=lambda _key, result, now: now + result.ttl_s),
    key=_build_cache_key,
    condition=threading.Condition(),
)
def _send_request(service: str, url: str, api_key: str, allow_legacy_root: bool) -> _FetchResult:
    """Send a GET request. Failures are cached too, and concurrent calls with one key share one request."""
    deadline = time.monotonic() + FEED_TIMEOUT_S
    headers = {"Authorization": api_key} if api_key else {}
    try:
        with requests.Session() as session:
            if allow_legacy_root:
                session.mount("https://", _LegacyRootAdapter())
            with session.get(
                url, headers=headers, timeout=FEED_TIMEOUT_S, stream=True, allow_redirects=not api_key
            ) as response:
                if response.status_code != HTTPStatus.OK:
                    return _describe_http_error(service, response, bool(api_key))
                return _FetchResult(_read_body(service, response, deadline), CACHE_TTL_S)
    except FeedError as error:
        failure = error.message
    except requests.exceptions.SSLError:
        failure = Message("The certificate of {service} could not be verified.", service=service)
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        failure = _build_timeout_error(service).message
    except urllib3.exceptions.HTTPError:
        failure = Message("The reply of {service} was cut off. Try again later.", service=service)
    except requests.RequestException:
        failure = Message("{service} could not be reached. Check the network and try again.", service=service)
    return _FetchResult(failure, FAILURE_CACHE_TTL_S)


def _read_body(service: str, response: requests.Response, deadline: float) -> bytes:
    body = bytearray()
    while chunk := response.raw.read1(_CHUNK_BYTES, decode_content=True):
        body += chunk
        if time.monotonic() > deadline:
            raise _build_timeout_error(service)
        if len(body) > MAX_RESPONSE_BYTES:
            raise FeedError("The reply of {service} exceeds the size limit.", service=service)
    return bytes(body)


def _describe_http_error(service: str, response: requests.Response, has_api_key: bool) -> _FetchResult:
    status = response.status_code
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        retry_after = response.headers.get("Retry-After", "")
        retry_after_s = min(int(retry_after), MAX_RETRY_AFTER_S) if retry_after.isdecimal() else CACHE_TTL_S
        message = Message(
            "{service} is limiting requests. Try again in {minutes} min.",
            service=service,
            minutes=max(math.ceil(retry_after_s / 60), 1),
        )
        return _FetchResult(message, retry_after_s)
    if has_api_key and status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        message = Message("{service} refused the key. Check it at opendata.cwa.gov.tw.", service=service)
    else:
        message = Message(
            "{service} returned HTTP status {status}. Try again later.", service=service, status=status
        )
    return _FetchResult(message, FAILURE_CACHE_TTL_S)


def _build_timeout_error(service: str) -> FeedError:
    return FeedError(
        "{service} did not answer within {seconds:g} seconds.", service=service, seconds=FEED_TIMEOUT_S
    )
