"""DXF drawings, from R12 on, seen from above."""
