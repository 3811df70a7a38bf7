"""From ink to the strokes of the part: centre lines, mending and annotations."""
