"""Write PDFs in raw syntax, for constructs that no PDF library's interface produces."""

import zlib

from tests.images.helpers import encode_image


class PdfBuilder:
    def __init__(self):
        self._objects = [b"<< /Type /Catalog /Pages 2 0 R >>", b"", b""]  # 3 is the resources
        self._resources = {"XObject": [], "Pattern": []}
        self._pages = []

    def add_object(self, entries, data=None, resource_type=None):
        """Return the object's number. A resource is named `/R` plus that number."""
        if data is None:
            self._objects.append(f"<< {entries} >>".encode())
        else:
            data = data.encode() if isinstance(data, str) else data
            header = f"<< {entries} /Length {len(data)} >> stream\n".encode()
            self._objects.append(header + data + b"\nendstream")
        number = len(self._objects)
        if resource_type:
            self._resources[resource_type].append(f"/R{number} {number} 0 R")
        return number

    def add_image(self, image, entries="", jpeg=None):
        """Store `image` losslessly if it has alpha, which becomes a soft mask, or else as JPEG."""
        if image.mode == "RGBA":
            entries += f" /SMask {self.add_image(image.getchannel('A'))} 0 R /Filter /FlateDecode"
            data = zlib.compress(image.convert("RGB").tobytes())
        else:
            entries += " /Filter /DCTDecode"
            data = jpeg or encode_image(image, "JPEG", quality=95)
        entries += f" /Subtype /Image /Width {image.width} /Height {image.height}"
        entries += (
            f" /BitsPerComponent 8 /ColorSpace /Device{'Gray' if image.mode == 'L' else 'RGB'}"
        )
        return self.add_object(entries, data, "XObject")

    def draw_image(self, image, left=100, bottom=400, scale=1, **options):
        """Return the content that draws `image` at `scale` points per pixel."""
        matrix = f"{image.width * scale} 0 0 {image.height * scale} {left} {bottom}"
        return f" q {matrix} cm /R{self.add_image(image, **options)} Do Q "

    def add_form(self, content, entries="/BBox [0 0 999 999]"):
        return self.add_object(f"/Subtype /Form /Resources 3 0 R {entries}", content, "XObject")

    def add_page(self, content, entries="", size=(595.3, 841.9)):
        entries += f" /MediaBox [0 0 {size[0]} {size[1]}] /Resources 3 0 R"
        entries += f" /Type /Page /Parent 2 0 R /Contents {self.add_object('', content)} 0 R"
        self._pages.append(f"{self.add_object(entries)} 0 R")
        return self

    def build(self):
        pages = f"/Type /Pages /Count {len(self._pages)} /Kids [{' '.join(self._pages)}]"
        resources = [f"/{key} << {' '.join(names)} >>" for key, names in self._resources.items()]
        resources.append("/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>")
        self._objects[1:3] = (f"<< {text} >>".encode() for text in (pages, " ".join(resources)))
        data, table = bytearray(b"%PDF-1.6\n"), ["0000000000 65535 f "]
        for number, body in enumerate(self._objects, 1):
            table.append(f"{len(data):010} 00000 n ")
            data += b"%d 0 obj %b endobj\n" % (number, body)
        trailer = f"trailer << /Root 1 0 R /Size {len(table)} >>"
        lines = ["xref", f"0 {len(table)}", *table, trailer, "startxref", str(len(data)), "%%EOF"]
        return bytes(data) + "\n".join(lines).encode()
