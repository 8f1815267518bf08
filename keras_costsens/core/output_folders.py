"""Writing a model folder. Only files that this package writes are ever replaced or removed."""

import contextlib
import dataclasses
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from keras_costsens._utils.atomic_files import (
    SCRATCH_PREFIX,
    StrPath,
    flush,
    inherit_permissions,
    nearest_folder,
    scratch_folder,
    user_path,
)

NAMES_FILE = "assets.extra/names.json"  # in a SavedModel
_GRAPH = "saved_model.pb"
# A reader starts at one of these, so they are the first to go and the last to arrive.
_ENTRY_POINTS = (_GRAPH, "model.json")
_SIGNS_OF_A_MODEL = (_GRAPH, "model.keras", "model.json")
REPORT_FILES = ("report.json", "report.html")
_REPORT_KEYS = ('"format_version"', '"baseline_cost"')


def _holds(path: Path, *texts: str) -> bool:
    if not path.is_file():
        return False
    content = path.read_bytes()
    return all(text.encode() in content for text in texts)


def _saved_model_files(folder: Path) -> list[Path]:
    graph = folder / _GRAPH
    if not graph.is_file():
        return []
    patterns = (
        NAMES_FILE,
        "fingerprint.pb",
        "variables/variables.index",
        "variables/variables.data-*-of-*",
    )
    files = [path for pattern in patterns for path in folder.glob(pattern)]
    content = graph.read_bytes()
    assets = [path for path in folder.glob("assets/*") if os.fsencode(path.name) in content]
    return [graph, *files, *assets]


def _model_folder_files(folder: Path) -> list[Path]:
    has_description = _holds(folder / "model.json", '"written_by"', "keras-costsens")
    has_report = _holds(folder / "report.json", *_REPORT_KEYS)
    is_study = has_report and _holds(folder / "report.json", '"recipe"')
    if not has_description and not is_study:
        return []  # a model.keras here is the user's own
    names = ["model.keras"]
    if has_description:
        names.append("model.json")
    if has_report:
        names.append("report.json")
    if has_description and has_report:
        names.append("report.html")
    return [*(folder / name for name in names), *_saved_model_files(folder / "saved_model")]


def _report_files(folder: Path) -> list[Path]:
    if any((folder / name).exists() for name in _SIGNS_OF_A_MODEL):
        raise FileExistsError(f"{folder} holds a model, whose report stays. Choose another folder.")
    is_ours = _holds(folder / "report.json", *_REPORT_KEYS)
    return [folder / name for name in REPORT_FILES] if is_ours else []


@dataclasses.dataclass(frozen=True)
class FolderKind:
    """One kind of folder.

    Attributes:
        names: Files that it will have, so that a clash shows before the work is done.
        written_earlier: Finds the files of an earlier model of this kind in a folder.
        content: What messages call it.
        signs: A folder without any of these files is not replaced.
    """

    names: tuple[str, ...]
    written_earlier: Callable[[Path], list[Path]]
    content: str = "model"
    signs: tuple[str, ...] = _SIGNS_OF_A_MODEL

    def replaceable(self, folder: Path) -> set[Path]:
        """Those files, relative to `folder`. What lies behind a linked folder is not ours."""
        files = self.written_earlier(folder)
        return {
            path.relative_to(folder)
            for path in files
            if path.is_file() and path.parent.resolve() == path.parent
        }


SAVED_MODEL = FolderKind((_GRAPH,), _saved_model_files)
MODEL_FOLDER = FolderKind(
    ("model.json", "model.keras", f"saved_model/{_GRAPH}"), _model_folder_files
)
FOLDER_WITH_REPORT = FolderKind((*MODEL_FOLDER.names, *REPORT_FILES), _model_folder_files)
REPORT_FOLDER = FolderKind(REPORT_FILES, _report_files, "report", REPORT_FILES)


def model_files(path: StrPath) -> list[Path]:
    """The files that make up the model folder at `path`."""
    return _model_folder_files(user_path(path))


def check_destination(path: StrPath, layout: FolderKind, overwrite: bool) -> Path:
    """Return the absolute path of a model folder, if it may be written."""
    target = user_path(path).resolve()
    if target.exists() and not target.is_dir():
        raise FileExistsError(f"Cannot write the folder {path}: it is a file.")
    nearest_folder(target)
    if not target.exists() or all(name.startswith(SCRATCH_PREFIX) for name in os.listdir(target)):
        return target
    replaceable = layout.replaceable(target)
    if not overwrite:
        raise FileExistsError(
            f"{path} already exists. Choose another folder, or replace its {layout.content} with "
            "`overwrite=True`."
        )
    if not any((target / name).exists() for name in layout.signs):
        raise FileExistsError(
            f"{path} is not a {layout.content} folder, so it will not be replaced."
        )
    _refuse_clashes(target, map(Path, layout.names), replaceable)
    return target


def _refuse_clashes(target: Path, incoming: Iterable[Path], replaceable: set[Path]) -> None:
    for name in incoming:
        folders = [target / folder for folder in name.parents]
        clashes = [path for path in folders if path.is_symlink() or path.is_file()]
        if os.path.lexists(target / name) and name not in replaceable:
            clashes.append(target / name)
        if clashes:
            raise FileExistsError(
                f"{clashes[0]} was not written by keras-costsens, so it will not be replaced. "
                "Move it, or choose another folder."
            )


@contextlib.contextmanager
def atomic_folder(path: StrPath, layout: FolderKind, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder whose files all arrive in `path` if the block succeeds, or none do."""
    target = check_destination(path, layout, overwrite)
    with scratch_folder(target) as scratch:
        new = scratch / "new"
        new.mkdir()
        yield new
        incoming = [file.relative_to(new) for file in new.rglob("*") if file.is_file()]
        for name in incoming:
            flush(new / name)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(OSError):  # another run may have been quicker
                new.rename(target)
                return
        with _locked(target):
            check_destination(path, layout, overwrite)
            outgoing = layout.replaceable(target)
            _refuse_clashes(target, incoming, outgoing)
            _exchange(target, outgoing, scratch, incoming)


def _exchange(target: Path, outgoing: set[Path], scratch: Path, incoming: list[Path]) -> None:
    """Move the old model's files out and the new one's in; on any failure, move them all back."""
    old, new = scratch / "old", scratch / "new"
    moves = []
    for name in sorted(outgoing, key=lambda name: name.name not in _ENTRY_POINTS):
        moves.append((target / name, old / name))
    for name in sorted(incoming, key=lambda name: name.name in _ENTRY_POINTS):
        inherit_permissions(new / name, target / name)
        moves.append((new / name, target / name))
    begun = []
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                destination.rename(source)
        raise
    if not (new / "saved_model").exists() and Path("saved_model", _GRAPH) in outgoing:
        for emptied in ("saved_model/assets", "saved_model/variables", "saved_model"):
            with contextlib.suppress(OSError):
                (target / emptied).rmdir()


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keeps two runs from mixing their files, where the system can lock a folder."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems cannot
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
