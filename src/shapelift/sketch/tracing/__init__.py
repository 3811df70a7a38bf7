"""From a picture of a drawing to a sketch: picture -> strokes -> fitting. Points are complex numbers."""
