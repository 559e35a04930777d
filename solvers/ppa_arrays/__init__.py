"""Passes over arrays that every stage uses. The last axis of an array runs over independent problems."""
