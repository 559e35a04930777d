"""From files and data frames to arrays over runs, and back."""
