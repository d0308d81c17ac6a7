"""Store DICOM files in a new Orthanc, and print what it then holds as JSON.

Usage: unshare --map-root-user --net python orthanc.py PROGRAM FOLDER FILE...

Debian's Orthanc listens on every interface, so it runs in a network namespace that has only loopback.
"""

import fcntl
import http.client
import json
import socket
import struct
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from servers import is_listening, until

PORT = 8042
SET_INTERFACE_FLAGS, UP = 0x8914, 1


def ask(path, body=None):
    with closing(http.client.HTTPConnection("127.0.0.1", PORT, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body)
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return response.read()


def described(instance):
    """Return an instance's tags, with Orthanc's own numbers for its patient and its study."""
    path = f"/instances/{instance}"
    tags = json.loads(ask(f"{path}/tags?simplify"))
    if tags.get("Modality") == "DOC":
        tags["pdf"] = ask(f"{path}/pdf").hex()
    return tags | {level: json.loads(ask(f"{path}/{level}"))["ID"] for level in ("patient", "study")}


def main(program, folder, *files):
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    configuration = Path(folder, "orthanc.json")
    places = dict.fromkeys(("StorageDirectory", "IndexDirectory"), folder)
    configuration.write_text(json.dumps(places | {"HttpPort": PORT, "DicomServerEnabled": False}))
    with subprocess.Popen([program, configuration], stdout=sys.stderr) as orthanc:
        try:
            until(lambda: orthanc.poll() is not None or is_listening(PORT))
            for file in files:
                ask("/instances", Path(file).read_bytes())
            print(json.dumps([described(instance) for instance in json.loads(ask("/instances"))]))
        finally:
            orthanc.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
