"""Writing files and folders so that they appear whole or not at all."""

import contextlib
import json
import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

StrPath = str | os.PathLike[str]

# Only a folder that holds one of these is ever replaced: `overwrite` must not wipe a user's work.
_MODEL_FILES = ("saved_model.pb", "model.keras")


def user_path(path: StrPath) -> Path:
    """With `~` expanded. `Path.expanduser` raises for a name such as `~$book.xlsx`."""
    return Path(os.path.expanduser(path))


def check_destination(path: StrPath, overwrite: bool) -> Path:
    """Return the absolute path of a model folder, if it may be written."""
    target = user_path(path).resolve()
    existing = next(part for part in (target, *target.parents) if part.exists())
    if not existing.is_dir():
        error = FileExistsError if existing == target else NotADirectoryError
        raise error(f"Cannot write the folder {path}: {existing} is a file.")
    if existing == target and any(target.iterdir()):
        if not overwrite:
            raise FileExistsError(
                f"{path} already exists. Choose another folder, or replace it with "
                "overwrite=True (--overwrite)."
            )
        if not any((target / name).exists() for name in _MODEL_FILES):
            raise FileExistsError(f"{path} is not a model folder, so it will not be replaced.")
    if not os.access(target.parent if existing == target else existing, os.W_OK):
        raise PermissionError(f"Cannot write the folder {path}: permission denied.")
    return target


@contextlib.contextmanager
def _beside(target: Path) -> Iterator[Path]:
    """A scratch folder on the file system of `target`, so that a rename is atomic."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent)
    try:
        yield Path(scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextlib.contextmanager
def atomic_folder(path: StrPath, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty folder that becomes `path` when the block succeeds."""
    target = check_destination(path, overwrite)
    with _beside(target) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        check_destination(target, overwrite)  # it may have appeared in the meantime
        try:
            if target.exists():
                target.rename(old)
            new.rename(target)
        except BaseException:
            if old.exists() and not target.exists():
                old.rename(target)
            raise


@contextlib.contextmanager
def atomic_file(path: StrPath) -> Iterator[Path]:
    """Yield a path whose file becomes `path` when the block succeeds."""
    target = user_path(path).resolve()
    with _beside(target) as scratch:
        yield scratch / target.name
        (scratch / target.name).replace(target)


def to_json(value: Any) -> str:
    """Strict JSON: NumPy values become plain ones, and undefined numbers null."""

    def plain(item: Any) -> Any:
        if hasattr(item, "tolist"):
            item = item.tolist()
        if isinstance(item, dict):
            return {key: plain(entry) for key, entry in item.items()}
        if isinstance(item, list | tuple):
            return [plain(entry) for entry in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    return json.dumps(plain(value), indent=2, allow_nan=False) + "\n"
