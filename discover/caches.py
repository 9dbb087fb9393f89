"""The user's cache folder, which runs share."""

import secrets
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    return platformdirs.user_cache_path("discover") / name


def keep(folder: Path, place: Path, data: bytes) -> None:
    """Write an entry under a folder that only the user may read. Another run may be writing the same one."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    place.parent.mkdir(parents=True, exist_ok=True)
    try:
        (draft := place.with_suffix(f".{secrets.token_hex(4)}")).write_bytes(data)
        draft.replace(place)
    finally:
        draft.unlink(missing_ok=True)  # a full disk leaves part of one
