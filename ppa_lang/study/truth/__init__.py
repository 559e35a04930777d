"""The true figures from survey records, and how near estimates come to them."""
