"""Replies that hold arrays and pictures: JSON, followed by the bytes that it refers to."""

import json
from typing import TYPE_CHECKING, Any

from fastapi import Response

import shapelift

if TYPE_CHECKING:
    import numpy as np

_WORD = 4  # bytes; a typed array must start at a multiple of its element's size
_ARRAY_TYPES = {"f": "float32", "i": "int32", "u": "int32", "b": "int32"}


def packed(content: Any) -> Response:
    """`content` for `unpacked` in api.js. Arrays arrive flat, in 32 bits, and bytes as a Blob."""
    tail = bytearray()

    def place(value: Any) -> Any:
        if isinstance(value, bytes):
            kind, data = "bytes", value
        elif value.ndim == 0:
            return value.item()
        else:
            kind = _ARRAY_TYPES[value.dtype.kind]
            data = value.astype(kind).tobytes()
        start = len(tail)
        tail.extend(data + bytes(-len(data) % _WORD))
        return {"$packed": kind, "start": start, "size": len(data)}

    text = json.dumps(content, default=place).encode()
    text += b" " * (-len(text) % _WORD)
    return Response(len(text).to_bytes(_WORD, "little") + text + tail, media_type="application/octet-stream")


def picture(pixels: "np.ndarray") -> bytes:
    return shapelift.encode_image(pixels, "jpg")


def surface(content: Any, center: "np.ndarray", radius: float) -> dict[str, Any]:
    """A mesh with its texture or colours, for the viewer. The given sphere fills the view."""
    textured = content.texture is not None and content.uv is not None
    return {
        "vertices": (content.mesh.vertices - center) / radius,
        "faces": content.mesh.faces,
        "vertexColors": content.vertex_colors,
        "faceColors": content.face_colors,
        "uv": content.uv[content.uv_faces] if textured else None,
        "texture": picture(content.texture[..., :3]) if textured else None,
    }
