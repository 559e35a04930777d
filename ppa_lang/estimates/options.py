"""How to read a dump."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    by: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    percent: bool = False
    skip_invalid: bool = False
