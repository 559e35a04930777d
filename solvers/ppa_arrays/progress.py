"""Where a long job stands, for whoever wants to show it."""

from collections.abc import Collection, Iterator
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Progress:
    """The job writes to it, and another thread may read it at any time."""

    stage: str = ""
    done: int = 0
    total: int | None = None


watched: ContextVar[Progress | None] = ContextVar("watched", default=None)


def begin(stage: str) -> None:
    if progress := watched.get():
        progress.stage, progress.done, progress.total = stage, 0, None


def tracked[Item](items: Collection[Item]) -> Iterator[Item]:
    """Only the outermost loop of several items counts."""
    progress = watched.get()
    if progress is None or progress.total is not None or len(items) < 2:
        yield from items
        return
    progress.total = len(items)
    for progress.done, item in enumerate(items):
        yield item
    progress.done, progress.total = 0, None
