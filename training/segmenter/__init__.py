"""The recipe of the embedded segmenter."""
