"""Draw the canvas that was judged, and the regions that an origin finding rests on."""

from PIL import Image, ImageDraw

from artsim.ai_detection.inference import OriginFinding, Polygon

_MAX_SIZE = 720
_SUPERSAMPLING = 2  # Pillow does not antialias lines
_CANVAS_COLOR = (0, 230, 255)
_REGION_COLOR = (255, 225, 25)


def render_origin_evidence(image: Image.Image, origin: OriginFinding) -> Image.Image | None:
    """Return None if there is nothing to mark. `image` is the examined one."""
    if not (origin.canvas or origin.regions):
        return None
    scale = _SUPERSAMPLING * _MAX_SIZE / max(image.size)
    width, height = (max(_SUPERSAMPLING, round(length * scale)) for length in image.size)
    marked = image.resize((width, height))

    def convert_to_pixels(polygon: Polygon) -> list[tuple[float, float]]:
        return [(x * width, y * height) for x, y in (*polygon, polygon[0])]

    if origin.regions:  # darken everything else, so that the marks stay visible inside
        shade = Image.new("L", marked.size, 110)
        for region in origin.regions:
            ImageDraw.Draw(shade).polygon(convert_to_pixels(region), fill=0)
        marked.paste("black", mask=shade)
    outlines = [(origin.canvas, _CANVAS_COLOR)] if origin.canvas else []
    for polygon, color in outlines + [(region, _REGION_COLOR) for region in origin.regions]:
        for fill, line_width in (((20, 20, 20), 10), (color, 6)):
            ImageDraw.Draw(marked).line(convert_to_pixels(polygon), fill, line_width, "curve")
    return marked.reduce(_SUPERSAMPLING)
