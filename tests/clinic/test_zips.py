import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from posterior_pole import Upload
from posterior_pole.clinic.intake.receive import announce_batch, receive
from posterior_pole.clinic.intake.upload_log import batches, logged_uploads
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.io import archives
from posterior_pole.imaging.io.reader import read
from posterior_pole.imaging.pixels import RefusalError
from support import zipped


def fates(store, content, name="day.ZIP"):
    receive(store, Upload(name, content), "one")
    return {file.name: file.remark or file.upload_status for file in logged_uploads(store, "one")}


def test_a_zip_gives_what_its_folder_would_and_counts_as_its_files(store, cases):
    announce_batch(store, "one", 2)
    files = {
        "7/left.jpg": b"a",
        "7\\right.jpg": b"b",
        "../../8_OS.jpg": b"c",
        "__MACOSX/._x": b"d",
        "e/": b"",
    }
    assert list(fates(store, zipped(files))) == ["day/7/left.jpg", "day/7/right.jpg", "day/8_OS.jpg"]
    assert [(case.patient.identifier, case.eye) for case in cases()] == [
        ("7", "left"),
        ("7", "right"),
        ("8", "left"),
    ]
    assert batches(store)[0].missing == 1


def test_a_bad_file_in_a_zip_costs_only_itself(store):
    files = {"a.jpg": b"spoil me", "b.jpg": b"", "c.zip": zipped({"x.jpg": b"x"}), "d.jpg": b"good"}
    found = fates(store, zipped(files, zipfile.ZIP_STORED).replace(b"spoil me", b"spoiled!"))
    for fate, words in zip(found.values(), ["damaged", "empty", "within a zip", "stored"], strict=True):
        assert words in fate


def test_a_name_in_utf_8_is_read_even_if_the_zip_does_not_say_so(store):
    content = zipped({"M..ller1_left.jpg": b"a"}).replace(b"M..ller", "Müller".encode())
    assert list(fates(store, content)) == ["day/Müller1_left.jpg"]


def with_password(content):
    flags = content.index(b"PK\1\2") + 8
    return content[:flags] + b"\1" + content[flags + 1 :]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a.jpg": b"a"})[:-10], "not a whole zip"),
        (zipped({"notes.txt": b"a"}), "no photographs"),
        (zipped({f"{number}.jpg": b"a" for number in range(4)}), "more than 3 files"),
        (zipped({"a.bmp": bytes(10**6)}), "100 times its size"),
        (zipped({"a.jpg": b"a"}, zipfile.ZIP_BZIP2), "other than Deflate"),
        (with_password(zipped({"a.jpg": b"a"})), "password"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_zip_that_cannot_be_used_is_refused_with_the_cause(store, cases, monkeypatch, content, cause):
    monkeypatch.setattr(archives, "MOST_FILES", 3)
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    (remark,) = fates(store, content).values()
    assert cause in remark
    assert cases() == []


@given(st.integers(0, 215), st.integers(0, 255))
def test_no_damage_to_a_zip_gives_other_content_or_an_unexplained_error(position, value):
    content = bytearray(zipped({"a.jpg": b"first" * 9, "b.jpg": b"second" * 9}))
    content[position % len(content)] = value
    try:
        files = list(archives.Archive("day.zip", io.BytesIO(content)))
    except RefusalError:
        return
    assert {file.content for file in files if isinstance(file, Upload)} <= {b"first" * 9, b"second" * 9}


def test_heic_is_refused_by_name_with_what_to_do():
    with pytest.raises(UnreadableFileError, match=r"HEIC.*JPEG"):
        read(Upload("IMG_1.jpg", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(200)))
