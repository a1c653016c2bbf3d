import shutil
import tarfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from artsim.datasets.protocol import sample_protocol
from artsim.datasets.reading import DataSelection, load_data
from artsim.datasets.records import DataSet, Item, Pair
from artsim.datasets.splits import assign_families, select_subset, split_data
from artsim.datasets.triplets import Triplets, add_class_pairs
from artsim.pipeline.evaluation import check_data
from artsim.runtime.errors import ArtsimError


def create_empty_files(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def load_dataset(path, **options):
    return load_data(DataSelection(str(path), **options))


def test_class_directories_yield_three_protocol_classes_in_every_split(tmp_path):
    classes = ("Van_Gogh", "plagiarized", "Other paintings", "Ai Weiwei")
    create_empty_files(tmp_path, *(f"{name}/{n}.JPG" for name in classes for n in range(10)))
    create_empty_files(
        tmp_path, "Van_Gogh/._1.JPG", "__MACOSX/Van_Gogh/1.JPG", "Van_Gogh/notes.txt"
    )
    data = load_dataset(tmp_path)
    counts = Counter(item.genre for item in sample_protocol(data).items)
    assert counts == {"artist": 10, "imitation": 10, "other": 20}
    pairs = add_class_pairs(data).pairs
    assert pairs
    for pair in pairs:
        assert pair.original != pair.derived
        assert (pair.original.genre, pair.original.split) == (
            pair.derived.genre,
            pair.derived.split,
        )


def test_load_data_takes_missing_validation_split_from_training(tmp_path):
    create_empty_files(
        tmp_path,
        *(f"{split}/Monet/{split}{n}.png" for split in ("Train", "test") for n in range(12)),
    )
    actual = Counter((item.path.parts[-3], item.split) for item in load_dataset(tmp_path).items)
    assert actual == {("Train", "train"): 10, ("Train", "val"): 2, ("test", "test"): 12}


def test_load_data_reads_excel_style_csv(tmp_path):
    create_empty_files(tmp_path, "images/a.jpg", "images/b.jpg", "images/c.jpg")
    (tmp_path / "pictures.csv").write_text(
        "File;Role;Artist;Imitates;Source;Generator;Family;Split;Caption\r\n"
        "images\\a.jpg;painting;Dürer;;museum;;f1;Test;A hare\r\n;;;;;;;;\r\n"
        "images/b.jpg;generated;;Dürer;web;SDXL;;test;\r\n",
        encoding="utf-8-sig",
    )
    (tmp_path / "pairs.csv").write_text("original,derived,kind\nimages/a.jpg,images/c.jpg,gan\n")
    for path in (tmp_path, tmp_path / "pairs.csv", f' "{tmp_path}" '):
        data = load_dataset(path)
        a, b, c = data.items
        assert data.pairs == [Pair(a, c, "gan")]
        assert (a.artist, a.source, a.caption) == ("Dürer", "museum", "A hare")
        assert (b.role, b.imitates, b.generator) == ("generated", "Dürer", "SDXL")
        assert (c.role, c.family, c.split) == ("pair_only", "f1", "test")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file\ngone.jpg\n", "lists 'gone.jpg'"),
        ("name\na.jpg\n", "needs rows with a file"),
        ("file,split\na.jpg,later\n", "the split 'later'"),
        ("file,role\na.jpg,copy\n", "the role 'copy'"),
        ("file,work,split\na.jpg,w,train\nb.jpg,w,test\n", "the same work is in"),
    ],
)
def test_load_data_reports_invalid_table(tmp_path, table, message):
    create_empty_files(tmp_path, "a.jpg", "b.jpg")
    (tmp_path / "set.csv").write_text(table)
    with pytest.raises(ArtsimError, match=message):
        load_dataset(tmp_path / "set.csv")


@pytest.mark.parametrize("has_original_column", [True, False])
def test_published_dataset_is_downloaded_once_by_name(
    home, tmp_path, monkeypatch, has_original_column
):
    stems = [f"{genre}/work{n}_resize768" for genre in ("Baroque", "Cubism") for n in range(10)]
    originals, generated = (
        tmp_path / "WikiArt-81K-BLIP_2-768x768",
        tmp_path / "Wikiart_with_StableDiffusion",
    )
    create_empty_files(originals, *(f"images/{stem}.jpg" for stem in stems))
    create_empty_files(generated, *(f"images/{stem}_generated.jpg" for stem in stems))
    rows = [f"{s}.jpg,{s.split('/')[0]},monet,Work,{s},a view of {s},train" for s in stems]
    header = "file_name,genre,artist,painting_name,phash,description,subset"
    (originals / "data.csv").write_text("\n".join([header, *rows]))
    rows = [["original_image", "prompt_complete", "generated_image"]]
    rows += [[f"imagenes/resize768/{s}.jpg", "neon", f"images/{s}_generated.jpg"] for s in stems]
    selected = slice(0 if has_original_column else 1, None)
    (generated / "metadata.csv").write_text("\n".join(",".join(row[selected]) for row in rows))
    downloaded_repositories = []

    def fake_snapshot_download(repository, repo_type, local_dir):
        downloaded_repositories.append(repository)
        local_dir.mkdir()
        with tarfile.open(local_dir / "dataset.tar.gz", "w:gz") as archive:
            archive.add(tmp_path / Path(repository).name, ".")
            archive.add(originals / "data.csv", "../outside.csv")

    monkeypatch.setattr("huggingface_hub.snapshot_download", fake_snapshot_download)
    for data in (load_dataset("wikiart_with_stablediffusion"), load_dataset(tmp_path)):
        assert len(data.pairs) == 20
        for pair in data.pairs:
            assert pair.derived.path.name == f"{pair.original.path.stem}_generated.jpg"
            assert pair.derived.genre == pair.original.genre == pair.original.path.parent.name
            assert pair.derived.caption == pair.original.caption != ""
    subset = load_dataset("Dant33/Wikiart_with_StableDiffusion", subset=10, split="80/10/10")
    assert Counter(pair.original.split for pair in subset.pairs) == {
        "train": 8,
        "val": 1,
        "test": 1,
    }
    assert len(downloaded_repositories) == 2
    assert not list(home.rglob("outside.csv"))


@st.composite
def build_datasets(draw):
    labels = st.tuples(st.sampled_from("abc"), st.integers(0, 60))
    labels_by_item = draw(st.lists(labels, min_size=20, max_size=60))
    items = [
        Item(path=Path(f"{n}.jpg"), artist=a, work=str(w))
        for n, (a, w) in enumerate(labels_by_item)
    ]
    links = draw(st.lists(st.tuples(st.sampled_from(items), st.sampled_from(items)), max_size=15))
    return assign_families(DataSet("drawn", items, [Pair(*link) for link in links]))


@given(build_datasets(), st.sampled_from(["70/15/15", "80/10/10"]), st.integers(0, 1000))
def test_splits_and_subsets_keep_a_work_with_its_derivatives(data, split, seed):
    assigned = split_data(data, split, seed)
    assert assigned == split_data(data, split, seed)
    assert all(pair.original.split == pair.derived.split for pair in assigned.pairs)
    assert len({(item.work, item.split) for item in assigned.items}) == len(
        {i.work for i in data.items}
    )
    sizes = Counter(item.family for item in data.items)
    expected_count = len(data.items) * int(split[:2]) / 100
    assert abs(len(assigned.select_splits("train").items) - expected_count) <= 2 * max(
        sizes.values()
    )
    selected = Counter(item.family for item in select_subset(data, 3, seed).items)
    assert len(selected) == min(3, len(sizes))
    assert all(sizes[family] == size for family, size in selected.items())


def test_triplet_negatives_differ_in_class_and_split_depends_on_seed():
    data = load_dataset("example")
    triplets = Triplets(data, "train")
    for seed in range(20):
        for row in triplets.sample_rows(np.random.default_rng(seed)):
            anchor, positive, negative = (triplets.items[i] for i in row)
            assert anchor.family == positive.family != negative.family
            assert anchor.artist != negative.artist
    assert split_data(data, "70/15/15", 0) != split_data(data, "70/15/15", 1)


def test_check_data_finds_resized_duplicate_in_another_split(tmp_path, starter):
    paintings = sorted(starter.glob("*.jpg"))[:6]
    for index, painting in enumerate(paintings):
        directory = tmp_path / ("train", "val", "test")[index % 3] / "other"
        directory.mkdir(parents=True, exist_ok=True)
        shutil.copy(painting, directory)
    assert not check_data(tmp_path).duplicates
    Image.open(paintings[0]).reduce(2).save(tmp_path / "test/other/copy.jpg")
    (actual,) = check_data(tmp_path).duplicates
    assert [(Path(path).name, split) for path, split in actual.pictures] == [
        (paintings[0].name, "train"),
        ("copy.jpg", "test"),
    ]


@pytest.mark.parametrize("option", [{"subset": -1}, {"seed": 2**32}, {"split": "80/10/20"}])
def test_data_selection_error_names_parameter_and_value(option):
    ((name, value),) = option.items()
    with pytest.raises(ArtsimError, match=f"{name} must .* got {value!r}"):
        DataSelection("example", **option)
