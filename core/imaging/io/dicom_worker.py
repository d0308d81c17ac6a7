"""Have pydicom decode the pixels. Run as a module, this does so in a process of its own."""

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

PATIENCE_SECONDS = 300
DAMAGE = re.compile(rb"premature end|bad Huffman|instead of RST|\d{3} extraneous bytes", re.I)


def samples_of(dataset: pydicom.Dataset, stream: BinaryIO) -> NDArray[np.integer]:
    """GDCM ends its whole process on some malformed files, and only prints that others are damaged."""
    encoding = dataset.file_meta.TransferSyntaxUID
    if not encoding.is_compressed:
        return _samples(dataset)
    stream.seek(0)
    command = [sys.executable, "-P", "-m", __name__]
    ended = subprocess.run(
        command, input=stream.read(), capture_output=True, timeout=PATIENCE_SECONDS, check=False
    )
    if ended.returncode or DAMAGE.search(ended.stderr):
        raise ValueError("its pixels cannot be decoded")
    return np.asarray(np.load(io.BytesIO(ended.stdout)))


def _samples(dataset: pydicom.Dataset) -> NDArray[np.integer]:
    # pydicom turns YBR into RGB, and takes any JPEG with a JFIF marker for YBR, which a lossless one is not.
    lossless = dataset.file_meta.TransferSyntaxUID in (uid.JPEGLossless, uid.JPEGLosslessSV1)
    return pixel_array(dataset, raw=lossless and dataset.PhotometricInterpretation == "RGB")


if __name__ == "__main__":
    written = io.BytesIO()
    np.save(written, _samples(pydicom.dcmread(io.BytesIO(sys.stdin.buffer.read()))))
    sys.stdout.buffer.write(written.getbuffer())
