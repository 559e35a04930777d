"""A study around the estimates: asking a model for them, and measuring them against the truth."""
