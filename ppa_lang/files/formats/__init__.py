"""Bytes and frames to cells. Nothing here knows what the cells mean."""
