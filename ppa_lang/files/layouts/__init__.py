"""Cells in any layout to the long one. Nothing after this learns which it was."""
