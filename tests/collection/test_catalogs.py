"""Catalogs as museums' systems and spreadsheets write them. No image is decoded."""

import csv
from contextlib import ExitStack

import openpyxl
import pytest

from artsim.collection.artists import normalize_artist_name
from artsim.collection.importers.local import SourceScan
from artsim.collection.records import Record
from artsim.collection.report import IgnoredItem
from artsim.runtime.errors import ArtsimError

ARTIST = "Berthe Morisot"


def scan_directory(directory, *image_names, columns=None):
    """Return the records by file name, and the scan."""
    for name in image_names:
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).touch()
    with ExitStack() as stack:
        scan = SourceScan([directory], stack, columns)
    return {entry.record.file: entry.record for entry in scan.list_entries()}, scan


def write_csv(directory, *rows):
    with (directory / "list.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def read_row(directory, cells, **options):
    """Return the record of a.jpg, given one row as a dictionary."""
    write_csv(directory, cells, cells.values())
    records, scan = scan_directory(directory, "a.jpg", **options)
    assert not scan.skipped
    return records["a.jpg"]


@pytest.mark.parametrize(
    "header",
    [
        "File|Artist(s)|Title of work|Year|Inv. no.",
        "file|Dublin Core:Creator|Dublin Core:Title|Dublin Core:Date|Dublin Core:Identifier",
        "Image file name|Artist/Maker|Title (English)|Date made|Accession #",
        "Datei|Künstler*in|Titel|Jahr|Inv.-Nr.",
        "Fichier|Artiste|Titre de l'œuvre|Année|N° d'inventaire",
        "Bestandsnaam|Vervaardiger|Titel|Datering|Objectnummer",
        "fileName|dc.creator|dcterms:title|displayDate|objectNumber",
        "Digital asset|Name of artist|Object Title|Creation date|Museum number",
    ],
)
def test_catalog_maps_headers_to_fields(tmp_path, header):
    cells = dict(zip(header.split("|"), ["a.jpg", ARTIST, "Cradle", "1872", "007"], strict=True))
    assert read_row(tmp_path, cells) == Record(
        file="a.jpg", artist=ARTIST, title="Cradle", year="1872", inventory_number="007"
    )


def test_catalog_keeps_every_other_column(tmp_path):
    kept = {"id": "9", "Date acquired": "1930", "Image credit": "Studio", "Note": "x" * 200_000}
    artist = f"{ARTIST} (French, 1841-1895)"
    record = read_row(tmp_path, {"file": "a.jpg", "Artist": artist, "": "extra", **kept})
    assert (record.artist, record.year) == (ARTIST, "")
    assert record.columns == {"Artist": artist, "Column 3": "extra", **kept}


@pytest.mark.parametrize("cell", ["NULL", "\\N", "#N/A", "NaN"])
def test_catalog_reads_null_as_empty(tmp_path, cell):
    record = read_row(tmp_path, {"file": "a.jpg", "artist": cell, "year": cell, "Rack": cell})
    assert record == Record(file="a.jpg", title="a")


@pytest.mark.parametrize(
    ("header", "cell", "expected"),
    [
        ("artistRole", "artist", "Lucas Cranach"),
        ("artistRole", "malarz", "Lucas Cranach"),
        ("artistRole", "after", "After Lucas Cranach"),
        ("Artist Prefix", "Painted by", "Lucas Cranach"),
        ("Artist Prefix", "Attributed to", "Attributed to Lucas Cranach"),
        ("Artist Suffix", "(?)", "Lucas Cranach (?)"),
        ("Qualifier", "podle", "Podle: Lucas Cranach"),
        ("Zuschreibung", "nach", "Nach Lucas Cranach"),
        ("Attribution", "Follower of Lucas Cranach", "Follower of Lucas Cranach"),
        ("Attribution", "Courtesy of the owner", "Lucas Cranach"),
    ],
)
def test_catalog_applies_a_qualifier_column(tmp_path, header, cell, expected):
    record = read_row(tmp_path, {"file": "a.jpg", "artist": "Lucas Cranach", header: cell})
    assert record.artist == expected
    is_same_artist = normalize_artist_name(expected) == normalize_artist_name("Cranach, Lucas")
    assert is_same_artist == (expected == "Lucas Cranach")


def test_catalog_reads_attribution_as_the_artist_only_beside_a_credit_line(tmp_path):
    cells = {"file": "a.jpg", "attributioninverted": "Morisot, Berthe", "attribution": ARTIST}
    record = read_row(tmp_path, cells | {"creditline": "Bequest"})
    assert (record.artist, record.credit) == (ARTIST, "Bequest")
    assert read_row(tmp_path, {"file": "a.jpg", "attribution": "Bequest"}).credit == "Bequest"


def test_catalog_applies_and_validates_column_overrides(tmp_path):
    cells = {"file": "a.jpg", "Author": "A cataloguer", "Wer": ARTIST, "Value": "9"}
    record = read_row(tmp_path, cells, columns={"wer": "artist", "Value": "ignore"})
    assert (record.artist, record.columns) == (ARTIST, {"Author": "A cataloguer"})
    with pytest.raises(ArtsimError, match="No catalogue has a column 'Was'"):
        read_row(tmp_path, cells, columns={"Was": "title"})
    with pytest.raises(ArtsimError, match="got 'painter'"):
        read_row(tmp_path, cells, columns={"Wer": "painter"})


@pytest.mark.parametrize(
    "url",
    [
        "https://museum.example/images/N/a%20b.jpg?width=800",
        "https://museum.example/iiif/a%20b/full/200,/0/default.jpg",
        "https://museum.example/get.ashx?command=getcontent&value=a+b.jpg",
    ],
)
def test_catalog_matches_an_image_url_to_a_local_file(tmp_path, url):
    other_url = "https://museum.example/other.jpg"
    write_csv(tmp_path, ["title", "thumbnailUrl"], ["Cradle", url], ["Other", other_url])
    records, scan = scan_directory(tmp_path, "scans/a b.jpg")
    assert records["scans/a b.jpg"].title == "Cradle" and not scan.skipped
    assert [row.get_cell("file") for row in scan.remote_rows] == [other_url]


@pytest.mark.parametrize("separator", ["|", "; ", ", ", "\n", " "])
def test_catalog_splits_several_views_in_one_cell(tmp_path, separator):
    cell = separator.join(["x/7 recto.jpg", "x/7 verso.jpg", "x/7 lost.jpg"])
    write_csv(tmp_path, ["file", "artist"], [cell, ARTIST], ["a; b.jpg", "Manet"])
    records, scan = scan_directory(tmp_path, "a; b.jpg", "x/7 recto.jpg", "x/7 verso.jpg")
    assert [record.artist for record in records.values()] == ["Manet", ARTIST, ARTIST]
    assert [item.file for item in scan.skipped] == ["x/7 lost.jpg"]


def test_catalog_matches_numbered_columns_inventory_numbers_and_lost_zeros(tmp_path):
    rows = [["a.jpg", "b.jpg", "1", "Views"], ["", "", "SK-A-3", "Number"], ["17", "", "", "Zeros"]]
    write_csv(tmp_path, ["Image 1", "Image 2", "Object number", "Title"], *rows)
    records, _ = scan_directory(tmp_path, "a.jpg", "b.jpg", "sk_a_3.tif", "0017.jpg")
    titles = {file: record.title for file, record in records.items()}
    assert titles == {
        "a.jpg": "Views",
        "b.jpg": "Views",
        "sk_a_3.tif": "Number",
        "0017.jpg": "Zeros",
    }


def test_workbook_gives_every_sheet_merged_cells_links_and_leading_zeros(tmp_path):
    workbook = openpyxl.Workbook()
    sheets = {
        "Cover": [["Title", "Loans"], ["File", "list.xlsx"], ["Date", "May"]],
        "Oils": [
            ["Loans"],
            ["Artist", "File", "Inv. no.", "Link"],
            [ARTIST, "a.jpg", 17, "View"],
            [None, "Photo"],
        ],
        "Prints": [
            ["Datei", "Titel", "Link"],
            ["c.jpg", "Swan", '=HYPERLINK("https://m.example/3","View")'],
        ],
        "Shows": [["Inv. no.", "Title"], ["0017", "Salon"]],
        "Draft": [["File", "Title"], ["a.jpg", "Outdated"]],
    }
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    oils, workbook["Draft"].sheet_state = workbook["Oils"], "hidden"
    oils.merge_cells("A1:D1")
    oils.merge_cells("A3:A4")
    oils["C3"].number_format = "0000"
    oils["D3"].hyperlink, oils["B4"].hyperlink = "https://m.example/1", "file:///C:/Scans/b%202.jpg"
    workbook.save(tmp_path / "list.xlsx")
    records, scan = scan_directory(tmp_path, "a.jpg", "b 2.jpg", "c.jpg")
    first, second, third = records.values()
    assert (first.artist, second.artist, third.title) == (ARTIST, ARTIST, "Swan")
    assert (first.inventory_number, first.title, first.columns["Title"]) == ("0017", "a", "Salon")
    assert (first.page, third.page) == ("https://m.example/1", "https://m.example/3")
    assert sorted(item.file for item in scan.skipped) == [
        f"list.xlsx, sheet {n}" for n in ("Cover", "Draft")
    ]
    assert all(isinstance(item, IgnoredItem) for item in scan.skipped)


ADLIB_RECORDS = {
    "unstructured": """
        <creator>Morisot, Berthe</creator><creator>Manet</creator>
        <creator.qualifier/><creator.qualifier>naar</creator.qualifier>
        <title>Cradle</title><material>canvas</material>
        <production.date.start>1871</production.date.start>
        <production.date.end>1872</production.date.end>
        <reproduction.reference>a.jpg</reproduction.reference>
        <reproduction.reference>b</reproduction.reference>""",
    "grouped": """
        <Parts><parts_reference><title>Frame</title></parts_reference></Parts>
        <Production><creator><name>Morisot, Berthe</name></creator></Production>
        <Production><creator>Manet</creator><creator.qualifier>naar</creator.qualifier></Production>
        <Title><title><value lang="en-GB">Cradle</value></title></Title>
        <Material><material><term>canvas</term></material></Material>
        <Production_date><production.date.start>1871</production.date.start>
        <production.date.end>1872</production.date.end></Production_date>
        <Reproduction><reproduction.identifier_URL>\\\\host\\a.jpg</reproduction.identifier_URL>
        </Reproduction>
        <Reproduction><reproduction.reference>b.jpg</reproduction.reference></Reproduction>""",
}


@pytest.mark.parametrize("layout", ADLIB_RECORDS)
def test_adlib_export_pairs_each_creator_with_its_qualifier(tmp_path, layout):
    (tmp_path / "export.xml").write_text(
        f"""<adlibXML><recordList>
        <record><object_number>RF 2849</object_number>{ADLIB_RECORDS[layout]}</record>
        <record><creator>Manet</creator><creator.qualifier>naar</creator.qualifier>
        <reproduction.reference>c.jpg</reproduction.reference></record></recordList></adlibXML>""",
        "utf-16",
    )
    records, scan = scan_directory(tmp_path, "a.jpg", "b.jpg", "c.jpg")
    assert [r.artist for r in records.values()] == ["Morisot, Berthe"] * 2 + ["Naar Manet"]
    record = records["b.jpg"]
    assert (record.title, record.year, record.inventory_number) == (
        "Cradle",
        "1871–1872",
        "RF 2849",
    )
    assert {"material": "canvas", "creator (2)": "Manet"}.items() <= record.columns.items()
    assert not scan.skipped


def build_lido_record(file_name, qualifier):
    def build_event(type_xml, name, extra_xml=""):
        return f"""<eventSet><event><eventType>{type_xml}</eventType><eventActor><actorInRole>
            <actor><nameActorSet><appellationValue>{name}</appellationValue></nameActorSet></actor>
            {extra_xml}</actorInRole></eventActor>
            <eventDate><date><earliestDate>{len(name)}00</earliestDate></date></eventDate>
            </event></eventSet>"""

    production = "<conceptID>http://terminology.lido-schema.org/lido00007</conceptID>"
    qualifier_xml = f"<attributionQualifierActor>{qualifier}</attributionQualifierActor>"
    return f"""<lido><descriptiveMetadata><objectIdentificationWrap>
        <titleWrap><titleSet><appellationValue l:pref="alternate">Berceau</appellationValue>
        <appellationValue l:pref="preferred">Cradle</appellationValue></titleSet></titleWrap>
        <repositoryWrap><repositorySet><workID>RF 2849</workID></repositorySet></repositoryWrap>
        </objectIdentificationWrap><eventWrap>{build_event("<term>Acquisition</term>", "A donor")}
        {build_event(production, ARTIST, qualifier_xml)}</eventWrap></descriptiveMetadata>
        <administrativeMetadata><resourceWrap><resourceSet><resourceRepresentation>
        <linkResource>https://museum.example/{file_name}</linkResource></resourceRepresentation>
        <rightsResource><rightsType><term>CC0</term></rightsType></rightsResource>
        </resourceSet></resourceWrap></administrativeMetadata></lido>"""


def test_lido_export_gives_the_production_event_and_keeps_the_rest(tmp_path):
    namespace = '"http://www.lido-schema.org"'
    body = build_lido_record("a.jpg", "") + build_lido_record("b.jpg", "circle of")
    document = f"<lidoWrap xmlns={namespace} xmlns:l={namespace}>{body}</lidoWrap>"
    (tmp_path / "export.xml").write_text(document)
    (tmp_path / "settings.xml").write_text("<settings/>")
    records, scan = scan_directory(tmp_path, "a.jpg", "b.jpg")
    record = records["a.jpg"]
    assert (record.artist, record.title, record.year) == (ARTIST, "Cradle", "1400")
    assert (record.inventory_number, record.licence) == ("RF 2849", "CC0")
    assert {"Berceau", "A donor"} <= set(record.columns.values())
    assert records["b.jpg"].artist == f"Circle of {ARTIST}"
    assert [item.file for item in scan.skipped] == ["settings.xml"]
    (tmp_path / "export.xml").write_text(document[:-30])
    with pytest.raises(ArtsimError, match=r"export\.xml is not valid XML: .* line \d+"):
        scan_directory(tmp_path)
