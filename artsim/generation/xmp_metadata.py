"""Save generated images as JPEG, with the generation parameters in XMP metadata."""

import re
from pathlib import Path
from xml.sax.saxutils import escape

from PIL import Image

from artsim import __version__
from artsim.generation.engines import GenerationTask, format_engine_label
from artsim.generation.settings import GenerationSettings
from artsim.runtime.files import write_atomically

DIGITAL_SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"

_XMP_PACKET_TEMPLATE = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/"
 xmlns:artsim="urn:artsim:generation:1#">
{}
</rdf:Description>
</rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>"""
_INVALID_XML_CHARACTERS = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def save_generated_image(
    image: Image.Image, path: Path, task: GenerationTask, settings: GenerationSettings
) -> None:
    properties = {
        "Iptc4xmpExt:DigitalSourceType": DIGITAL_SOURCE_TYPE,
        "Iptc4xmpExt:AISystemUsed": format_engine_label(settings),
        "Iptc4xmpExt:AIPromptInformation": task.prompt,
        "xmp:CreatorTool": f"artsim {__version__}",
        "artsim:Engine": settings.chosen_engine,
        "artsim:Seed": task.seed,
        "artsim:Level": task.level,
        "artsim:Strength": settings.strength_at(task.level),
        "artsim:Steps": settings.chosen_steps,
    }
    if settings.chosen_engine == "sdxl":
        properties["artsim:Guidance"] = settings.guidance
    elements = (
        f"<{name}>{escape(_INVALID_XML_CHARACTERS.sub(' ', str(value)[:2000]))}</{name}>"
        for name, value in properties.items()
    )
    save_jpeg(image, path, _XMP_PACKET_TEMPLATE.format("\n".join(elements)).encode())


def save_jpeg(image: Image.Image, path: Path, xmp: bytes = b"") -> None:
    """Originals and variants share these options, so compression does not leak the label."""
    with write_atomically(path) as temporary_path:
        image.save(temporary_path, "JPEG", quality=95, subsampling=0, xmp=xmp)
