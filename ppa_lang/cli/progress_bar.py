"""A progress bar, on a terminal only, for work that has gone on for a second."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ppa_arrays.progress import Progress, watched

DELAY = 1.0


@contextmanager
def progress_bar() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    progress, finished = Progress(), threading.Event()
    painter = threading.Thread(target=_paint, args=(progress, finished), daemon=True)
    token = watched.set(progress)
    painter.start()
    try:
        yield
    finally:
        finished.set()
        painter.join()
        watched.reset(token)


def _paint(progress: Progress, finished: threading.Event) -> None:
    if finished.wait(DELAY):
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(progress.stage, total=None)
        while not finished.wait(0.1):
            bar.tasks[0].total = progress.total
            bar.update(task, description=progress.stage, completed=progress.done)
