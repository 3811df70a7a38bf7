"""XML, as FreeCAD documents and SVG need it."""

import re
from xml.etree import ElementTree

from shapelift.core.limits import check_limit

MAX_XML_BYTES = 500_000_000
SVG_NAMESPACE = "http://www.w3.org/2000/svg"

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def from_xml(content: bytes, remedy: str) -> ElementTree.Element:
    """Parse a document in any encoding that it declares. Nothing outside it is read.

    Illustrator names its styles by internal entities, so those are allowed; expat limits their growth.
    """
    from defusedxml.ElementTree import fromstring

    check_limit(len(content), MAX_XML_BYTES, "bytes of XML", remedy)
    content = content.lstrip()
    # expat itself knows no multi-byte encoding but Unicode's.
    declared = re.match(rb"""<\?xml[^>]*encoding=["']((?!utf)[\w-]+)""", content, re.IGNORECASE)
    return fromstring(content.decode(declared[1].decode()) if declared else content, forbid_entities=False)


def to_xml(root: ElementTree.Element) -> bytes:
    """A UTF-8 document. Characters that XML cannot hold, even escaped, become "?"."""
    ElementTree.indent(root)
    return b'<?xml version="1.0" encoding="utf-8"?>\n' + fragment(root) + b"\n"


def fragment(element: ElementTree.Element) -> bytes:
    return _NOT_IN_XML.sub("?", ElementTree.tostring(element, encoding="unicode")).encode()
