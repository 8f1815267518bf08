"""A report as its two files, report.json and report.html, and as a notebook shows it."""

import dataclasses
import hashlib
import html
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keras_costsens._utils.files import StrPath
from keras_costsens._utils.folders import REPORT_FILES, REPORT_FOLDER, atomic_folder
from keras_costsens._utils.json_text import to_json


class ReportFiles:
    """What a new report and a saved one share."""

    def to_dict(self) -> dict[str, Any]:
        """The content of report.json. An undefined number is None."""
        raise NotImplementedError

    def to_html(self) -> str:
        """The page, as one file that loads nothing else."""
        raise NotImplementedError

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write a folder with report.html and report.json.

        Args:
            path: The folder to create.
            overwrite: Replace a report at `path`. Other files there are kept.
        """
        with atomic_folder(path, REPORT_FOLDER, overwrite) as folder:
            self.write_into(folder)

    def write_into(self, folder: Path) -> None:
        (folder / "report.json").write_text(to_json(self.to_dict()), encoding="utf-8")
        (folder / "report.html").write_text(self.to_html(), encoding="utf-8")

    def __repr__(self) -> str:
        content = self.to_dict()
        warnings = [f"Warning: {text}" for text in content.get("warnings", ())]
        return "\n".join([*warnings, content.get("summary", ""), *content.get("caveats", ())])

    def _repr_html_(self) -> str:
        """In a frame, so that its styles stay out of the notebook's."""
        return (
            f'<iframe srcdoc="{html.escape(self.to_html())}" sandbox title="Report" '
            'style="width:100%;height:48rem;border:0"></iframe>'
        )


@dataclasses.dataclass(frozen=True, repr=False)
class SavedReport(ReportFiles):
    """The report in a model folder. It is parsed only when asked for, as deciding needs none.

    Attributes:
        digests: By file, those that the model has recorded; None before format version 7.
    """

    folder: Path
    files: Mapping[str, bytes]
    digests: Mapping[str, str] | None

    @classmethod
    def of(cls, folder: Path, digests: Mapping[str, str] | None) -> "SavedReport | None":
        if not all((folder / name).is_file() for name in REPORT_FILES):
            return None
        return cls(folder, {name: (folder / name).read_bytes() for name in REPORT_FILES}, digests)

    def to_dict(self) -> dict[str, Any]:
        text = self._text("report.json")
        try:
            return json.loads(text)
        except ValueError as error:
            raise ValueError(f"{self.folder / 'report.json'} is damaged: {error}.") from None

    def to_html(self) -> str:
        return self._text("report.html")

    def _text(self, name: str) -> str:
        content = self.files[name]
        if self.digests is not None and hashlib.sha256(content).hexdigest() != self.digests.get(
            name
        ):
            raise ValueError(
                f"{self.folder / name} is damaged, or is the report of another model. Restore it "
                "or delete it: the model decides without it."
            )
        return content.decode(errors="replace")

    @property
    def summary(self) -> str:
        return self.to_dict().get("summary", "")

    @property
    def warnings(self) -> list[str]:
        return self.to_dict().get("warnings", [])

    @property
    def notes(self) -> list[str]:
        return self.to_dict().get("notes", [])
