"""Decode DICOM pixel data with pydicom, in a separate process if the data is compressed."""

import io
import re
import subprocess
import sys
from typing import BinaryIO

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.pixels.utils import pixel_array

TIMEOUT_SECONDS = 300
DAMAGE_WARNING = re.compile(rb"premature end|bad Huffman|instead of RST|\d{3} extraneous bytes", re.I)
OUT_OF_MEMORY = re.compile(rb"MemoryError|bad_alloc|Cannot allocate memory|failed to map segment")
KILLED = -9
"""The status of a process that the system killed, as it does when memory runs out."""


def decode_samples(dataset: pydicom.Dataset, stream: BinaryIO) -> NDArray[np.integer]:
    """Decode compressed data in a child process, since on damage GDCM may abort or only print a warning."""
    encoding = dataset.file_meta.TransferSyntaxUID
    if not encoding.is_compressed:
        return _pixel_array(dataset)
    stream.seek(0)
    command = [sys.executable, "-P", "-m", __name__]
    process = subprocess.run(
        command, input=stream.read(), capture_output=True, timeout=TIMEOUT_SECONDS, check=False
    )
    if process.returncode == KILLED or OUT_OF_MEMORY.search(process.stderr):
        raise MemoryError
    if process.returncode or DAMAGE_WARNING.search(process.stderr):
        raise ValueError("its pixels cannot be decoded")
    return np.asarray(np.load(io.BytesIO(process.stdout)))


def _pixel_array(dataset: pydicom.Dataset) -> NDArray[np.integer]:
    # pydicom turns YBR into RGB, and takes any JPEG with a JFIF marker for YBR, which a lossless one is not.
    lossless = dataset.file_meta.TransferSyntaxUID in (uid.JPEGLossless, uid.JPEGLosslessSV1)
    return pixel_array(dataset, raw=lossless and dataset.PhotometricInterpretation == "RGB")


if __name__ == "__main__":
    written = io.BytesIO()
    np.save(written, _pixel_array(pydicom.dcmread(io.BytesIO(sys.stdin.buffer.read()))))
    sys.stdout.buffer.write(written.getbuffer())
