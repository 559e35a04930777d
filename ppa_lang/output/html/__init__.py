"""The report that people can see and send."""
