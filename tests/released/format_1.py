"""Unpack the data folder that the first release made. `make_format_1.py` says what it holds."""

import io
import json
import lzma
import shutil
import tarfile
from functools import cache
from pathlib import Path

from posterior_pole.models.shipped import SHIPPED

HERE = Path(__file__).parent
TABLE, RETRAINED = "0123456789abcdef", "retrained/1/clinic-1"
SHOWN = json.loads((HERE / "format-1.json").read_text())
"""This is what that release showed of the folder."""


def unpack(folder):
    """Fill a data folder that no later release has opened yet, and return it."""
    with tarfile.open(fileobj=io.BytesIO(_archive())) as archive:
        for member in archive:
            file = folder / member.name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(archive.extractfile(member).read())
    for trunk in folder.rglob("trunk.safetensors"):  # The archive leaves these empty, to stay small.
        shutil.copyfile(SHIPPED / "screening" / trunk.name, trunk)
    return folder


@cache
def _archive():
    return lzma.decompress((HERE / "format-1.tar.xz").read_bytes())
