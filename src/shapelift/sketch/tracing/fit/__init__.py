"""From strokes to lines, arcs and circles that meet."""
