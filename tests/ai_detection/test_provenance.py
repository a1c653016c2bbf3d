import html
import io
import json
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, PngImagePlugin

from artsim.ai_detection.provenance import Provenance, read_provenance
from artsim.ai_detection.provenance.generators import read_generator_settings
from artsim.ai_detection.provenance.records import MAX_TEXT_LENGTH

PROMPT = "a wheat field, 麦畑"
A1111_SETTINGS = (
    f"{PROMPT}\nNegative prompt: blur\nSteps: 20, Sampler: Euler, Seed: 1, Model: oils-v2"
)
MIDJOURNEY_CAPTION = f"{PROMPT} Job ID: 0f8fad5b-d9cb-469f-a165-70867728950e"
COMFYUI_GRAPH = {
    "1": {"class_type": "CLIPTextEncode", "inputs": {"text": "blur"}},
    "2": {"class_type": "CLIPTextEncode", "inputs": {"text": PROMPT}},
    "3": {"class_type": "ControlNetApply", "inputs": {"conditioning": ["2", 0]}},
    "4": {"class_type": "KSampler", "inputs": {"negative": ["1", 0], "positive": ["3", 0]}},
    "5": {"class_type": "CheckpointLoaderSimple", "inputs": {"ckpt_name": "oils-v2"}},
}
SOURCE_TYPE_PREFIX = "http://cv.iptc.org/newscodes/digitalsourcetype/"


def encode_image(image_format, **options):
    Image.new("RGB", (48, 40), "teal").save(buffer := io.BytesIO(), image_format, **options)
    return buffer.getvalue()


def encode_png(deflate=False, **texts):
    info = PngImagePlugin.PngInfo()
    for key, text in texts.items():
        info.add_text(key, text if isinstance(text, str) else json.dumps(text), zip=deflate)
    return encode_image("PNG", pnginfo=info)


def encode_with_exif(image_format, comment=None, **tags):
    exif = Image.Exif()
    exif.update({ExifTags.Base[name]: value for name, value in tags.items()})
    if comment:
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.UserComment: comment}
    return encode_image(image_format, exif=exif.tobytes())


def encode_with_xmp(image_format, body):
    xmp = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF>{body}</rdf:RDF></x:xmpmeta>'
    if image_format == "PNG":
        return encode_png(**{"XML:com.adobe.xmp": xmp})
    if image_format == "TIFF":
        return encode_image(image_format, tiffinfo={700: xmp.encode()})
    return encode_image(image_format, xmp=xmp.encode())


def encode_png_with_trailing_chunk(chunk_type, body):
    data, chunk = encode_image("PNG"), chunk_type + body
    encoded_chunk = struct.pack(">I", len(body)) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return data[:-12] + encoded_chunk + data[-12:]


SD_GENERATOR, COMFYUI_GENERATOR = "Stable Diffusion (oils-v2)", "ComfyUI (oils-v2)"
INVOKEAI_SETTINGS = {"positive_prompt": PROMPT, "model": {"name": "oils-v2"}}
INVOKEAI_2_SETTINGS = {"model_weights": "oils-v2", "image": {"prompt": [{"prompt": PROMPT}]}}
XMP_DESCRIPTION = (
    f"<dc:description><rdf:Alt><rdf:li>{MIDJOURNEY_CAPTION}</rdf:li></rdf:Alt></dc:description>"
)
SWARMUI_JSON = json.dumps({"sui_image_params": {"prompt": PROMPT, "model": "oils-v2"}})
FOOOCUS_SETTINGS = {"prompt": PROMPT, "base_model": "oils-v2", "version": "Fooocus v2.5.0"}
EASY_DIFFUSION_SETTINGS = {"prompt": PROMPT, "use_stable_diffusion_model": "oils-v2"}
DRAW_THINGS_JSON = json.dumps({"c": PROMPT, "model": "oils-v2", "sampler": "DDIM", "seed": 1})
GENERATED_XMP = (
    f"<x:xmpmeta><e:DigitalSourceType>{SOURCE_TYPE_PREFIX}trainedAlgorithmicMedia"
    f"</e:DigitalSourceType><e:AISystemUsed>Dreamer</e:AISystemUsed>"
    f"<e:AIPromptInformation>{PROMPT}</e:AIPromptInformation></x:xmpmeta>"
).encode()


def encode_comment(image_format, settings):
    text = settings if isinstance(settings, str) else json.dumps(settings)
    return encode_with_exif(image_format, b"UNICODE\0" + text.encode("utf-16-le"))


def encode_raw_profile(profile_type, data):
    text = f"\n{profile_type}\n{len(data)}\n{data.hex(chr(10), 36)}\n"
    return encode_png(deflate=True, **{f"Raw profile type {profile_type}": text})


def encode_jpeg_xl(box_type, content):
    container = imagecodecs.jpegxl_encode(np.zeros((40, 48), np.uint8), usecontainer=True)
    return bytes(container) + struct.pack(">I4s", 8 + len(content), box_type) + content


A1111_EXIF = Image.open(io.BytesIO(encode_comment("JPEG", A1111_SETTINGS))).info["exif"]
DECLARED_FILES = {
    "swarmui png": (encode_png(parameters=SWARMUI_JSON, prompt=COMFYUI_GRAPH), "SwarmUI (oils-v2)"),
    "swarmui jpeg": (encode_comment("JPEG", SWARMUI_JSON), "SwarmUI (oils-v2)"),
    "fooocus png": (encode_png(parameters=FOOOCUS_SETTINGS), "Fooocus (oils-v2)"),
    "fooocus jpeg": (
        encode_with_exif("JPEG", UserComment=json.dumps(FOOOCUS_SETTINGS)),
        "Fooocus (oils-v2)",
    ),
    "easy diffusion png": (encode_png(**EASY_DIFFUSION_SETTINGS), "Easy Diffusion (oils-v2)"),
    "easy diffusion webp": (
        encode_comment("WEBP", EASY_DIFFUSION_SETTINGS),
        "Easy Diffusion (oils-v2)",
    ),
    "draw things": (
        encode_with_xmp("PNG", f"<exif:UserComment>{DRAW_THINGS_JSON}</exif:UserComment>"),
        "Draw Things (oils-v2)",
    ),
    "sampler settings": (
        encode_png(parameters={"prompt": PROMPT, "seed": 1, "num_inference_steps": 4}),
        "a diffusion model",
    ),
    "comfyui jpeg": (encode_comment("JPEG", COMFYUI_GRAPH), COMFYUI_GENERATOR),
    "comfyui wrapped": (
        encode_comment("WEBP", {"prompt": json.dumps(COMFYUI_GRAPH), "workflow": "{}"}),
        COMFYUI_GENERATOR,
    ),
    "comfyui jpeg tags": (
        encode_with_exif("JPEG", Make=f"Prompt: {json.dumps(COMFYUI_GRAPH)}"),
        COMFYUI_GENERATOR,
    ),
    "xmp raw profile": (encode_raw_profile("xmp", GENERATED_XMP), "Dreamer"),
    "exif raw profile": (encode_raw_profile("exif", A1111_EXIF), SD_GENERATOR),
    "jpeg xl exif": (encode_jpeg_xl(b"Exif", bytes(4) + A1111_EXIF[6:]), SD_GENERATOR),
    "jpeg xl brotli": (
        encode_jpeg_xl(b"brob", b"xml " + imagecodecs.brotli_encode(GENERATED_XMP)),
        "Dreamer",
    ),
    "psd": (b"8BPS" + bytes(50) + GENERATED_XMP, "Dreamer"),
    "a1111 png": (encode_png(parameters=A1111_SETTINGS), SD_GENERATOR),
    "a1111 deflated": (encode_png(deflate=True, parameters=A1111_SETTINGS), SD_GENERATOR),
    "a1111 late": (
        encode_png_with_trailing_chunk(b"iTXt", b"parameters\0\0\0\0\0" + A1111_SETTINGS.encode()),
        SD_GENERATOR,
    ),
    "a1111 jpeg": (
        encode_with_exif("JPEG", b"UNICODE\0" + A1111_SETTINGS.encode("utf-16-be")),
        SD_GENERATOR,
    ),
    "a1111 webp": (
        encode_with_exif("WEBP", b"UNICODE\0" + A1111_SETTINGS.encode("utf-16-le")),
        SD_GENERATOR,
    ),
    "a1111 png exif": (
        encode_with_exif("PNG", b"ASCII\0\0\0" + A1111_SETTINGS.encode()),
        SD_GENERATOR,
    ),
    "comfyui png": (encode_png(deflate=True, prompt=COMFYUI_GRAPH), COMFYUI_GENERATOR),
    "comfyui webp": (
        encode_with_exif("WEBP", Model=f"prompt:{json.dumps(COMFYUI_GRAPH)}"),
        COMFYUI_GENERATOR,
    ),
    "invokeai": (encode_png(invokeai_metadata=INVOKEAI_SETTINGS), "InvokeAI (oils-v2)"),
    "invokeai 2": (encode_png(**{"sd-metadata": INVOKEAI_2_SETTINGS}), "InvokeAI (oils-v2)"),
    "novelai": (
        encode_png(Software="NovelAI", Source="V4", Comment={"prompt": PROMPT}),
        "NovelAI (V4)",
    ),
    "midjourney png": (encode_png(Description=MIDJOURNEY_CAPTION), "Midjourney"),
    "midjourney xmp": (encode_with_xmp("JPEG", XMP_DESCRIPTION), "Midjourney"),
}
UNDECLARED_FILES = {
    "bare": encode_image("JPEG"),
    "camera": encode_with_exif(
        "JPEG", b"ASCII\0\0\0Steps: 20, up to the church", Make="Leica", Model="Q3"
    ),
    "editor": encode_png(Software="Adobe Photoshop", parameters="gamma 2.2", prompt="Describe it"),
    "caption": encode_png(Description="Oil on canvas, not Midjourney, NovelAI or Stable Diffusion"),
    "keyword": encode_with_xmp("JPEG", "<dc:subject>not trainedAlgorithmicMedia</dc:subject>"),
    "signed print": encode_with_exif("JPEG", ImageDescription="Signature: Vincent", Artist="Theo"),
    "scanner json": encode_comment("JPEG", {"prompt": "Place the sheet", "steps": 3}),
    "resized in comfyui": encode_png(prompt={"1": {"class_type": "ImageScale", "inputs": {}}}),
}


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    path = tmp_path_factory.mktemp("provenance") / "image"

    def read_bytes(data):
        path.write_bytes(data)
        return read_provenance(path)

    return read_bytes


@pytest.mark.parametrize("name", DECLARED_FILES)
def test_read_provenance_returns_generator_and_prompt_from_settings(reader, name):
    data, generator = DECLARED_FILES[name]
    provenance = reader(data)
    assert (provenance.declared_ai, provenance.generator, provenance.prompt) == (
        True,
        generator,
        PROMPT,
    )


@pytest.mark.parametrize("name", UNDECLARED_FILES)
def test_read_provenance_ignores_unrelated_metadata(reader, name):
    assert reader(UNDECLARED_FILES[name]) == Provenance()


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize(
    "template",
    [
        '<rdf:Description Iptc4xmpExt:DigitalSourceType="{}" xmp:CreatorTool="A &amp; B"/>',
        "<e:DigitalSourceType>{}</e:DigitalSourceType><x:CreatorTool>A &amp; B</x:CreatorTool>",
        "<e:DigitalSourceType rdf:resource='{}'/><e:AISystemUsed>A &amp; B</e:AISystemUsed>",
    ],
)
def test_read_provenance_parses_iptc_source_type_in_each_xmp_syntax(reader, image_format, template):
    for source_type in ("trainedAlgorithmicMedia", "compositeWithTrainedAlgorithmicMedia"):
        provenance = reader(
            encode_with_xmp(image_format, template.format(SOURCE_TYPE_PREFIX + source_type))
        )
        assert (provenance.declared_ai, provenance.source_type, provenance.generator) == (
            True,
            source_type,
            "A & B",
        )
    for source_type in ("digitalCapture", "algorithmicMedia", "algorithmicallyEnhanced"):
        provenance = reader(
            encode_with_xmp(image_format, template.format(SOURCE_TYPE_PREFIX + source_type))
        )
        assert (provenance.declared_ai, provenance.source_type, provenance.generator) == (
            False,
            source_type,
            "",
        )


@pytest.mark.parametrize(
    ("source_type", "is_edit"),
    [
        ("trainedAlgorithmicMedia", False),
        ("compositeWithTrainedAlgorithmicMedia", True),
        ("compositeSynthetic", True),
    ],
)
def test_read_provenance_separates_edit_from_generation(reader, source_type, is_edit):
    body = f"<e:DigitalSourceType>{SOURCE_TYPE_PREFIX}{source_type}</e:DigitalSourceType>"
    provenance = reader(encode_with_xmp("JPEG", body))
    assert (provenance.declared_ai, provenance.edited_with_ai) == (True, is_edit)
    with_settings = reader(encode_png(parameters=A1111_SETTINGS, **{"XML:com.adobe.xmp": body}))
    assert (with_settings.declared_ai, with_settings.edited_with_ai) == (True, False)


@pytest.mark.parametrize(("value", "is_declared"), [("1", True), ("3", False)])
def test_read_provenance_reads_tc260_label_in_each_location(reader, value, is_declared):
    label = {"Label": value, "ContentProducer": "0011STUDIO"}
    for data in (
        encode_with_xmp("JPEG", f"<TC260:AIGC>{html.escape(json.dumps(label))}</TC260:AIGC>"),
        encode_png(AIGC=label),
        encode_comment("JPEG", {"AIGC": label}),
    ):
        provenance = reader(data)
        assert provenance.standards[0].startswith("TC260 label")
        assert provenance.declared_ai == ("0011STUDIO" in provenance.generator) == is_declared


def test_read_provenance_recognizes_grok_signature(reader):
    tags = {"ImageDescription": "Signature: " + "Ab3+" * 40, "Artist": MIDJOURNEY_CAPTION[-36:]}
    provenance = reader(encode_with_exif("JPEG", **tags))
    assert (provenance.declared_ai, provenance.generator) == (True, "Grok")


def test_read_provenance_truncates_and_sanitizes_long_prompt(reader):
    prompt = reader(
        encode_png(deflate=True, parameters="\x1b[2J\u202e" + "sun " * 99_999 + A1111_SETTINGS)
    ).prompt
    assert len(prompt) == MAX_TEXT_LENGTH
    assert prompt.isprintable()


@settings(max_examples=400)
@given(
    st.sampled_from([data for data, _ in DECLARED_FILES.values()] + [encode_with_xmp("TIFF", "")]),
    st.data(),
)
@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow warns about corrupt EXIF
def test_read_provenance_does_not_raise_on_corrupt_file(reader, sample, data):
    corrupt, indices = bytearray(sample), st.integers(0, len(sample) - 1)
    for index, value in data.draw(st.lists(st.tuples(indices, st.integers(0, 255)), max_size=12)):
        corrupt[index] = value
    provenance = reader(corrupt[: data.draw(st.none() | indices)])
    assert (provenance.generator + provenance.prompt).isprintable()
    assert provenance.standards or not provenance.declared_ai


JSON_STRINGS = st.sampled_from(
    [
        *("1", "2", "inputs", "class_type", "KSampler", "positive", "text", "prompt", "model"),
        *("name", "image", "nodes", "type", "Comment", "Software", "NovelAI", "\ud800"),
    ]
)
JSON_VALUES = st.recursive(
    st.none() | st.integers() | JSON_STRINGS,
    lambda children: (
        st.lists(children, max_size=3) | st.dictionaries(JSON_STRINGS, children, max_size=4)
    ),
)


@settings(max_examples=200)
@given(JSON_VALUES, JSON_VALUES)
def test_read_generator_settings_does_not_raise_on_arbitrary_json(value, inputs):
    graph = {"1": {"class_type": "KSampler", "inputs": inputs}, "2": value}
    assert read_generator_settings({"prompt": json.dumps(graph)}).declared_ai
    for key in ("prompt", "workflow", "invokeai_metadata", "sd-metadata", "UserComment"):
        provenance = read_generator_settings({key: json.dumps(value)})
        assert provenance is None or (provenance.generator + provenance.prompt).isprintable()
