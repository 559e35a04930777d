"""The public functions. Each loads the heavy libraries that it needs when it is called."""
