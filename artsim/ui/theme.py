"""The theme and static files. Gradio bundles the only web font, so no other host is contacted."""

from pathlib import Path

import gradio as gr
from gradio.themes.utils.fonts import LocalFont

_STATIC_DIRECTORY = Path(__file__).parent / "static"


def render_head() -> str:
    """Inline the static files. The styles go here because Gradio rewrites its `css` argument."""
    styles, scripts = _read_static_files("*.css"), _read_static_files("*.js")
    return f"<style>{styles}</style><script>{scripts}</script>"


def _read_static_files(pattern: str) -> str:
    paths = sorted(_STATIC_DIRECTORY.glob(pattern))
    return "".join(path.read_text(encoding="utf-8") for path in paths)


def create_theme() -> gr.themes.Base:
    return gr.themes.Base(
        primary_hue="sky",
        secondary_hue="sky",
        neutral_hue="stone",
        radius_size="sm",
        text_size="lg",
        font=[LocalFont("Source Sans Pro", (400, 700)), "system-ui", "sans-serif"],
        font_mono=["ui-monospace", "Consolas", "monospace"],
    ).set(
        body_background_fill="#faf8f4",
        body_background_fill_dark="#171513",
        body_text_color_subdued="*neutral_600",
        body_text_color_subdued_dark="*neutral_400",
        background_fill_secondary="#f0ece4",
        background_fill_secondary_dark="#24211e",
        block_background_fill_dark="#1f1c1a",
        block_label_text_color="*neutral_600",
        block_title_text_color="*neutral_700",
        border_color_primary="#ddd7cb",
        color_accent="*primary_600",
        button_primary_background_fill="*primary_800",
        button_primary_background_fill_hover="*primary_700",
        button_primary_background_fill_dark="*primary_700",
        button_primary_background_fill_hover_dark="*primary_600",
        button_secondary_background_fill="#e9e4d9",
        button_secondary_background_fill_dark="*neutral_700",
        button_large_text_size="*text_md",
    )
