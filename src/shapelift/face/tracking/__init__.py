"""Facial performance capture: following one face through a video, and solving the rig for each frame."""
