"""Which estimates a repair leans on."""

import re
from dataclasses import dataclass

import numpy as np

from ppa_arrays.grouping import Floats, Ints, Mask, ratio
from ppa_arrays.partitions import combine_at
from ppa_lang.audience import option
from ppa_lang.errors import OptionError
from ppa_lang.estimates.averaging import Repeats
from ppa_lang.graph.constraint_graph import ConstraintGraph, View
from ppa_lang.language.names import suggestion
from ppa_lang.model.mixtures import RECOMPUTED
from ppa_lang.text import shown

POLICIES = ("equal", "leaves", "level=N", "root", "levels", "samples")
_PRIOR_REPEATS = 2
_USUAL_ERROR, _SUREST = 0.02, 1e3
"""A figure without a margin of error counts as if it had this one. None counts as surer or less sure by more."""


@dataclass(frozen=True)
class Trust:
    policy: str
    """One of `POLICIES`; or `fractions`, which keeps all but the means and sds."""
    level: int = 0

    @staticmethod
    def parse(text: str, graph: ConstraintGraph) -> Trust:
        word = text.strip().lower()
        if match := re.fullmatch(r"root|level\s*=\s*([0-9]{1,9})", word):
            level, deepest = int(match[1] or 0), len(graph.views[()].by_depth) - 1
            if level > deepest:
                cause = f"the spec has no level {level}. Its levels are 0 (the root) to {deepest}."
                raise OptionError(f"{option('trust')}: {cause}")
            return Trust("level", level)
        if word not in POLICIES:
            raise OptionError(f"{option('trust')}: {shown(text)} is not a policy. {suggestion(word, POLICIES)}")
        return Trust(word)

    def tiers(self, graph: ConstraintGraph, view: View, subgroups: Ints, stated: Mask, empty: Mask) -> Ints | None:
        """Over [question, column]: the lowest tier is fitted first, then kept. `empty` is over subgroups."""
        if self.policy == "level":
            kept = np.isin(subgroups, view.by_depth[min(self.level, len(view.by_depth) - 1)])
            return np.broadcast_to(np.where(kept, 0, 1)[:, None], stated.shape)
        if self.policy != "leaves":
            return None
        estimated = np.zeros(empty.shape, np.bool_)
        combine_at(np.logical_or, estimated, subgroups, stated)
        # Finest first. An estimate that finer ones only partly cover comes after them, and before coarser ones.
        height, covered = np.zeros(empty.shape, np.int16), np.zeros(empty.shape, np.bool_)
        for layer, _, _ in reversed(graph.identities.layers):
            child = layer.child
            above_child = height[child] + (estimated[child] & ~covered[child])
            combine_at(np.maximum, height, layer.parent, layer.reduce(np.maximum, above_child))
            all_accounted_for = layer.all(estimated[child] | covered[child] | empty[child])
            combine_at(np.logical_or, covered, layer.parent, all_accounted_for & ~empty[layer.parent])
        return np.where(covered, RECOMPUTED, height)[subgroups]

    def weights(self, repeats: Repeats) -> Floats:
        """Over [question, column], from repeats over [question, entry, column]: each mean's inverse variance.

        Each variance is shrunk towards the pooled one of its run and target, as if that had been seen in two more
        repeats, so that identical repeats do not get infinite weight.
        """
        count = np.maximum(repeats.count.max(axis=1), 1)
        squares = repeats.squares.sum(axis=1)
        pooled = ratio(squares.sum(axis=0), (count - 1).sum(axis=0), 0)
        relative = (ratio(squares, pooled, 0) + _PRIOR_REPEATS) / (count - 1 + _PRIOR_REPEATS)
        return ratio(count, np.where(pooled > 0, relative, 1))


def weight_of_error(error: Floats) -> Floats:
    """Inverse variance. `error` is a margin of error, and for a mean or a count, relative to its size."""
    return np.asarray(np.clip(np.nan_to_num(error / _USUAL_ERROR, nan=1, posinf=_SUREST), 1 / _SUREST, _SUREST) ** -2.0)
