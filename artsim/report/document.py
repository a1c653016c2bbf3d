"""An A4 PDF document with a report's block types. Lengths are in mm."""

import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast

from fpdf import FPDF

from artsim.report.fonts import SANS, SERIF, find_font, has_glyph
from artsim.runtime.formatting import escape_surrogates

TEXT_COLOR, MUTED_COLOR, RULE_COLOR, BACKGROUND_COLOR = (
    (28, 25, 23),
    (95, 90, 85),
    (205, 200, 190),
    (243, 240, 234),
)
GAP = 4

# Font, size in points, and color.
_STYLES = {
    "title": (SERIF, 20, TEXT_COLOR),
    "heading": (SERIF, 13, TEXT_COLOR),
    "summary": (SERIF, 12, TEXT_COLOR),
    "lead": (SERIF, 10, TEXT_COLOR),
    "body": (SANS, 8.5, TEXT_COLOR),
    "note": (SANS, 8, MUTED_COLOR),
    "caption": (SANS, 6.8, MUTED_COLOR),
}
# Right-to-left, Indic and South-East Asian scripts, and combining marks. Shaping the rest is slow.
_NEEDS_SHAPING = re.compile("[\u0300-\u036f\u0590-\u109f\u1780-\u18af\ufb1d-\ufeff]")


class ReportDocument(FPDF):
    def __init__(self, footer: str) -> None:
        super().__init__(format="A4")
        self._footer_text = footer
        self._registered_fonts: list[Path] = []
        self.set_margins(18, 18)
        self.set_auto_page_break(True, 20)
        self.c_margin = 0
        self.set_draw_color(RULE_COLOR)
        self.set_fill_color(BACKGROUND_COLOR)
        self.alias_nb_pages("")  # or "{nb}" in a title would become a number
        self._register_font(SERIF)
        self._register_font(SANS)

    def footer(self) -> None:
        self.set_y(-14)
        text = self._apply_style(f"{self._footer_text} · page {self.page_no()}", "caption")
        self.cell(text=text)

    def set_title(self, title: str) -> None:
        super().set_title(escape_surrogates(title))

    def start_section(self, name: str, level: int = 0, strict: bool = True) -> None:
        super().start_section(escape_surrogates(name), level, strict)

    def add_paragraph(self, text: str, style: str = "body", space_after: float = 1.8) -> None:
        if text:
            self._write_lines(text, style, self.epw)
            self.ln(space_after)

    def add_heading(self, text: str, required_height: float = 25) -> None:
        """`required_height` must fit below the heading on the same page."""
        self.ensure_space(required_height + 14)
        self.ln(2)
        self.add_rule()
        self.add_paragraph(text, "heading")

    def add_rule(self) -> None:
        self.line(self.l_margin, self.y, self.w - self.r_margin, self.y)
        self.ln(2)

    def add_definition_list(self, rows: Iterable[tuple[str, str]]) -> None:
        for name, value in rows:
            if value:
                self.add_columns([(name, "note", 30), (value, "body", self.epw - 30)])
        self.ln(1.5)

    def add_columns(self, cells: Sequence[tuple[str, str, float]]) -> None:
        """`cells` holds (text, style, width). Only the last cell may span a page break."""
        self.ensure_space(max((self._measure_height(*cell) for cell in cells[:-1]), default=0) + 2)
        x, top, page, bottom = self.l_margin, self.y, self.page, self.y
        for text, style, width in cells:
            self.set_xy(x, top)
            self._write_lines(text, style, width - 2)
            x, bottom = x + width, max(bottom, self.y) if self.page == page else self.y
        self.set_y(bottom + 0.8)

    def add_image_row(
        self, items: Sequence[tuple[bytes, str]], height: float, column_count: int = 0
    ) -> None:
        """Draw uncropped JPEGs with their captions, in `column_count` equal columns."""
        column_count = column_count or len(items)
        width = (self.epw - GAP * (column_count - 1)) / column_count
        caption_height = max(
            self._measure_height(caption, "caption", width + 2) for _, caption in items
        )
        self.ensure_space(height + caption_height + 2)
        top = self.y
        for index, (jpeg, caption) in enumerate(items):
            x = self.l_margin + index * (width + GAP)
            self.rect(x, top, width, height, style="F")
            self.image(
                io.BytesIO(jpeg), x + 1, top + 1, width - 2, height - 2, keep_aspect_ratio=True
            )
            self.set_xy(x, top + height + 1)
            self._write_lines(caption, "caption", width)
        self.set_y(top + height + caption_height + 3)

    def ensure_space(self, height: float) -> None:
        if self.will_page_break(height):
            self.add_page()

    def _write_lines(self, text: str, style: str, width: float) -> None:
        text = self._apply_style(text, style)
        self.multi_cell(width, 1.4 * self.font_size, text, align="L", new_x="LMARGIN")

    def _measure_height(self, text: str, style: str, width: float) -> float:
        text = self._apply_style(text, style)
        line_height = 1.4 * self.font_size
        return cast(
            float, self.multi_cell(width - 2, line_height, text, dry_run=True, output="HEIGHT")
        )

    def _apply_style(self, text: str, style: str) -> str:
        font, size, color = _STYLES[style]
        text = unicodedata.normalize("NFC", escape_surrogates(text))
        text = "".join(self._ensure_glyph(character, font) for character in text)
        self.set_font(_get_family_name(font), size=size)
        self.set_text_color(color)
        self.set_text_shaping(bool(_NEEDS_SHAPING.search(text)))
        return text

    def _ensure_glyph(self, character: str, font: Path) -> str:
        if character == "\n" or has_glyph(font, character):
            return character
        if unicodedata.category(character) in ("Cc", "Cf"):
            return " " if character == "\t" else ""
        if not (fallback_font := find_font(character)):
            return f"[U+{ord(character):04X}]"  # visibly missing, never silently dropped
        self._register_font(fallback_font)
        return character

    def _register_font(self, font: Path) -> None:
        if font not in self._registered_fonts:
            self._registered_fonts.append(font)
            self.add_font(_get_family_name(font), fname=font)
            self.set_fallback_fonts(
                [_get_family_name(path) for path in self._registered_fonts[1:]], exact_match=False
            )


def _get_family_name(font: Path) -> str:
    return f"{font.stem}-font".lower()  # fpdf reads a final B or I as a style
