"""Training and evaluating the sketch networks."""
