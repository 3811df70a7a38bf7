"""SVG drawings. Their y axis points down, so the sketch has its origin at the bottom left of the page."""
