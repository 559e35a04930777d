"""The radius of a set of estimates, its conflicts, its suspects, and bounds on what it leaves unsaid."""
