"""A report as its two files, report.json and report.html, and as a notebook shows it."""

import dataclasses
import html
import json
from pathlib import Path
from typing import Any

from keras_costsens._utils.files import StrPath
from keras_costsens._utils.folders import REPORT_FOLDER, atomic_folder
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
    """The report in a model folder. It is parsed only when asked for, as deciding needs none."""

    content: bytes
    page: bytes

    @classmethod
    def of(cls, folder: Path) -> "SavedReport | None":
        files = [folder / "report.json", folder / "report.html"]
        return cls(*map(Path.read_bytes, files)) if all(map(Path.is_file, files)) else None

    def to_dict(self) -> dict[str, Any]:
        return json.loads(self.content)

    def to_html(self) -> str:
        return self.page.decode()

    @property
    def summary(self) -> str:
        return self.to_dict().get("summary", "")

    @property
    def warnings(self) -> list[str]:
        return self.to_dict().get("warnings", [])

    @property
    def notes(self) -> list[str]:
        return self.to_dict().get("notes", [])
