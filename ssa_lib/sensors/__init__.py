"""Soft sensors: estimates of what the laboratory measures late, from what the plant measures now."""
