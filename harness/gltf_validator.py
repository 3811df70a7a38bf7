"""The Khronos glTF validator."""

import json
import shutil
import subprocess

import pytest

from corpora.layout import CACHE

_SCRIPT = """const [, tool, file] = process.argv;
    require(tool).validateBytes(new Uint8Array(require("fs").readFileSync(file)))
        .then(report => console.log(JSON.stringify(report.issues.messages)))"""


def faults(path):
    """A file's errors and warnings. The test is skipped if the validator is not installed."""
    package = CACHE / "npm" / "node_modules" / "gltf-validator"
    if not (package.is_dir() and shutil.which("node")):
        pytest.skip("needs: npm install --prefix .cache/npm gltf-validator")
    messages = json.loads(subprocess.check_output(["node", "-e", _SCRIPT, package, path]))
    return [each for each in messages if each["severity"] < 2]
