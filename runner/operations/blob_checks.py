"""What `briefrun doctor` finds out about the blob store."""

import os
from collections.abc import Collection

from runner.blobs.blob_store import SHARE_IT
from runner.blobs.places import folder_of, open_place
from runner.common.settings import Settings
from runner.common.wording import listing


def check_blob_store(settings: Settings, hosts: Collection[str]) -> tuple[str, str | None]:
    """What it found, and any remedy. It raises if the store cannot be used."""
    if not settings.blob_url:
        if len(hosts) > 1:
            lack = f"the workers on {listing(sorted(hosts))} share no blob store"
            return f"{lack}, so a step that gives a file or a large result fails", SHARE_IT
        return f"{folder_of(settings)}, which serves this machine only", None
    place, folder = open_place(settings), f"doctor-{os.urandom(6).hex()}"
    try:
        list(place.read(place.write(folder, [b"briefrun doctor"])))
    finally:
        place.delete(folder)
    return f"{place.address} can be written and read", None
