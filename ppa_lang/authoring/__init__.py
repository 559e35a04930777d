"""Help with writing a spec: warnings, layout, and what an editor asks. It needs no numpy."""
