from artsim.generation.filenames import slugify_text


def test_slugify_text_returns_portable_file_names():
    assert slugify_text("../Nuit étoilée (1889) <b>星月夜") == "Nuit-étoilée-1889-b-星月夜"
    assert slugify_text("aux") == "aux-"
    assert len(slugify_text("星" * 300).encode()) < 200
