import json
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from corpora import layout as real_data
from shapelift import ShapeliftError
from shapelift.cli.main import commands

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHAPELIFT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    """`corpora.layout`, for tests that need the real data sets; they skip without them."""
    if not real_data.DATA.is_dir():
        pytest.skip("the real data sets are not here")
    return real_data


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def records(self):
        return [json.loads(line) for line in self.stdout.splitlines()]


@pytest.fixture
def cli():
    """Runs the command line in this process: cli("mesh", "remesh", path, "-o", out)."""

    def run(*arguments):
        try:
            result = CliRunner().invoke(commands, [str(each) for each in arguments], catch_exceptions=False)
        except ShapeliftError as error:
            return Outcome(1, "", f"error: {error}\n")
        return Outcome(result.exit_code, result.stdout, result.stderr)

    return run
