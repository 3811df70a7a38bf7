"""XML, as FreeCAD documents and SVG need it."""

import re
from xml.etree import ElementTree

MAX_XML_BYTES = 500_000_000
SVG_NAMESPACE = "http://www.w3.org/2000/svg"

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_xml(root: ElementTree.Element) -> bytes:
    """A UTF-8 document. Characters that XML cannot hold, even escaped, become "?"."""
    ElementTree.indent(root)
    text = _NOT_IN_XML.sub("?", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()
