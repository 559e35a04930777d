"""The commands that a report's reader can run next, with the options that made the report."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ppa_lang.files.sources import Source, is_path
from ppa_lang.language.spec import Spec
from ppa_lang.model.stating import Leeway


@dataclass(frozen=True)
class Commands:
    spec: Spec
    dumps: Sequence[Source]
    reading: Mapping[str, Any]
    tolerance: float | None
    leeway: Leeway

    def judging(self, name: str, *more: str) -> str:
        options = {"tolerance": self.tolerance, "rounded": self.leeway.step, "log_odds": self.leeway.log_odds}
        return self.plain(name, *_flags(options), *more)

    def plain(self, name: str, *more: str) -> str:
        """What was not a file stands as a word in capitals."""
        spec = "SPEC" if self.spec.source.name.startswith("<") else _path(self.spec.source.name)
        return shlex.join(["ppa", name, spec, *map(_path, self.dumps), *_flags(self.reading), *more])


def _path(source: Source) -> str:
    path = os.fspath(source) if is_path(source) else "-"
    return "FILE" if path == "-" else f"./{path}" if path.startswith("-") else path


def _flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if name == "shares" and value is not None:
            words += [flag, _path(value)]
        elif value is True:
            words.append(flag)
        elif value:
            words += [flag, ",".join(value) if isinstance(value, list | tuple) else str(value)]
    return words
