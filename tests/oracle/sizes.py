"""Makes ppa take small studies the way that it takes large ones, so that the oracle can judge those ways too."""

from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import numpy as np

from ppa_lang import LimitError


@contextmanager
def as_large():
    """Every trial is fitted, and its programs are solved in a series."""
    with patch.multiple("ppa_lang.model.programs", _MANY_FRACTIONS=0, _MANY_TERMS=0, _FRACTIONS=2, _STRICT_PART=0):
        yield


@contextmanager
def as_wide():
    """No table is listed for a verdict."""
    with patch("ppa_lang.model.search.models", lambda _, group, *__: [(np.arange(len(group.run)), LimitError())]):
        yield


def as_apart():
    """No joint table is listed for a repair."""
    return patch("ppa_lang.repairs.inputs.events_for", side_effect=LimitError)


SIZES = {"small": nullcontext, "large": as_large, "wide": as_wide, "apart": as_apart}
