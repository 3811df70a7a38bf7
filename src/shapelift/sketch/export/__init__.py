"""What is made from a sketch: previews, cut paths and solids."""
