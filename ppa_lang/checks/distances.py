"""Distances in [0, 1] between estimates. Arrays are over [check, entry, column]."""

from __future__ import annotations

import numpy as np

from ppa_arrays.grouping import Floats, Ints, ratio
from ppa_lang.checks.rounding import Rounding
from ppa_lang.estimates.panels import Panel
from ppa_solvers.hull import best_addition

_SMALLEST_DIVISOR = 1e-6
_RAREST = 1e-12


class Metric:
    """With a rounding `step`, a distance is what rounding cannot explain."""

    def __init__(self, panel: Panel, step: float = 0, log_odds: bool = False) -> None:
        self.step, self.log_odds = step, log_odds and panel.layout.kind == "probability"
        self.panel, self.kind = panel, panel.layout.kind
        self.rounding = Rounding.of(panel, step) if step else None
        self.on_scale = np.array(panel.layout.on_scale)

    def distance(
        self,
        one: Floats,
        other: Floats,
        magnitude: Floats | None = None,
        slack: Floats | float = 0,
        whole: bool = False,
    ) -> Floats:
        """A numeric difference is divided by the scale, else by `magnitude`, else by the larger of the two.

        `slack` is what each entry may differ by, beside its own rounding. It is taken off entry by entry, unless
        `whole` says that `other` is only one of several candidates.
        """
        difference = one - other
        if self.log_odds:
            excused = np.minimum(np.abs(difference), slack + self.step) * np.sign(difference) / 2
            odds = [np.clip(each, _RAREST, 1 - _RAREST) for each in (one - excused, other + excused)]
            return np.asarray(np.abs(np.log(odds[0] / (1 - odds[0])) - np.log(odds[1] / (1 - odds[1])))[:, 0])
        if self.rounding is None:
            distance = self._size(difference)
        else:
            slack = slack + self.rounding.slack(np.abs(one), np.abs(other))
            if not self.on_scale.all():
                distance = np.maximum(self._size(difference) - slack.sum(axis=1) / 2, 0)
            else:
                if self.kind == "ordinal":
                    below = np.cumsum(slack, axis=1)
                    slack = np.minimum(below, below[:, -1:] - below)[:, :-1]
                gaps = self._gaps(difference) - slack
                distance = np.maximum(self._total(gaps if whole else np.maximum(gaps, 0)), 0)
        return self._scaled(
            distance,
            np.fmax(np.abs(one), np.abs(other))[:, 0] if magnitude is None and self.kind == "numeric" else magnitude,
        )

    def between(self, one: Floats, other: Floats, columns: Ints) -> Floats:
        """For single numbers over [check, column], in some of the columns."""
        return self._scaled(np.abs(one - other), np.fmax(np.abs(one), np.abs(other)), columns)

    def _scaled(self, distance: Floats, magnitude: Floats | None, columns: Ints | slice = slice(None)) -> Floats:
        if self.kind == "numeric" and magnitude is not None:
            scale = self.panel.scale[columns]
            divisor = np.fmax(
                np.where(np.isnan(scale), magnitude, scale), _SMALLEST_DIVISOR * self.panel.largest[columns]
            )
            distance = np.where(divisor == 0, np.sign(distance), ratio(distance, divisor))
        return np.minimum(distance, 1)

    def _gaps(self, difference: Floats) -> Floats:
        # Wasserstein-1 on the positions 0, 1, ..., K - 1 is the area between the cumulative distributions.
        return np.abs(np.cumsum(difference[:, :-1], axis=1) if self.kind == "ordinal" else difference)

    def _total(self, gaps: Floats) -> Floats:
        total: Floats = (
            gaps.mean(axis=1)
            if self.kind == "ordinal"
            else gaps.sum(axis=1) / 2
            if self.kind == "nominal"
            else gaps[:, 0]
        )
        return total

    def _size(self, difference: Floats) -> Floats:
        if self.on_scale.all():
            return self._total(self._gaps(difference))
        # An answer off the scale is as far from any other as the scale's ends are from each other. What has to leave
        # or join the scale does so wherever that saves most.
        along, off = np.nan_to_num(difference[:, self.on_scale]), difference[:, ~self.on_scale]
        along *= np.where(along.sum(axis=1, keepdims=True) < 0, -1, 1)
        flat = along.transpose(0, 2, 1).reshape(-1, along.shape[1])
        rest = flat - best_addition(flat, flat.sum(axis=1), cumulative=True)
        moved = self._total(self._gaps(rest[:, :, None])).reshape(len(along), -1)
        size: Floats = moved + (np.abs(off).sum(axis=1) + along.sum(axis=1)) / 2
        return size
