"""The image-conditional network, and the training of it and of the span scorer."""
