"""Opening, keeping and exporting sketches, in a real browser."""

import json
import zipfile
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from shapelift import mesh, sketch
from shapelift.demo.examples import bracket
from tests.app.looking import drop, error_of, name_of, notice_of


def named_line(length, name=None):
    draft = sketch.SketchBuilder()
    draft.constrain("distance", draft.line((0, 0), (length, 0)), name="length")
    return replace(draft.sketch, name=name)


def length_field(app):
    return app["parameters"].get_by_label("length", exact=True)


def test_a_drawing_with_no_units_can_be_given_some(tab, tmp_path):
    replace(bracket(), units=None).save(tmp_path / "My Bracket.dxf")
    app = tab("sketch")
    app.open(tmp_path / "My Bracket.dxf")
    expect(app["extent"]).to_contain_text("no units")
    app["units"].select_option("cm")
    path = app.export("dxf", tmp_path / "out")
    assert path.name == "My Bracket.dxf"
    assert sketch.load(path).in_units("mm").size == pytest.approx(800)


def test_solids_and_kerf_and_the_remedy_in_the_page_s_own_words(tab, tmp_path):
    app = tab("sketch")
    app.example()
    app.ask_export("step")
    error_of(app).get_by_role("button", name="Thickness").click()
    expect(app["extrude"]).to_be_focused()
    app.page.keyboard.type("1/8in")
    assert "MANIFOLD_SOLID_BREP" in app.export("step", tmp_path).read_text()
    assert mesh.load(app.export("stl", tmp_path)).bounds[1] == pytest.approx([80, 56, 3.175], abs=0.05)

    app.button("Export").click()
    app["kerf"].fill("0.2")
    assert sketch.load(app.export("dxf", tmp_path)).size == pytest.approx(80.2, abs=0.01)
    expect(notice_of(app)).to_contain_text("Exported bracket.dxf")


def test_each_sketch_of_a_freecad_document_keeps_its_edit(tab, tmp_path):
    documents = []
    for name in ("Front", "Side"):
        named_line(10, name).save(tmp_path / "one.FCStd")
        with zipfile.ZipFile(tmp_path / "one.FCStd") as archive:
            documents.append(archive.read("Document.xml"))
    with zipfile.ZipFile(tmp_path / "box.FCStd", "w") as archive:
        archive.writestr("Document.xml", joined(*documents))
        archive.writestr("notes.txt", "the rest of the document")
    app = tab("sketch")
    app.open(tmp_path / "box.FCStd")
    app.enter(length_field(app), "25")
    app["parts"].select_option("Side")
    expect(length_field(app)).to_have_value("10")
    app.enter(length_field(app), "35")
    app["parts"].select_option("Front")
    expect(length_field(app)).to_have_value("25")

    app.reload()
    path = app.export("fcstd", tmp_path / "out")
    assert path.name == "box.FCStd" and "notes.txt" in zipfile.ZipFile(path).namelist()
    assert {each.name: round(each.size) for each in sketch.load_all(path)} == {"Front": 25, "Side": 35}
    assert app.export("svg", tmp_path / "out").name == "box-Front.svg"


def joined(first, second):
    """The Document.xml of two one-sketch documents as one."""
    from xml.etree import ElementTree

    document, other = ElementTree.fromstring(first), ElementTree.fromstring(second)
    for table in ("Objects", "ObjectData"):
        for entry in other.find(table).findall("Object"):
            entry.set("name", f"{entry.get('name')}001")
            document.find(table).append(entry)
        document.find(table).set("Count", str(len(document.find(table).findall("Object"))))
    return ElementTree.tostring(document)


def test_each_tab_keeps_its_own_work_and_its_undo(tab, tmp_path):
    named_line(10).save(tmp_path / "rod.json")
    first = tab("sketch")
    first.open(tmp_path / "rod.json")
    first.enter(length_field(first), "20")
    second = tab("sketch")
    expect(length_field(second)).to_have_value("20")
    second.enter(length_field(second), "30")
    for app, value in ((first, "20"), (second, "30")):
        app.reload()
        expect(length_field(app)).to_have_value(value)
    first.press("Undo")
    expect(length_field(first)).to_have_value("10")

    second.page.close()
    first.button("More ways to start").click()
    first.section.locator(".recent button").click()
    expect(length_field(first)).to_have_value("30")


def test_the_sketch_that_the_first_release_kept_opens(tab):
    app = tab("sketch")
    kept = {
        "format": "shapelift.sketch",
        "version": 1,
        "units": "mm",
        "primitives": [{"id": "l1", "type": "line", "start": [0, 0], "end": [42, 0]}],
        "constraints": [{"type": "distance", "refs": ["l1"], "value": 42, "name": "length"}],
    }
    app.page.evaluate("text => localStorage.setItem('shapelift.sketch', text)", json.dumps(kept))
    for _ in range(2):
        app.reload()
        expect(length_field(app)).to_have_value("42")
    expect(name_of(app)).to_have_text("Untitled sketch")


def test_a_layer_can_be_left_out_of_the_part(tab, tmp_path):
    draft = sketch.SketchBuilder()
    draft.rectangle((0, 0), (40, 20), layer="cut")
    draft.circle((20, 10), 5, layer="score")
    draft.sketch.save(tmp_path / "tag.dxf")
    app = tab("sketch")
    drop(app, tmp_path / "tag.dxf")
    app["layer-group"].locator("summary").click()
    app["layers"].get_by_label("score").click()
    app.button("Export").click()
    app["extrude"].fill("2")
    assert len(mesh.load(app.export("stl", tmp_path)).faces) == 12
