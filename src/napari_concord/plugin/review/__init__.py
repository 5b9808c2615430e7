"""The Review dock: live scores, and the cells behind them."""
