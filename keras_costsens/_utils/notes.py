"""What the user should know about one piece of work."""

import dataclasses
import logging
import warnings

LOGGER = logging.getLogger("keras_costsens")


@dataclasses.dataclass
class Notes:
    """Each step of the work adds to one of these, and the report shows them all.

    A message writes an argument as Python does, between backticks: `time`, or `ignore=['id']`.
    The command line turns those into its flags.

    Attributes:
        notes: What was assumed or passed over.
        warnings: What is right as far as we can tell, but worth a second look.
    """

    notes: list[str] = dataclasses.field(default_factory=list)
    warnings: list[str] = dataclasses.field(default_factory=list)
    _announced: set[str] = dataclasses.field(default_factory=set, init=False, repr=False)

    def note(self, *texts: str) -> None:
        self.notes += [text for text in texts if text not in self.notes]

    def warn(self, *texts: str) -> None:
        self.warnings += [text for text in texts if text not in self.warnings]

    def show_as_warnings(self, stacklevel: int) -> None:
        """For a call that returns no report. `stacklevel` is the caller's, for `warnings.warn`."""
        for text in (*self.warnings, *self.notes):
            warnings.warn(text, stacklevel=stacklevel + 1)

    def announce(self) -> None:
        """Log those that are new, so that they can be read while the work goes on."""
        for level, texts in ((logging.INFO, self.notes), (logging.WARNING, self.warnings)):
            for text in texts:
                if text not in self._announced:
                    LOGGER.log(level, "%s", text)
            self._announced.update(texts)
