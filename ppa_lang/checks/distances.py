"""Distances in [0, 1] between estimates. Arrays are over [check, entry, column]."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ppa_lang.estimates.panels import Panel
from ppa_lang.language.spec import TargetKind
from ppa_solvers.arrays import Floats, ratio

_SMALLEST_DIVISOR = 1e-6


@dataclass(frozen=True)
class Ruler:
    kind: TargetKind
    scale: Floats
    """For each column of a numeric panel, the target's `scale` or NaN."""
    floor: Floats

    @staticmethod
    def of(panel: Panel) -> Ruler:
        if panel.layout.kind != "numeric":
            return Ruler(panel.layout.kind, np.zeros(0), np.zeros(0))
        return Ruler("numeric", panel.scale, _SMALLEST_DIVISOR * panel.largest)

    def distance(self, one: Floats, other: Floats, magnitude: Floats | None = None) -> Floats:
        """A numeric difference is divided by the scale, else by `magnitude`, else by the larger of the two."""
        difference = one - other
        distance: Floats
        if self.kind == "ordinal":
            # Wasserstein-1 on the positions 0, 1, ..., K - 1 is the area between the cumulative distributions.
            distance = np.abs(np.cumsum(difference[:, :-1], axis=1)).mean(axis=1)
        elif self.kind == "nominal":
            distance = np.abs(difference).sum(axis=1) / 2
        else:
            distance = np.abs(difference[:, 0])
        if self.kind == "numeric":
            magnitude = np.fmax(np.abs(one), np.abs(other))[:, 0] if magnitude is None else magnitude
            divisor = np.fmax(np.where(np.isnan(self.scale), magnitude, self.scale), self.floor)
            distance = np.where(divisor == 0, np.sign(distance), ratio(distance, divisor))
        return np.minimum(distance, 1)
