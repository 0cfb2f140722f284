"""Pinned downloads: taken from TOOLKIT_DATA if there, or else fetched once and cached."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from toolkit.errors import BadInput


class Download(NamedTuple):
    """A file that is pinned by its hash, with the addresses to try in order."""

    name: str
    """Its path under TOOLKIT_DATA, and in the cache."""
    sha256: str
    urls: tuple[str, ...]


def fetch(download: Download) -> bytes:
    """Return the file's bytes, from TOOLKIT_DATA, the cache or the network."""
    folder = os.environ.get("TOOLKIT_DATA")
    if folder and (path := Path(folder, download.name)).is_file():
        data = path.read_bytes()
        if hashlib.sha256(data).hexdigest() != download.sha256:
            raise BadInput(
                f"{path}: this is not the pinned file, whose SHA-256 is {download.sha256}. "
                f"Replace it with {download.urls[0]}"
            )
        return data

    import pooch

    pooch.get_logger().setLevel("WARNING")
    cached = Path(pooch.os_cache("decision-replay"), download.name)
    for url in download.urls:
        try:
            pooch.retrieve(url, f"sha256:{download.sha256}", cached.name, cached.parent)
        except (OSError, ValueError):  # There is no network, or the hash is wrong.
            continue
        return cached.read_bytes()
    raise BadInput(
        f"Could not download {download.urls[0]} (SHA-256 {download.sha256}). Fetch it another "
        f"way and save it as {cached}, or as {download.name} in a folder that TOOLKIT_DATA names."
    )
