"""Training of the embedded head model and landmarker: `python -m training.faces`."""
