"""FreeCAD documents: a zip archive whose Document.xml holds the sketches."""
