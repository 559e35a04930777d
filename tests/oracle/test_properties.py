"""ppa agrees with the oracle on fixed seeds. `python -m oracle` runs any others."""

from collections import Counter

import pytest

from oracle.catalogue import PROPERTIES
from oracle.properties import DisagreementError
from oracle.sizes import SIZES

# For each property: how many seeds, and the kinds of case that must be among them for it to be able to fail.
RUNS = {
    "truth_is_accepted": (60, ["consistent"]),
    "refuted_is_not_consistent": (100, ["not refuted", "refuted as a whole only", "refuted by sds"]),
    "witnessed_is_not_inconsistent": (80, ["radius near the tolerance", "radius far below the tolerance"]),
    "radius_matches": (30, ["above the tolerance", "below the tolerance"]),
    "bounds_match": (30, ["of a mean", "of a probability"]),
    "repair_matches": (40, ["moved", "not moved"]),
    "repaired_is_consistent": (48, ["moved", "not moved"]),
    "exact_is_unchanged": (48, ["complete"]),
    "no_certainty_is_invented": (30, ["least squares invents one", "neither does"]),
    "check_and_diagnose_agree": (20, ["consistent", "not consistent"]),
    "units_and_order_change_nothing": (10, ["inconsistent", "not inconsistent"]),
}

# Studies with events cost more, and most of all those of the first seeds, so these runs start later.
LATER_START = 3
LATER_RUNS = {
    "truth_is_accepted_with_events": (12, ["consistent"]),
    "refuted_is_not_consistent_with_events": (12, ["not refuted", "refuted, and locally"]),
    "witnessed_is_not_inconsistent_with_events": (7, ["radius far below the tolerance"]),
    "radius_matches_with_events": (5, ["above the tolerance", "below the tolerance"]),
    "bounds_match_with_events": (5, ["of a probability"]),
    "repair_matches_with_events": (5, ["moved", "not moved"]),
    "repaired_is_consistent_with_events": (5, ["moved", "not moved"]),
    "repaired_has_a_witness_with_events": (5, ["was not"]),
    "exact_is_unchanged_with_events": (7, ["complete"]),
    "arbitrage_matches": (7, ["some"]),
    "scored_repair_never_loses": (12, ["gains"]),
    "scored_repair_matches": (6, ["moved"]),
    "scored_repair_is_consistent": (6, ["consistent"]),
    "truth_is_accepted_with_margins": (12, ["consistent"]),
    "refuted_is_not_consistent_with_margins": (6, ["not refuted", "refuted, and locally"]),
    "witnessed_is_not_inconsistent_with_margins": (14, ["radius far below the tolerance"]),
    "radius_matches_with_margins": (3, ["below the tolerance"]),
    "repaired_is_consistent_with_margins": (6, ["moved"]),
    "repaired_has_a_witness_with_margins": (3, []),
    "points_stay_beside_intervals": (6, ["complete"]),
}

AT_OTHER_SIZES = {
    "large": ["truth_without_sds_is_accepted", "refuted_is_not_consistent", "radius_matches", "bounds_match"],
    "apart": ["repair_matches", "repaired_is_consistent", "exact_is_unchanged"],
    "wide": ["truth_without_sds_is_accepted", "refuted_is_not_consistent", "witnessed_is_not_inconsistent"],
}


@pytest.mark.parametrize("name", RUNS)
def test_property(name):
    compare(name, *RUNS[name])


@pytest.mark.parametrize("name", LATER_RUNS)
def test_property_of_events_or_margins(name):
    compare(name, *LATER_RUNS[name], first=LATER_START)


@pytest.mark.parametrize(("size", "name"), [(size, name) for size, names in AT_OTHER_SIZES.items() for name in names])
def test_property_at_another_size(size, name):
    with SIZES[size]():
        compare(name, 12, [])


def test_huge_multipliers_prove_no_kl_repair():
    compare("exact_is_unchanged", 1, [], first=8015)


def compare(name, count, needed, first=0):
    kinds, disagreements = Counter(), []
    for seed in range(first, first + count):
        try:
            kinds[PROPERTIES[name](seed)] += 1
        except DisagreementError as error:
            disagreements.append(f"python -m oracle --show {seed} {name}: {error}")
        except Exception as error:
            error.add_note(f"python -m oracle --show {seed} {name}")
            raise
    assert not disagreements, "\n".join(disagreements)
    assert kinds.total() > kinds[None] and all(kinds[kind] >= 2 for kind in needed), kinds
