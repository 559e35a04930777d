"""Figures that come with room: an interval in place of a number, a margin of error, or the noise of repeats."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, add_by, ratio
from ppa_lang.estimates.averaging import Repeats, mean_by

STANDARD_ERRORS = 2
"""So many make a margin of error."""


@dataclass(frozen=True)
class Margins:
    """Arrays are shaped like the figures."""

    centre: Floats
    """As typed, before any sum was made 1."""
    half_width: Floats
    """Of an interval; 0 for a single number."""
    error: Floats
    """A margin of error; NaN where none was given."""
    noise: Floats
    """Two standard errors of the repeats, if they count."""

    @property
    def room(self) -> Floats:
        """How far a figure may lie from its centre."""
        return np.asarray(self.half_width + np.hypot(np.nan_to_num(self.error), self.noise))

    @property
    def ends(self) -> tuple[Floats, Floats]:
        """NaN where there is no room."""
        room = np.where(self.room > 0, self.room, np.nan)
        return self.centre - room, self.centre + room

    def interval(self, value: Floats) -> tuple[Floats, Floats]:
        """The ends of each interval, stretched to hold its value. For a single number, that value."""
        half_width = np.where(self.half_width > 0, self.half_width, np.nan)
        return np.fmin(self.centre - half_width, value), np.fmax(self.centre + half_width, value)

    def of_root(self) -> Margins:
        """Of the figure's square root."""

        def around(room: Floats) -> tuple[Floats, Floats]:
            low, high = np.sqrt(np.maximum(self.centre - room, 0)), np.sqrt(self.centre + room)
            return (low + high) / 2, (high - low) / 2

        centre, half_width = around(self.half_width)
        return Margins(centre, np.nan_to_num(half_width), around(self.error)[1], np.nan_to_num(around(self.noise)[1]))

    def map(self, change: Callable[[Floats], Floats]) -> Margins:
        """With each array rearranged."""
        return Margins(*map(change, vars(self).values()))

    def reach(self, value: Floats) -> Floats:
        """How far a figure may lie from its value, on the wider side. NaN where there is no value."""
        low, high = self.ends
        return np.where(np.isnan(value), np.nan, np.nan_to_num(np.maximum(value - low, high - value)))


def pooled_margins(rows: Margins, slot: Ints, centre: Floats, repeats: Repeats | None) -> Margins:
    """From rows to figures. Repeats of a figure may share their error, so its margin is the mean of theirs."""
    answered = ~np.isnan(rows.centre)
    half_width, error = (mean_by(slot[answered], each[answered], len(centre)) for each in (rows.half_width, rows.error))
    noise = np.zeros(len(centre))
    if repeats is not None:
        noise = STANDARD_ERRORS * np.sqrt(ratio(repeats.squares, repeats.count * np.maximum(repeats.count - 1, 0), 0))
    return Margins(centre, np.nan_to_num(half_width), error, noise)


def nearer_to_one(value: Floats, room: Floats, group: Ints, total: Floats, is_whole: Mask) -> Floats:
    """Each group's total should be 1, or if it is not whole, no more. Entries give way in proportion to their room."""
    miss = np.where(is_whole, 1 - total, np.minimum(1 - total, 0))
    room = np.nan_to_num(np.minimum(room, np.where(miss[group] > 0, 1 - value, value)))
    return np.asarray(value + room * np.clip(ratio(miss, add_by(group, room, len(miss)), 0), -1, 1)[group])


def rearranged(margins: Margins | None, change: Callable[[Floats], Floats]) -> Margins | None:
    return None if margins is None else margins.map(change)
