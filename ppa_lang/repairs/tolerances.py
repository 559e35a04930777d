"""The tolerances that several stages of a repair share."""

PROMISED_TOLERANCE = 1e-6
"""A repaired dump passes every check at this tolerance, unless it is rounded."""
AS_GOOD_AS_EXACT = 1e-7
"""Figures that a population has to within this are kept. In log-odds, so that it is relative for a rare figure."""
UNCHANGED = 4e-9
"""Estimates that are consistent to 1e-9 would move by no more than this, and come back as they are."""
FLOAT_NOISE = 1e-13
"""A relative move that only floating-point rounding made."""
