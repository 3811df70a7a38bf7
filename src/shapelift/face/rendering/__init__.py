"""The camera, the light and the renderer."""
