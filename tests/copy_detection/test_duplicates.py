from PIL import Image

import artsim
from artsim.copy_detection import duplicates
from artsim.images.transforms import crop_image
from artsim.runtime.home import get_bundled_directory

REPAINT_PATH = get_bundled_directory("assets") / "cases" / "case-1.jpg"


def test_find_duplicates_returns_nothing_for_starter_collection():
    assert artsim.find_duplicates() == []


def test_find_duplicates_prefilters_large_collection(
    home, tmp_path, starter, painting_loader, monkeypatch
):
    monkeypatch.setattr(duplicates, "_MAX_EXHAUSTIVE_WORK_COUNT", 0)
    crop_image(painting_loader("the-harvest"), (0.5, 0.4, 1, 0.9)).save(tmp_path / "detail.jpg")
    painting_loader("poppies").reduce(2).save(tmp_path / "scan.jpg")
    artsim.add_to_collection("thirty", [starter, tmp_path, REPAINT_PATH])
    progress_calls = []
    pairs = artsim.find_duplicates("thirty", lambda *arguments: progress_calls.append(arguments))
    assert sorted(pair.b.file for pair in pairs) == ["case-1.jpg", "detail.jpg", "scan.jpg"]
    _, query_count, _ = progress_calls[-1]
    assert query_count < 15


def test_find_duplicates_and_examine_report_all_versions(
    home, tmp_path, painting_loader, image_examiner
):
    original = painting_loader("aigues-mortes")
    original.save(tmp_path / "a.png")
    original.reduce(2).save(tmp_path / "b.jpg")
    Image.open(REPAINT_PATH).save(tmp_path / "c.jpg")
    painting_loader("the-harvest").save(tmp_path / "d.jpg")
    painting_loader("poppies").save(tmp_path / "e.jpg")
    artsim.add_to_collection("five", tmp_path)
    kinds = {p.a.file[-5] + p.b.file[-5]: p.kind for p in artsim.find_duplicates("five")}
    assert kinds == {"ab": "duplicate", "ac": "version", "bc": "version"}
    artsim.mark_distinct_works("five", 3, 1)
    assert {(p.a.id, p.b.id) for p in artsim.find_duplicates("five")} == {(1, 2), (2, 3)}
    source = image_examiner(original, collection="five").source
    assert source.file[-5] in "ab"
    assert {work.file[-5] for work in (source, *source.versions)} == set("abc")
    assert image_examiner(painting_loader("the-harvesters"), collection="five").source is None
