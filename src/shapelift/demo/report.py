"""Runs the demo and writes its self-contained page."""

import base64
import os
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path

from shapelift import ShapeliftError, encode_image, run_batch
from shapelift.demo import cases
from shapelift.demo.cases import Case

# One process for each part, so that their kernels compile side by side.
_PARTS = (
    (cases.remeshing, cases.segmenting),
    (cases.constraining, cases.tracing, cases.completing),
    (cases.fitting, cases.compositing, cases.tracking),
)

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>shapelift demo</title>
<style>
body { max-width: 1100px; margin: 32px auto; padding: 0 20px; font: 15px/1.5 system-ui, sans-serif; }
body { color: #1f2530; background: white; }
section { margin-top: 28px; border-top: 1px solid #dde1e8; }
h2 small, figcaption { color: #5d6675; font-weight: normal; }
h2 small { margin-left: 10px; }
pre { padding: 10px 14px; overflow-x: auto; background: #f5f6f9; border-radius: 6px; }
div { display: flex; gap: 12px; align-items: center; }
figure { flex: 1; min-width: 0; margin: 0; text-align: center; }
img { max-width: 100%; max-height: 420px; }
a { margin-right: 10px; color: #2563d9; }
</style>
<h1>shapelift demo</h1>
<p>Everything here was computed on this machine. Each time is that of a second call, once compiled.
To try your own files in the browser, run <code>shapelift app</code>.</p>
"""


def write_report(folder: Path) -> tuple[Path, list[Case]]:
    """Run every case into `folder`. Returns the page's path and what it shows."""
    shown: list[Case] = []
    for result in run_batch(partial(_show, folder), _PARTS, jobs=os.cpu_count(), task="Demo"):
        if isinstance(result, ShapeliftError):
            raise result
        shown += result
    page = folder / "report.html"
    page.write_text(_HEAD + "".join(map(_section, shown)), encoding="utf-8")
    return page, shown


def _show(folder: Path, part: tuple[Callable[[Path], Case], ...]) -> list[Case]:
    return [case(folder) for case in part]


def _section(shown: Case) -> str:
    figures = "".join(
        f'<figure><img alt="{escape(caption)}" src="data:image/webp;base64,'
        f'{base64.b64encode(encode_image(picture, "webp")).decode()}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
        for caption, picture in shown.pictures.items()
    )
    links = " ".join(f'<a href="{escape(name)}">{escape(name)}</a>' for name in shown.files)
    return (
        f"<section><h2>{escape(shown.title)}<small>{shown.seconds * 1000:,.0f} ms</small></h2>"
        f"<p>{escape(shown.text)}</p><div>{figures}</div><pre>{escape(shown.command)}</pre>"
        f"<p>{links}</p></section>\n"
    )
