"""Find the photograph among a TIFF file's pages, some of which may be previews."""

import io
from typing import BinaryIO

from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Page

from posterior_pole.imaging.pixels import RefusalError, require_one_picture

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PREVIEW_OR_MASK = 0b101
"""The bits of NewSubfileType that mark a reduced-resolution copy and a transparency mask."""


def with_photograph_first(stream: BinaryIO) -> BinaryIO:
    """Return the file with its largest page as its first, which is the page that decoders read.

    A file with several photographs is refused. One that is no TIFF is returned as it is.
    """
    stream.seek(0)
    header = stream.read(16)
    if not header.startswith(SIGNATURES):
        return stream
    offset_size = 8 if b"+" in header[:4] else 4  # BigTIFF has "+" in its signature.
    pages = _read_pages(stream, header[: 2 * offset_size])
    photographs = sum(not _is_preview(page) for page in pages.values())
    if not photographs:
        raise RefusalError("only a preview can be found in it; export the photograph as JPEG or PNG")
    require_one_picture(photographs)
    largest = max(pages, key=lambda offset: (_area(pages[offset]), not _is_preview(pages[offset])))
    if largest == next(iter(pages)):
        return stream
    stream.seek(0)
    reordered = io.BytesIO(stream.read())
    reordered.seek(offset_size)
    reordered.write(largest.to_bytes(offset_size, "little" if header.startswith(b"II") else "big"))
    return reordered


def _read_pages(stream: BinaryIO, header: bytes) -> dict[int, Page]:
    """Return every page by its offset, including those nested in another as SubIFDs."""
    pages: dict[int, Page] = {}
    pending = [Page(header).next]
    while pending:
        offset = pending.pop()
        if offset and offset not in pages:
            page = pages[offset] = Page(header)
            stream.seek(offset)
            page.load(stream)
            if Tag.ImageWidth not in page:
                raise ValueError("one of its pages is missing")
            nested = page.get(Tag.SubIFDs, ())
            pending += [page.next, *(nested if isinstance(nested, tuple) else [nested])]
    return pages


def _is_preview(page: Page) -> bool:
    return bool(page.get(Tag.NewSubfileType, 0) & PREVIEW_OR_MASK or page.get(Tag.SubfileType) == 2)


def _area(page: Page) -> int:
    return int(page[Tag.ImageWidth] * page[Tag.ImageLength])
