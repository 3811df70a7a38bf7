"""What a test sees of a page, and a drop of files on it."""

import io

import numpy as np
from PIL import Image


def picture(element):
    """(H, W, 3) floats, once what is due has been drawn."""
    element.page.evaluate("new Promise(requestAnimationFrame)")
    return np.array(Image.open(io.BytesIO(element.screenshot())).convert("RGB"), float)


def middle(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def in_view(element):
    box, view = element.bounding_box(), element.page.viewport_size
    return (
        box["y"] >= 0
        and box["y"] + box["height"] <= view["height"]
        and box["x"] + box["width"] <= view["width"]
    )


def error_of(workspace):
    return workspace.section.locator(".toast.error")


def notice_of(workspace):
    return workspace.section.locator(".toast.notice")


def name_of(workspace):
    return workspace.section.locator(".document-name")


def drop(workspace, *paths):
    files = [(path.name, list(path.read_bytes())) for path in paths]
    workspace.section.evaluate(
        """(section, files) => {
          const dataTransfer = new DataTransfer();
          for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
          section.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        files,
    )
    workspace.settle()
