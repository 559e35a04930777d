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
JUDGED_CELLS = 2**12
"""A larger joint table behind overlapping subgroups is not listed: its cells are generated."""
TERMS = 20_000_000
"""The limits of work, which `--effort` multiplies. For a set as a whole: the sum of its subgroups' cells × outcomes."""
CELLS_WITH_SDS = 256
"""Behind overlapping tables, for a program over all their variances."""
PROGRAM = 10**10
"""For one linear program: its figures × their terms."""
ROUNDS, PRICED_CELLS = 40, 2**24
"""For a table that is not listed: rounds of generating cells, and the cells that a proof goes through."""
PROJECTION_ROUNDS, CELLS_APART = 400, 5_000
"""For a repair that generates cells: the rounds of one stage, and the cells of all the small tables."""
LISTED_WORLDS = 1024
"""Kinds of world that related events tell apart. More are generated."""
WORLD_ROUNDS, BRANCHINGS = 400, 20_000
"""For those: the rounds of one program, and the branchings of an integer program that seeks the cheapest."""
GENERATED_SUBGROUPS = 15_000
"""For a verdict that generates cells."""
FIGURES = 300_000_000
"""Subgroups (counted once for each split that they are a child of) × outcomes × runs."""
MARKET = 10**10
"""For an arbitrage, a limit of work: the sum over targets of (cells × outcomes)³."""
RANKED = 200
QUESTIONS = 100_000
SHARES_IN_A_QUESTION = 64
LETTERS = 20
"""Options of a question that is answered by a letter: servers give the probabilities of no more tokens."""
REQUESTS = 2_000_000
"""Questions × samples."""
