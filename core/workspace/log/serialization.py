"""The stored form of log entries, which event files and the browsers' store share.

An entry is a JSON object of its fields, and the digest of its payload. Each distinct payload is stored once.
"""

from collections.abc import Iterable, Mapping

import msgspec
import numpy as np
from msgspec import Raw, Struct, structs

from ...digest import compute_digest
from ...errors import InputError
from .entries import LogEntry

LOG_FORMAT = 2
_DIGEST_LENGTH = 24

_ENCODER = msgspec.json.Encoder(enc_hook=str)
_DECODER = msgspec.json.Decoder(LogEntry, dec_hook=lambda _, text: np.datetime64(text, "s"))


class _Document(Struct, forbid_unknown_fields=True):
    format_version: int
    entries: list[tuple[Raw, str]]
    payloads: dict[str, Raw]


def encode_entry(entry: LogEntry) -> tuple[bytes, str]:
    """Return the JSON of `entry` without its payload, and the payload's digest."""
    return _ENCODER.encode(structs.replace(entry, data=b"")), compute_digest(entry.data, _DIGEST_LENGTH)


def decode_entries(
    rows: Iterable[tuple[bytes | Raw, str]], payloads: Mapping[str, bytes]
) -> tuple[LogEntry, ...]:
    """Decode `rows` from `encode_entry`, and attach the data from `payloads`, by digest."""
    return tuple(
        structs.replace(_DECODER.decode(fields), data=payloads.get(digest, b"")) for fields, digest in rows
    )


def encode_log(entries: Iterable[LogEntry]) -> bytes:
    """Return `entries` as one JSON document."""
    document = _Document(LOG_FORMAT, [], {})
    for entry in entries:
        fields, digest = encode_entry(entry)
        document.entries.append((Raw(fields), digest))
        document.payloads[digest] = Raw(entry.data)
    return msgspec.json.encode(document)


def decode_log(data: bytes) -> tuple[LogEntry, ...]:
    """Decode a document from `encode_log`. Raise `InputError` if it is damaged."""
    try:
        document = msgspec.json.decode(data, type=_Document)
        payloads = {digest: bytes(payload) for digest, payload in document.payloads.items()}
        return decode_entries(document.entries, payloads)
    except msgspec.MsgspecError as error:
        raise InputError("The stored inputs of this storm are damaged ({cause}).", cause=str(error)) from None
