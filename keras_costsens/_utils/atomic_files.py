"""Writing a file so that it appears whole or not at all, and replaces nothing unasked."""

import contextlib
import errno
import io
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

from keras_costsens._utils.signals import unwind_on_termination
from keras_costsens._utils.terminal import printable

StrPath = str | os.PathLike[str]

STANDARD_STREAM = "-"
SCRATCH_PREFIX = ".keras-costsens-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def user_path(path: StrPath) -> Path:
    """With `~` expanded. `Path.expanduser` raises for a name such as `~$book.xlsx`."""
    return Path(os.path.expanduser(path))


def nearest_folder(target: Path) -> Path:
    """`target` if it is a folder, or else the closest one above it; checked for writing."""
    existing = next(part for part in target.parents if part.exists())
    if target.is_dir():
        existing = target
    if not existing.is_dir():
        raise NotADirectoryError(f"Cannot write {target}: {existing} is a file.")
    if not os.access(existing, os.W_OK):
        raise PermissionError(f"Cannot write {target}: permission denied.")
    return existing


@contextlib.contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """A private folder on the file system of `target`, so that a rename is atomic."""
    with unwind_on_termination():
        try:
            scratch = tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=nearest_folder(target))
            try:
                yield Path(scratch)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
        except Exception as error:
            # HDF5 and TensorFlow report a full disk in their own ways, and name a scratch file.
            for code in _NO_ROOM:
                if os.strerror(code) in str(error):
                    raise OSError(code, f"Cannot write {target}: {os.strerror(code)}.") from error
            raise


def check_outside(path: StrPath, inputs: Iterable[StrPath]) -> None:
    """Raise if `path` is in a folder among the `inputs`, where it would pass for a part."""
    for source in inputs:
        folder = user_path(source).resolve()
        if folder.is_dir() and user_path(path).resolve().is_relative_to(folder):
            raise FileExistsError(f"{path} is in the input {source}. Choose another output.")


def check_output(path: StrPath, overwrite: bool, inputs: Sequence[StrPath] = ()) -> None:
    """Raise unless a file may be written at `path`. It may never be one of the `inputs`."""
    check_outside(path, inputs)
    target = user_path(path)
    if not target.exists():
        return
    if not target.is_file():
        raise FileExistsError(f"{path} is not a regular file.")
    for source in inputs:
        if _is_input(target.stat(), source):
            raise FileExistsError(
                f"{path} already exists, and is the input {source}. Choose another output."
            )
    if not overwrite:
        raise FileExistsError(f"{path} already exists. Replace it with `overwrite=True`.")


@contextlib.contextmanager
def atomic_file(path: StrPath, overwrite: bool) -> Iterator[Path]:
    """Yield a path whose file becomes `path` when the block succeeds."""
    check_output(path, overwrite)
    target = user_path(path).resolve()
    with scratch_folder(target) as scratch:
        new = scratch / target.name
        yield new
        flush(new)
        target.parent.mkdir(parents=True, exist_ok=True)
        if overwrite:
            inherit_permissions(new, target)
            new.replace(target)
            return
        try:
            _move_to_free_name(new, target)
        except FileExistsError:
            raise FileExistsError(
                f"{path} already exists: it appeared during this run, and was left as it is."
            ) from None


def _move_to_free_name(new: Path, target: Path) -> None:
    """Of several processes that try this at once, all but one get a `FileExistsError`."""
    try:
        os.link(new, target)
    except FileExistsError:
        raise
    except OSError:  # a file system without hard links
        target.touch(exist_ok=False)
        new.replace(target)


def flush(path: Path) -> None:
    """Get a file onto the disk. Some file systems say only now that they are full."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def inherit_permissions(new: Path, old: Path) -> None:
    """Give `new` the mode of the file that it replaces, and if allowed its group and owner."""
    if not old.is_file():
        return
    status = old.stat()
    if hasattr(os, "chown"):
        with contextlib.suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    new.chmod(stat.S_IMODE(status.st_mode))


@contextlib.contextmanager
def held_back(stream: IO[str]) -> Iterator[IO[bytes]]:
    """Yield a file for UTF-8 text that goes to `stream` only if the block succeeds."""
    with tempfile.TemporaryFile() as file:
        yield file
        file.seek(0)
        if stream.isatty():
            for line in io.TextIOWrapper(file, "utf-8", newline="\r\n"):
                stream.write(printable(line.removesuffix("\r\n"), keep="\t\n") + "\n")
        elif hasattr(stream, "buffer"):
            shutil.copyfileobj(file, stream.buffer)
        else:
            shutil.copyfileobj(io.TextIOWrapper(file, "utf-8", newline=""), stream)
        stream.flush()


def check_stream(stream: IO[str], source: StrPath) -> None:
    """Raise if `stream` writes to the file `source`, as under `>> FILE`."""
    try:
        written = os.fstat(stream.fileno())
    except OSError:
        return
    if _is_input(written, source):
        raise FileExistsError(f"Standard output is the input {source}. Choose another output.")


def _is_input(written: os.stat_result, source: StrPath) -> bool:
    try:
        read = (
            os.fstat(sys.stdin.fileno()) if source == STANDARD_STREAM else user_path(source).stat()
        )
    except (OSError, AttributeError):  # it is not there
        return False
    if stat.S_ISDIR(read.st_mode):
        parts = (part for part in user_path(source).rglob("*") if part.is_file())
        return any(_is_input(written, part) for part in parts)
    return stat.S_ISREG(read.st_mode) and os.path.samestat(written, read)
