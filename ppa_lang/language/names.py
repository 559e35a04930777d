"""How names are written, matched and suggested."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property

from ppa_lang.text import UNPRINTABLE, listed, shown

_BARE = re.compile(r"[^\W\d]\w*|-?[0-9]{1,15}")
_COMPARED_FOR_SUGGESTION = 500
_SUGGESTIONS = 100


def quote(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", escaped) + '"'


def unquote(quoted: str) -> str:
    return re.sub(
        r'\\(["\\]|u(?![dD][89a-fA-F])[0-9a-fA-F]{4})',
        lambda match: chr(int(match[1][1:], 16)) if match[1][1:] else match[1],
        quoted[1:-1],
    )


def spelled(name: str) -> str:
    """The name as a spec writes it."""
    return name if _BARE.fullmatch(name) and name not in ("missing", "else") else quote(name)


def fold(name: str) -> str:
    """What is left of a name when letter case, outer spaces and the Unicode form do not count."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def nearest(name: str, known: Sequence[str], cutoff: float = 0.6) -> str | None:
    import difflib

    if len(known) > _COMPARED_FOR_SUGGESTION:
        # Comparing with every name would make a long file of misspellings take quadratic time.
        known = [other for other in known if other[-2:] == name[-2:]][:_COMPARED_FOR_SUGGESTION]
    folded = {fold(other): other for other in reversed(known)}
    close = difflib.get_close_matches(fold(name)[:200], folded, n=1, cutoff=cutoff)
    return folded[close[0]] if close else None


def suggestion(name: str, known: Sequence[str], otherwise: str = "") -> str:
    """A sentence that offers the nearest known name, else lists them."""
    if (close := nearest(name, known)) is not None:
        return f"Did you mean {shown(close)}?"
    if not known:
        return otherwise
    return f"Use {listed([shown(other) for other in known[:8]] + list(known[8:]), 'or')}."


class Names:
    """Finds a dump's spelling among known names: exactly, else ignoring letter case and outer spaces."""

    def __init__(self, known: Iterable[str]) -> None:
        self.known = list(known)
        self._exact = {name: index for index, name in enumerate(self.known)}
        self._complaints = 0

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        folded: dict[str, list[int]] = {}
        for index, name in enumerate(self.known):
            folded.setdefault(fold(name), []).append(index)
        return folded

    def find(self, name: str) -> int | None:
        for spelling in (name, name.strip()):
            if spelling in self._exact:
                return self._exact[spelling]
        matches = self._folded.get(fold(name), [])
        return matches[0] if len(matches) == 1 else None

    def complaint(self, name: str, what: str) -> str:
        """Why `find` failed, for a name that should have been `what`."""
        if matches := self._folded.get(fold(name)):
            either = listed([shown(self.known[index]) for index in matches], "or")
            return f"{shown(name)} could be {either}. Match the letter case."
        self._complaints += 1
        advice = suggestion(name, self.known) if self._complaints <= _SUGGESTIONS else ""
        return f"{shown(name)} is not {what}. {advice}".strip()
