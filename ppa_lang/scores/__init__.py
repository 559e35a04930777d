"""A number for each run, and a ranking of the forecasters behind them."""
