"""What is known so far of a group's cases."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask

if TYPE_CHECKING:
    from ppa_lang.model.moments import Moments
    from ppa_lang.model.proofs import Proof


@dataclass(frozen=True)
class Findings:
    """Arrays over a group's cases."""

    tolerance: Floats
    at_least: Floats
    at_most: Floats
    """What is known of the radius."""
    witnessed: Mask
    refuted: Mask
    proofs: list[Proof] = field(default_factory=list)
    moments: dict[int, Moments] = field(default_factory=dict)
    """For the cases whose sds needed a program of their own."""
    limits: list[str] = field(default_factory=list)
    """The limits that were met."""

    def record(self, cases: Ints, distance: Floats) -> None:
        """Takes the verified distances of some populations. Rounding keeps float noise from deciding a tie."""
        self.at_most[cases] = np.minimum(self.at_most[cases], distance)
        self.witnessed[cases] |= distance.round(12) < self.tolerance[cases]

    def refute(self, cases: Ints, tolerance: Floats | float) -> None:
        """Takes a proof that no population is within this tolerance."""
        self.refuted[cases] |= tolerance >= self.tolerance[cases]
        self.at_least[cases] = np.maximum(self.at_least[cases], tolerance)
