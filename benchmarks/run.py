"""Prints the tables of docs/performance.md.

Usage: run.py [solvers|commands|formats|whole_set|logic|study|linting] [SEED]
"""

import sys
import tempfile
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

if __name__ == "__main__":
    seed = next((int(word) for word in sys.argv[1:] if word.isdigit()), 0)
    parts = [word for word in sys.argv[1:] if not word.isdigit()] or [
        "solvers",
        "commands",
        "formats",
        "whole_set",
        "logic",
        "study",
        "linting",
    ]
    for part in parts:
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            for line in __import__(part).table(seed, Path(folder)):
                print(line, flush=True)
        print()
