"""Putting a spec's questions to a model or a person."""
