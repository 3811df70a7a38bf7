"""Pictures of sketches, with the marks of their constraints and their dimensions."""
