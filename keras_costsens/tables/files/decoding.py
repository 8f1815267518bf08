"""The text of a file, in whichever encoding it was saved, and compressed or not."""

import codecs
import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@contextlib.contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    with _open_bytes(path) as raw:
        yield io.TextIOWrapper(raw, encoding, newline="")


@contextlib.contextmanager
def _open_bytes(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is a damaged or truncated gzip file: {error}.") from None
    except UnicodeError:
        raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252.") from None


def detect_encoding(path: Path) -> str:
    with _open_bytes(path) as raw:
        block = raw.read(2**20)
        for mark, encoding in _MARKS.items():
            if block.startswith(mark):
                return encoding
        odd, even = block[1:400:2].count(0), block[:400:2].count(0)
        if abs(odd - even) > len(block[:400]) // 4:
            return "utf-16-le" if odd > even else "utf-16-be"
        if 0 in block[:400]:
            raise ValueError(f"{path} has NUL bytes, and is not Parquet or xlsx.")
        # The whole file is read, since the first accented letter can come anywhere.
        decoder, line, accented = codecs.getincrementaldecoder("utf-8")(), 1, False
        while block:
            try:
                accented |= not decoder.decode(block).isascii()
            except UnicodeDecodeError as error:
                before = error.object[: error.start]
                if before.isascii() and not accented:
                    return "cp1252"
                line += before.count(b"\n")
                raise ValueError(
                    f"{path}, row {line}: the file mixes UTF-8 with another encoding."
                ) from None
            line, block = line + block.count(b"\n"), raw.read(2**20)
        return "cp1252" if decoder.getstate()[0] else "utf-8"
