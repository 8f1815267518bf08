"""The text of a file: in UTF-8, as its byte order mark says, or in the encoding that was given."""

import codecs
import contextlib
import io
from collections.abc import Iterator
from typing import IO, Any

import webencodings

from keras_costsens.tabular.io.files.content import Content


class Text:
    """`content` as text that can be read any number of times. Any Python codec may be named."""

    def __init__(self, content: Content, encoding: str | None) -> None:
        self.content = content
        self.name = content.name
        self._codec = codecs.lookup(encoding or "utf-8")

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[str]]:
        try:
            utf8 = io.BufferedReader(_Utf8Stream(self._decoded()))
            # UTF-16 without a mark is often valid in other encodings, with NULs in every line.
            head = utf8.peek()[:400]
            if head.count(b"\0") >= max(head.count(b"\n"), 1):
                raise ValueError(
                    f"{self.name} has NUL bytes, and is not Parquet or a workbook. If it is text, "
                    "name its encoding with `encoding`, such as utf-16-le, utf-16-be or utf-32."
                )
            yield io.TextIOWrapper(utf8, "utf-8", newline="")
        except UnicodeError:
            raise ValueError(
                f"{self.name} is not text in {self._codec.name}. Name its encoding with "
                "`encoding`, such as cp1252 (which Excel writes in Western Europe), cp1251, "
                "shift_jis or utf-16-le."
            ) from None

    def _decoded(self) -> Iterator[str]:
        file = self.content.open()
        blocks = iter(lambda: file.read(2**16), b"")
        if self.content.head(4) in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE):
            return codecs.iterdecode(blocks, "utf-32")  # webencodings does not know this mark
        encoding = webencodings.Encoding(self._codec.name, self._codec)
        return webencodings.iter_decode(blocks, encoding, errors="strict")[0]


class _Utf8Stream(io.RawIOBase):
    """Pieces of text as a file, so that `io` can split it into lines."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self._rest = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or next(self._pieces, "").encode()
        size = min(len(buffer), len(data))
        buffer[:size] = data[:size]
        self._rest = data[size:]
        return size
