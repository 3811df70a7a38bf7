"""The morphable model: its anatomy, landmark schemes and files."""
