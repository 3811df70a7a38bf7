"""From a photo to its ink: the sheet, the light and the rulings."""
