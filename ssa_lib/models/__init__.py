"""Model families, one file each, behind the interface in `family.py`."""
