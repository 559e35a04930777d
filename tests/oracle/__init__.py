"""An independent oracle for ppa's verdicts, radii, bounds and repairs, and made-up studies to compare them on.

Only `product` imports ppa. `python -m oracle --help`, with `tests` on the path, runs the comparisons.
"""
