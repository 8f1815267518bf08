"""The bytes of a table: a file, standard input, or what an archive holds, within limits."""

import bz2
import gzip
import io
import lzma
import math
import os
import re
import sys
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, Any

from keras_costsens._utils.atomic_files import STANDARD_STREAM, StrPath, user_path
from keras_costsens.tabular.io.cells import names

_MOST_EXPANSION, _ALWAYS_ALLOWED = 200, 2**24  # real tables pack 3 to 30 times
_MOST_TAGS = 500_000
_PACKED: dict[bytes, tuple[str, Callable[..., Any]]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh\d1AY&SY": ("bzip2", bz2.open),
    rb"\xfd7zXZ\x00": ("xz", lzma.open),
}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)


class Content:
    """Bytes that can be read any number of times, from several threads.

    Attributes:
        name: What messages call it.
        workbook: "xlsx", "ods" or "xls", if it is one.
        allowance: The most bytes that it may unpack to.
    """

    def __init__(self, path: StrPath) -> None:
        self.name = "standard input" if path == STANDARD_STREAM else str(path)
        self._lock, self._file = threading.Lock(), _seekable(path)
        try:
            size = os.fstat(self._file.fileno()).st_size
            self.allowance = max(_MOST_EXPANSION * size, _ALWAYS_ALLOWED)
            self._decompress()
            self.workbook = self._unzip()
        except BaseException:
            self.close()
            raise

    def open(self) -> io.BufferedReader:
        return io.BufferedReader(_Cursor(self._file, self._lock), 2**16)

    def head(self, size: int = 16) -> bytes:
        return self.open().read(size)

    @property
    def is_parquet(self) -> bool:
        return self.head(4) == b"PAR1"

    def close(self) -> None:
        self._file.close()

    def check_expansion(self, size: float) -> None:
        if size > self.allowance:
            raise ValueError(
                f"{self.name} expands to over {_MOST_EXPANSION} times its size, which is the "
                "limit. If it is a real table, give it as plain CSV."
            )

    def _decompress(self) -> None:
        for magic, (kind, opener) in _PACKED.items():
            if re.match(magic, self.head()):
                try:
                    self._replace(opener(self.open()))
                except (*_DAMAGE, OSError) as error:
                    if getattr(error, "errno", None):  # the disk, not the file
                        raise
                    raise ValueError(
                        f"{self.name} is a damaged or truncated {kind} file: {error}."
                    ) from None
                return

    def _unzip(self, nested: bool = False) -> str | None:
        """Take the one file out of a zip, unless the zip is a workbook."""
        if self.head(4) == b"\xd0\xcf\x11\xe0":
            return "xls"
        if self.head(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return None
        try:
            archive = zipfile.ZipFile(self.open())
            # zipfile gives no more than the size that an entry declares.
            self.check_expansion(sum(entry.file_size for entry in archive.infolist()))
            for kind, part in (("xlsx", "[Content_Types].xml"), ("ods", "content.xml")):
                if part in archive.namelist():
                    self._check_rows(archive)
                    return kind
            if nested:
                raise ValueError(f"{self.name} holds another zip. Unpack it.")
            self._replace(archive.open(self._only_table(archive)))
        except _DAMAGE:
            raise ValueError(
                f"{self.name} is not a whole xlsx or ods workbook, or zip. Save it again."
            ) from None
        self._decompress()
        return self._unzip(nested=True)

    def _check_rows(self, book: zipfile.ZipFile) -> None:
        """A sheet is parsed a row at a time, and each tag of a row takes 300 bytes of memory."""
        for name in book.namelist():
            if name.endswith(".xml"):
                tags, part = 0, book.open(name)
                while block := part.read(2**16):
                    tags += block.count(b"<")
                    if b"row>" in block:
                        if tags > _MOST_TAGS:
                            raise ValueError(f"{self.name} has a row larger than a sheet can have.")
                        tags = 0

    def _only_table(self, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
        files = [entry for entry in archive.infolist() if not _is_clutter(entry)]
        tables = [entry for entry in files if not _is_about(entry)] or files
        if len(tables) != 1:
            found = names.listing(entry.filename for entry in tables)
            raise ValueError(f"{self.name} must hold one table, but holds {found}. Unpack it.")
        if tables[0].flag_bits & 1:
            raise ValueError(f"{self.name} needs a password. Unpack it.")
        return tables[0]

    def _replace(self, unpacked: IO[bytes]) -> None:
        copy = _copy(unpacked, self.allowance)
        self.close()
        self._file = copy
        self.check_expansion(copy.tell())


def _seekable(path: StrPath) -> IO[bytes]:
    if path == STANDARD_STREAM:
        if sys.stdin is None or sys.stdin.isatty():
            raise ValueError("`-` means standard input, but no table is piped in.")
        return _copy(sys.stdin.buffer, math.inf)
    file = user_path(path)
    if file.is_file():
        return file.open("rb")
    if file.is_fifo():
        with file.open("rb") as pipe:
            return _copy(pipe, math.inf)
    problem = "is not a regular file" if file.exists() else "does not exist"
    raise FileNotFoundError(f"{path} {problem}.")


def _copy(source: IO[bytes], limit: float) -> IO[bytes]:
    """To a file without a name, which no crash can leave behind. It stops just past `limit`."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    while copy.tell() <= limit and (block := source.read(2**20)):
        copy.write(block)
    copy.flush()
    return copy


def _is_clutter(entry: zipfile.ZipInfo) -> bool:
    parts = PurePosixPath(entry.filename).parts
    return entry.is_dir() or parts[0] == "__MACOSX" or parts[-1].startswith(".")


def _is_about(entry: zipfile.ZipInfo) -> bool:
    name = PurePosixPath(entry.filename.lower()).name
    return name.startswith(("readme", "licen")) or name.endswith((".md", ".pdf"))


class _Cursor(io.RawIOBase):
    """A place of its own in a file that others read too."""

    def __init__(self, file: IO[bytes], lock: threading.Lock) -> None:
        self._file, self._lock, self._place = file, lock, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with self._lock:
            self._file.seek(self._place)
            self._place = self._file.seek(offset, whence)
        return self._place

    def readinto(self, buffer: Any) -> int:
        with self._lock:
            self._file.seek(self._place)
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)
