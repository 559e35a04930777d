"""The commands that a reader can run next, with the options that gave the result."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import count
from typing import Any, NamedTuple

from ppa_lang.files.read_options import ReadOptions
from ppa_lang.files.sources import Data, is_path
from ppa_lang.text import WIDTH, printable, width_of

_UNLESS_SET = {"tolerance": None, "rounded": 0, "log_odds": False, "effort": 1}


class Step(NamedTuple):
    purpose: str
    words: list[str]

    @property
    def command(self) -> str:
        return " ".join(self.words)


@dataclass(frozen=True)
class Commands:
    """What was not a file stands as a word in capitals."""

    spec: str
    dumps: Sequence[Data]
    reading: ReadOptions
    judging: Mapping[str, Any]

    def judged(self, name: str, *more: str) -> list[str]:
        """The words, quoted for a shell, of a command that judges the figures."""
        options = {key: value for key, value in self.judging.items() if value != _UNLESS_SET[key]}
        return self._words(name, [*_flags(options), *more])

    def diagnose(self) -> Step:
        return Step("To find the figures that are likeliest to be at fault", self.judged("diagnose"))

    def repair(self) -> Step:
        inputs = {os.path.basename(each) for each in (*self.dumps, self.reading.shares) if is_path(each)}
        names = (f"repaired{number if number > 1 else ''}.csv" for number in count(1))
        output = next(name for name in names if name not in inputs)
        return Step("To write the nearest figures that do add up", self._words("repair", ["-o", output]))

    def _words(self, name: str, more: list[str]) -> list[str]:
        spec = "SPEC" if self.spec.startswith("<") else _path(self.spec)
        words = ["ppa", name, spec, *map(_path, self.dumps), *self._reading_flags(), *more]
        return [printable(shlex.quote(word)) for word in words]

    def _reading_flags(self) -> list[str]:
        options = {each.name: (getattr(self.reading, each.name), each.default) for each in fields(self.reading)}
        shares = options.pop("shares")[0]
        given = {} if shares is None else {"shares": _path(shares)}
        return _flags(given | {name: value for name, (value, default) in options.items() if value != default})


def next_steps(*steps: Step) -> str:
    """A long command goes on after a backslash, so that it can be pasted."""
    lines = ["", "Next"]
    for purpose, words in steps:
        lines += [f"  {purpose}:", f"    {words[0]}"]
        for word in words[1:]:
            if width_of(f"{lines[-1]} {word} \\") <= WIDTH:
                lines[-1] += f" {word}"
            else:
                lines[-1] += " \\"
                lines.append(f"      {word}")
    return "\n".join(lines) + "\n"


def _path(source: Data) -> str:
    path = os.fspath(source) if is_path(source) else "-"
    return "FILE" if path == "-" else f"./{path}" if path.startswith("-") else path


def _flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        words.append(f"--{name.replace('_', '-')}")
        if value is not True:
            words.append(",".join(value) if isinstance(value, tuple) else _spelled(value))
    return words


def _spelled(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.12g}"
