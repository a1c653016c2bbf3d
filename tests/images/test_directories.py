from artsim.images.directories import list_image_files


def test_list_image_files_skips_system_files_and_nas_thumbnails(tmp_path):
    expected = ["Monet/lilies.JPG", "lot 7.tif"]
    ignored = ["@eaDir/lot 7.tif/THUMB_M.jpg", "__MACOSX/a.jpg", "Monet/._lilies.JPG", "notes.txt"]
    for name in expected + ignored:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a folder.jpg").mkdir()
    assert set(list_image_files(tmp_path)) == {tmp_path / name for name in expected}
