import pytest

from shapelift import mesh
from tests.labelled_shapes import QUICK, write_segmentation_set


@pytest.fixture(scope="session")
def segmentation_run(tmp_path_factory):
    """The folder, with data/ and run/ in it, and the finished training."""
    folder = tmp_path_factory.mktemp("segmentation")
    write_segmentation_set(folder / "data")
    return folder, mesh.train(folder / "data", folder / "run", **QUICK)
