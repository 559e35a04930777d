"""From estimates to numeric problems, and the answers back to names."""
