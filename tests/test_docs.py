"""The README's snippets, the examples and the demo run; the docs' links and reference are current."""

import re
import runpy
import shlex
import sys

import pytest

from corpora.layout import ROOT
from docs import make_reference
from shapelift import sketch
from shapelift.core.images import write_image
from shapelift.core.mesh_files import write_mesh
from shapelift.demo import examples

README = (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_readme_snippets_run(folder, cli):
    write_mesh("spot.obj", examples.creature())
    examples.bracket().save("bracket.dxf")
    write_image("napkin.jpg", sketch.simulate_drawing(examples.bracket()).pixels)
    write_image("portrait.jpg", examples.astronaut())
    commands = re.findall(r"^shapelift ((?:mesh|sketch|face) .*)", README, re.MULTILINE)
    assert len(commands) > 3
    for command in commands:
        outcome = cli(*shlex.split(command, comments=True))
        assert outcome.status == 0, outcome.stderr
    (snippet,) = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    exec(snippet, {})
    assert (folder / "smile.glb").exists()


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_an_example_runs(folder, monkeypatch, capsys, script):
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


def test_the_demo_writes_a_page_that_needs_nothing_else(folder, cli):
    (record,) = cli("demo", "--json").records
    page = (folder / record["report"]).read_text(encoding="utf-8")
    assert page.count("<section>") == 8
    assert all(source.startswith("data:image") for source in re.findall(r'src="([^"]*)"', page))
    assert all((folder / "demo-output" / name).exists() for name in re.findall(r'href="([^"]*)"', page))


def test_the_reference_is_current():
    assert make_reference.PAGE.read_text(encoding="utf-8") == make_reference.reference()


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
