import errno

import numpy as np
import pytest

from shapelift import ShapeliftError
from shapelift.core.checkpoints import load_checkpoint, save_checkpoint
from shapelift.core.files import atomic_path, files_in


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), ShapeliftError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_the_old_file_whole(tmp_path, fault, raised):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(raised), atomic_path(tmp_path / "a.txt") as scratch:
        scratch.write_text("half")
        raise fault
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.txt", "old")]


def test_stray_files_are_passed_over(tmp_path):
    for name in ("b.OBJ", "._b.OBJ", "notes.txt", "__MACOSX/a.obj", "in/a.obj"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert files_in(tmp_path, ["obj"]) == [tmp_path / "b.OBJ", tmp_path / "in/a.obj"]


def test_a_checkpoint_knows_its_kind_and_version(tmp_path):
    path, array = tmp_path / "a.safetensors", np.arange(6).reshape(2, 3).T
    save_checkpoint(path, "thing", 2, {"a": array}, {"classes": ["ü"]})
    saved = load_checkpoint(path, "thing", 3)
    assert (saved.arrays["a"] == array).all() and saved.info == {"classes": ["ü"]} and saved.version == 2
    with pytest.raises(ShapeliftError, match="later release"):
        load_checkpoint(path, "thing", 1)
    with pytest.raises(ShapeliftError, match=r"holds shapelift\.thing"):
        load_checkpoint(path, "other", 2)
