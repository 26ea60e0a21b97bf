"""What a forecaster and a soft sensor share. Start reading at `steps.py`."""
