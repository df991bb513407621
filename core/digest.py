"""Short content hashes, which name stored files and detect changed input."""

import hashlib


def compute_digest(data: bytes, length: int = 12) -> str:
    """Return the first `length` hexadecimal digits of the SHA-256 hash of `data`."""
    return hashlib.sha256(data).hexdigest()[:length]
