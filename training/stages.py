"""Stages of a recipe that keep their results in its own folder, so that a stopped run goes on."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib

from shapelift.core.files import atomic_path

log = logging.getLogger("shapelift")


def kept(folder: Path, name: str, stage: Callable[..., Any], *arguments: Any) -> Any:
    file = folder / f"{name}.joblib"
    if file.exists():
        return joblib.load(file)
    log.info("Stage: %s", name)
    result = stage(*arguments)
    with atomic_path(file) as scratch:
        joblib.dump(result, scratch)
    return result
