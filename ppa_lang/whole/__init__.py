"""A run's estimates as linear claims on one population: linked targets, rules, and joint masses."""
