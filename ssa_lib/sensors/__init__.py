"""Soft sensors: estimates of what a laboratory measures late, from online readings."""
