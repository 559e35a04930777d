"""The largest inputs that ppa takes. Anything beyond is refused before it is allocated."""

SPEC_BYTES = 2_000_000
UNPACKED_BYTES = 2**32
SPLITS = 10_000
BRANCHES = 10_000
"""Branches of one split, outcomes of one target, or values of one listed attribute."""
NESTING = 64
"""Conditions in one subgroup's wording, levels of a tree, and links in a chain of `within`."""
SUBGROUPS = 2_000_000
SUBGROUPS_BY_ATTRIBUTES = 200_000_000
CELLS = 2**20
"""Cells of the joint table behind overlapping partial tables."""
WITNESS_CELLS = 2**15
"""The same, to look for a witness. A tree or full lattice is its own table, and may be larger."""
JUDGED_CELLS = 2**12
JUDGED_ENTRIES = 10_000_000
JUDGED_FIGURES = 50_000
"""For a linear program: cells of a joint table, the sum of its subgroups' cells × outcomes, and a run's figures."""
FIGURES = 300_000_000
"""Subgroups (counted once for each split that they are a child of) × outcomes × runs."""
QUESTIONS = 100_000
SHARES_IN_A_QUESTION = 64
REQUESTS = 2_000_000
"""Questions × samples."""
