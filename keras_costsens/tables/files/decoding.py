"""The text of a file, in whichever encoding it was saved."""

import codecs
import contextlib
import io
from collections.abc import Iterator
from typing import IO

from keras_costsens.tables.files.content import Content

LEGACY = "cp1252"
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_REMEDY = "Name its encoding with --encoding, such as cp1251, cp1250 or shift_jis."


class Text:
    """`content` in the `encoding` that the user gave, or else in the one that it shows."""

    def __init__(self, content: Content, encoding: str | None) -> None:
        self.content, self.name, self._is_given = content, content.name, encoding is not None
        self.notes: list[str] = []
        head = content.head()
        marked = next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
        self.encoding = marked or encoding or _detect(content)
        if marked and encoding and not marked.startswith(codecs.lookup(encoding).name[:5]):
            self.notes.append(f"The file is marked as {marked}, so --encoding was not used.")
        if self.encoding == LEGACY and not encoding:
            self.notes.append(
                "The file is not UTF-8, and was read as Windows-1252. If its letters come out "
                "wrong, give --encoding, such as cp1251 for Cyrillic."
            )

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[str]]:
        try:
            yield io.TextIOWrapper(self.content.open(), self.encoding, newline="")
        except UnicodeError:
            tried = self.encoding if self._is_given else "UTF-8, UTF-16 or Windows-1252"
            raise ValueError(f"{self.name} is not text in {tried}. {_REMEDY}") from None


def _detect(content: Content) -> str:
    raw = content.open()
    block = raw.read(2**20)
    odd, even = block[1:400:2].count(0), block[:400:2].count(0)
    if abs(odd - even) > len(block[:400]) // 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    if 0 in block[:400]:
        raise ValueError(f"{content.name} has NUL bytes, and is not Parquet or a workbook.")
    # The whole file is read, since the first accented letter can come anywhere.
    decoder, line, accented = codecs.getincrementaldecoder("utf-8")(), 1, False
    while block:
        try:
            accented |= not decoder.decode(block).isascii()
        except UnicodeDecodeError as error:
            before = error.object[: error.start]
            if before.isascii() and not accented:
                return LEGACY
            line += before.count(b"\n")
            raise ValueError(
                f"{content.name}, row {line}: the file mixes UTF-8 with another encoding, or is "
                f"all in another. {_REMEDY}"
            ) from None
        line, block = line + block.count(b"\n"), raw.read(2**20)
    return LEGACY if decoder.getstate()[0] else "utf-8"
