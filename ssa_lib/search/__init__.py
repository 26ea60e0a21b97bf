"""Searches over named parameters. Only this package calls an objective."""
