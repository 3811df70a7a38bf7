"""A 3MF file's XML parts, parsed on demand, with their meshes as arrays."""

from array import array
from functools import cache
from typing import Any, cast
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser
from zipfile import ZipFile

import numpy as np

from shapelift.core.limits import MAX_FILE_BYTES, check_limit

_PROPERTY_KEYS = ("pid", "p1", "p2", "p3")


class Package:
    def __init__(self, archive: ZipFile) -> None:
        size = sum(each.file_size for each in archive.infolist())
        check_limit(size, MAX_FILE_BYTES, "bytes once unpacked", "Reduce the mesh.")
        self._archive, self._names = archive, {_key(name): name for name in archive.namelist()}
        self.tables: dict[Element, np.ndarray] = {}
        """The rows of each `vertices` (x, y, z) and `triangles` (three vertices, pid, p1, p2, p3; or -1)."""
        self.is_painted = False
        """Whether a slicer has marked faces for other filaments."""
        self.xml, self.resources = cache(self._xml), cache(self._resources)

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._names

    def content(self, name: str) -> bytes:
        return self._archive.read(self._names[_key(name)])

    @property
    def root(self) -> str:
        """The name of the part that holds the build."""
        return next(each.attrib["Target"] for each in self.xml("_rels/.rels") if _is_model(each))

    def _xml(self, name: str) -> Element:
        parser = XMLParser(target=_Builder(self))
        with self._archive.open(self._names[_key(name)]) as part:
            while block := part.read(1 << 20):
                parser.feed(block)
        return cast(Element, parser.close())

    def _resources(self, name: str) -> dict[int, Element]:
        listed = self.xml(name).iterfind("resources/*[@id]")
        return {int(each.attrib["id"]): each for each in listed}


def _key(name: str) -> str:
    return unquote(name).lstrip("/").lower()


def _is_model(relationship: Element) -> bool:
    return relationship.get("Type", "").endswith("/3dmodel")


class _Builder:
    """Builds a tree without namespaces. An element for each vertex would take ten times the memory."""

    def __init__(self, package: Package) -> None:
        self._package, self._tree = package, TreeBuilder()
        self._vertices, self._triangles = array("d"), array("q")

    def start(self, tag: str, given: dict[str, str]) -> None:
        if tag.endswith("}vertex") and "z" in given:
            self._vertices.extend((float(given["x"]), float(given["y"]), float(given["z"])))
        elif tag.endswith("}triangle"):
            self._triangles.extend((int(given["v1"]), int(given["v2"]), int(given["v3"]), -1, -1, -1, -1))
            if len(given) > 3:
                self._triangles[-4:] = array("q", [int(given.get(key, -1)) for key in _PROPERTY_KEYS])
                self._package.is_painted |= any(
                    key.endswith(("paint_color", "segmentation")) for key in given
                )
        elif not tag.endswith("}vertex"):
            self._tree.start(_local(tag), {_local(key): value for key, value in given.items()})

    def end(self, tag: str) -> None:
        if tag.endswith(("}vertex", "}triangle")):
            return
        element = self._tree.end(_local(tag))
        if element.tag == "vertices":
            self._package.tables[element], self._vertices = np.reshape(self._vertices, (-1, 3)), array("d")
        elif element.tag == "triangles":
            self._package.tables[element], self._triangles = np.reshape(self._triangles, (-1, 7)), array("q")

    def doctype(self, *_: Any) -> None:
        raise ValueError("3MF allows no DTD")

    def close(self) -> Element:
        return self._tree.close()


def _local(name: str) -> str:
    return name.rpartition("}")[2]
