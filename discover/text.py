"""Text from candidates, evaluators and models, made fit to store and show."""

import hashlib
import json
import re

_UNPRINTABLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_CUT = "\n[...]\n"


def excerpt(text: str, limit: int = 20_000) -> str:
    """Both ends of a long text, less whatever would steer a terminal or fail to encode."""
    if len(text) > limit:
        half = max(limit - len(_CUT), 0) // 2
        text = text[:half] + _CUT + text[len(text) - half :]
    return _UNPRINTABLE.sub("", text)


def digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()[:32]


def without_credentials(text: str) -> str:
    """Hide the passwords and keys in any URL."""
    return re.sub(r"(?<=://)[^/\s]+(?=@)|(?<=key=)[^&\s]+|(?<=token=)[^&\s]+", "***", text)
