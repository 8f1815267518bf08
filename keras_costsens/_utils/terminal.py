"""Text from users' files, made safe to show."""

import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

# Control characters, and those that turn the direction of what follows.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_RULE_BELOW_HEADER = "    \n" * 2 + " -- \n" + "    \n" * 5  # in ASCII, which any console shows


def printable(text: str, keep: str = "") -> str:
    """With each such character spelled out, as in \\x1b, unless it is among `keep`."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else repr(found[0])[1:-1], text)


def table_text(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """In aligned columns: first those of text, and then those of numbers."""
    from rich import box, console, table  # slow to import, and most reports print no table

    grid = table.Table(
        box=box.Box(_RULE_BELOW_HEADER, ascii=True),
        pad_edge=False,
        show_edge=False,
        collapse_padding=True,
    )
    for index, title in enumerate(header):
        grid.add_column(printable(title), justify="left" if index < text_columns else "right")
    for row in rows:
        grid.add_row(*map(printable, row))
    text = io.StringIO()
    # Wider than any terminal: rich would otherwise cut digits off to make the table fit.
    plain: dict[str, Any] = dict.fromkeys(("markup", "emoji", "force_jupyter"), False)
    console.Console(file=text, width=100_000, color_system=None, **plain).print(grid)
    return text.getvalue().rstrip("\n")
