"""Distances, checks and scores."""
