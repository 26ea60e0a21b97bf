"""Forecasting one column of a table of readings, several steps ahead."""
