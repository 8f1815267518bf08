"""The model folder of a table: model.json, model.keras and saved_model/. Nothing is pickled."""

import dataclasses
import functools
import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_costsens._utils.atomic_files import StrPath, user_path
from keras_costsens._utils.json_text import from_plain, to_json
from keras_costsens._utils.version import VERSION
from keras_costsens.core.output_folders import REPORT_FILES
from keras_costsens.limits.allocate import Limit
from keras_costsens.limits.guarantees import Guarantees
from keras_costsens.tabular.io.typed_table import Column
from keras_costsens.tabular.problem.formula_costs import Costs, Entry
from keras_costsens.tabular.problem.problem import Problem
from keras_costsens.tabular.problem.table_limits import stated_limit
from keras_costsens.tabular.runtime.drift import Profile
from keras_costsens.tabular.runtime.estimates import Estimate
from keras_costsens.tabular.runtime.fitted_model import FittedModel, Settings, Training
from keras_costsens.tabular.runtime.members.network import Network
from keras_costsens.tabular.storage.keras_file import read_blend
from keras_costsens.tabular.storage.migrations import FORMAT_VERSION, migrated

_DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError),
    *(OSError, EOFError, zipfile.BadZipFile, zlib.error),
)


@dataclasses.dataclass(frozen=True)
class _StoredCosts:
    """The key `costs` of model.json. Each of the `formulas` is a decision, a class and a text."""

    decisions: Sequence[Any]
    formulas: Sequence[Sequence[str]] = ()
    matrix: list[list[float]] | None = None
    columns: Sequence[str] = ()
    learnt: Sequence[Column] = ()
    numbers: dict[str, float] = dataclasses.field(default_factory=dict)
    outcomes: Sequence[str] = ()
    limits: Sequence[Limit] = ()
    prices: Sequence[float] = ()
    rates: Sequence[float] = ()
    guarantees: Guarantees | None = None


def write_description(model: FittedModel, inputs: Mapping[str, str] | None, folder: Path) -> None:
    """Write model.json, last. `inputs` are the columns' names in the SavedModel, if any."""
    files = [folder / "model.keras", *sorted(folder.glob("saved_model/**/*"))]
    description = {
        "format_version": FORMAT_VERSION,
        "written_by": f"keras-costsens {VERSION}",
        "files": _digests(files, folder),
        "report_files": _digests([folder / name for name in REPORT_FILES], folder),
        "problem": model.problem.to_dict(),
        "settings": model.settings,
        "training": model.training,
        "classes": model.classes,
        "costs": model.costs and _describe_costs(model.costs),
        "columns": {column.name: column.kind for column in model.blend.encoding.columns},
        "saved_model_inputs": inputs,
        "profile": model.profile,
        "estimates": [each.to_dict() for each in model.estimates],
    }
    (folder / "model.json").write_text(to_json(description), encoding="utf-8")


def read_folder(path: StrPath) -> FittedModel:
    return read_with_report(path)[0]


def read_with_report(path: StrPath) -> tuple[FittedModel, Callable[[], Any]]:
    """The model, and a function that checks and parses its report, as deciding needs none."""
    folder = user_path(path)
    if not (folder / "model.json").is_file():
        if (folder / "model.keras").is_file():
            raise ValueError(
                f"{path} has no model.json, so it is not the model of a table file. A model of "
                "a built-in data set decides through its saved_model."
            )
        raise FileNotFoundError(f"{path} is not a model folder: it has no model.json.")
    try:
        description = json.loads((folder / "model.json").read_text(encoding="utf-8-sig"))
        version = from_plain(int, description["format_version"], "format_version")
        if version <= FORMAT_VERSION:
            digests = from_plain(
                dict[str, str] | None, description.get("report_files"), "report_files"
            )
            paths = [folder / name for name in REPORT_FILES]
            files = {file: file.read_bytes() for file in paths if file.is_file()}
            model = _read(migrated(description, folder), folder)
            return model, functools.partial(_read_report, files, digests)
    except _DAMAGE as error:
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise ValueError(f"The model folder {path} is damaged ({cause}).") from error
    raise ValueError(
        f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade keras-costsens."
    )


def _read(description: dict[str, Any], folder: Path) -> FittedModel:
    def part(kind: Any, key: str) -> Any:
        return from_plain(kind, description.get(key), key)

    for name, digest in part(dict[str, str], "files").items():
        # The SavedModel is often moved to a server, and nothing here needs it.
        if (folder / name).is_file() and _digest(folder / name) != digest:
            raise ValueError(f"{name} has changed, or belongs to another model than model.json")
    blend = read_blend(folder / "model.keras")
    classes = part(list[str] | list[float], "classes")
    costs = part(_StoredCosts | None, "costs")
    features = len(blend.encoding.features)
    model = FittedModel(
        blend,
        np.array(classes, object if isinstance(classes[0], str) else None),
        costs and _read_costs(costs, list(map(str, classes))),
        Problem.from_dict(part(dict[str, Any], "problem")),
        part(Settings, "settings"),
        part(Training, "training"),
        profile=part(Profile | None, "profile"),
        estimates=[Estimate.from_dict(each, features) for each in description["estimates"]],
    )
    if not _belongs(model, description["columns"]):
        raise ValueError("model.keras belongs to another model than model.json")
    _check_parts(model)
    return model


def _read_report(files: Mapping[Path, bytes], digests: Mapping[str, str] | None) -> Any:
    """None unless both files are there. Before format version 7 they had no `digests`."""
    from keras_costsens.reports.report_record import Report  # which loads SciPy

    if len(files) < len(REPORT_FILES):
        return None
    for file, content in files.items():
        if digests is not None and hashlib.sha256(content).hexdigest() != digests.get(file.name):
            raise ValueError(
                f"{file} is damaged, or is the report of another model. Restore it or delete it: "
                "the model decides without it."
            )
    try:
        return Report.from_files(*(content.decode(errors="replace") for content in files.values()))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{next(iter(files))} is damaged: {error}.") from None


def _digests(files: Sequence[Path], folder: Path) -> dict[str, str]:
    return {file.relative_to(folder).as_posix(): _digest(file) for file in files if file.is_file()}


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _belongs(model: FittedModel, columns: Mapping[str, str]) -> bool:
    """By what both files state. Folders before format version 5 have no digests."""
    blend = model.blend
    shares = [member.share for member in model.training.members]
    is_one_network = len(blend.members) == 1 and isinstance(blend.members[0], Network)
    return (
        blend.num_classes == len(model.classes)
        and columns == {column.name: column.kind for column in blend.encoding.columns}
        and (is_one_network or shares == list(blend.shares))
    )


def _check_parts(model: FittedModel) -> None:
    """That the parts of model.json fit each other."""
    training = model.training
    by_class: list[Any] = [training.class_shares, training.label_values]
    if any(each is not None and len(each) != len(model.classes) for each in by_class):
        raise ValueError("the classes do not fit their shares or values")
    if not all(training.label_values):
        raise ValueError("a class has no value")
    learnt = {each.unknown for each in model.estimates}
    if model.costs and not model.costs.unknowns.keys() <= learnt:
        raise ValueError("an amount in the formulas has no estimate")
    rates = model.profile and model.profile.decisions
    if rates and len(rates.levels) != len(model.decisions):
        raise ValueError("the decisions do not fit their rates")


def _describe_costs(costs: Costs) -> _StoredCosts:
    if costs.values is not None:
        return _StoredCosts(costs.decisions, matrix=costs.values.tolist())
    return _StoredCosts(
        decisions=costs.decisions,
        formulas=costs.entries,
        columns=[column.name for column in costs.columns],
        learnt=costs.learnt,
        numbers=costs.numbers,
        outcomes=costs.outcomes,
        limits=costs.limits,
        prices=costs.prices,
        rates=costs.rates,
        guarantees=costs.guarantees,
    )


def _read_costs(stored: _StoredCosts, classes: list[str]) -> Costs:
    if stored.matrix is not None:
        if np.shape(stored.matrix) != (len(stored.decisions), len(classes)):
            raise ValueError("the classes and the decisions do not fit their costs")
        return Costs(stored.decisions, classes, {}, np.array(stored.matrix, np.float64))
    columns = [*stored.columns, *stored.outcomes]
    costs = Costs.parse(map(Entry._make, stored.formulas), classes, columns, stored.numbers)
    decisions = from_plain(list[str], stored.decisions, "decisions")
    if not set(costs.decisions) <= set(decisions):
        raise ValueError("the decisions do not fit their costs")
    if not len(stored.limits) == len(stored.prices) == len(stored.rates):
        raise ValueError("a limit has no price")
    costs = dataclasses.replace(
        costs, decisions=decisions, learnt=stored.learnt, outcomes=stored.outcomes
    )
    costs = costs.with_limits(list(map(stated_limit, stored.limits)), columns, stored.numbers)
    if stored.guarantees and stored.guarantees.matrix.shape != (len(decisions), len(classes)):
        raise ValueError("the prices do not fit the costs")
    return dataclasses.replace(
        costs, prices=stored.prices, rates=stored.rates, guarantees=stored.guarantees
    )
