"""Progress bars, always on standard error."""

import contextlib
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(
    description: str, total: float | None, show: bool = True
) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1, status="")`. A log file gets one line, when the work ends."""
    if not show:
        yield lambda amount=1, status="": None
        return
    from rich.console import Console  # a quiet command need not wait for it
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        console=Console(stderr=True),
        redirect_stdout=False,
        refresh_per_second=4,
    )
    task = bar.add_task(description, total=total, status="")

    def advance(amount: float = 1, status: str = "") -> None:
        bar.update(task, advance=amount, status=status)

    with bar:
        yield advance
        bar.update(task, total=1, completed=1)  # work may end early, as training does
