"""Projections and linear programs on arrays. The last axis of every array runs over independent problems."""
