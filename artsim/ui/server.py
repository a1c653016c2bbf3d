"""Serve the workbench: the visitors' page at /, and the owner's at /owner after signing in."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypedDict

import gradio as gr
from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from artsim.runtime.device import is_zerogpu
from artsim.ui.credentials import OwnerCredentials
from artsim.ui.html import join_markup, render_tag
from artsim.ui.limits import VISITOR_LIMITS, get_limits
from artsim.ui.owner_routing import OWNER_PATH, OwnerRoutingMiddleware
from artsim.ui.request_filter import RequestFilterMiddleware
from artsim.ui.shell import TAB_NAMES, build_page
from artsim.ui.sign_in_page import TOKEN_HINT
from artsim.ui.theme import create_theme, render_head
from artsim.ui.uploads import (
    LOCAL_EXPIRY_HOURS,
    PUBLIC_EXPIRY_HOURS,
    get_upload_directory,
    start_expiry_thread,
)

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_MIN_FREE_GIGABYTES = 2  # below this, only a local owner can upload


@dataclass(frozen=True)
class ServerConfig:
    host: str = LOOPBACK_HOSTS[0]
    port: int | None = None  # None uses GRADIO_SERVER_PORT, or the first free port from 7860
    share: bool = False
    visitors: bool = False  # serve the visitors' page on loopback, for a reverse proxy
    password: str = field(default="", repr=False)  # the owner's secret on a public server
    token: str = field(default_factory=lambda: secrets.token_hex(24), repr=False)  # on a local one

    @property
    def is_public(self) -> bool:
        is_requested = self.visitors or self.share or bool(self.password)
        return is_requested or self.host not in LOOPBACK_HOSTS or is_space()

    @property
    def expiry_hours(self) -> int:
        return PUBLIC_EXPIRY_HOURS if self.is_public else LOCAL_EXPIRY_HOURS


class _AppOptions(TypedDict):
    """The options that both `Blocks.launch` and `mount_gradio_app` take."""

    max_file_size: str
    show_error: bool
    enable_monitoring: bool
    run_history: bool
    ssr_mode: bool
    mcp_server: bool
    pwa: bool
    theme: gr.themes.Base
    head: str
    footer_links: list[Literal["api", "gradio", "settings", "runs"] | dict[str, str]]


def is_space() -> bool:
    return os.environ.get("SYSTEM") == "spaces" or "SPACE_ID" in os.environ


def launch_server(config: ServerConfig, tabs: Sequence[str] = TAB_NAMES) -> gr.Blocks:
    """Start the server in a background thread, and return the visitors' page."""
    get_upload_directory()  # sets GRADIO_TEMP_DIR, which components read on construction
    # Even with monitoring off, Gradio would aggregate all past requests after each new one.
    os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(10**12)
    os.environ["GRADIO_ANALYTICS_MAX_EVENTS"] = "100"
    middleware: list[Middleware] = []
    app_kwargs: dict[str, object] = {"middleware": middleware}
    if not config.is_public:
        # A different Host header means that the request came by a tunnel or by DNS rebinding.
        middleware.append(Middleware(TrustedHostMiddleware, allowed_hosts=LOOPBACK_HOSTS))
    if secret := config.password if config.is_public else config.token:
        owner_app = _create_owner_app(config, tabs)
        credentials = OwnerCredentials(secret, is_token=not config.is_public)
        middleware.append(Middleware(OwnerRoutingMiddleware, owner_app, credentials))
        app_kwargs["lifespan"] = owner_app.router.lifespan_context
    middleware.append(Middleware(RequestFilterMiddleware, get_limits(False), _MIN_FREE_GIGABYTES))
    page = build_page(False, _render_visitor_notice(config), tabs)
    page.launch(
        server_name=config.host,
        server_port=config.port,
        share=config.share,
        prevent_thread_lock=True,
        quiet=True,
        state_session_capacity=500,
        app_kwargs=app_kwargs,
        **_create_app_options(is_owner=False),
    )
    start_expiry_thread(config.expiry_hours)
    return page


def _create_owner_app(config: ServerConfig, tabs: Sequence[str]) -> FastAPI:
    """Mount the owner's page on its own app, so that the visitors' app has no owner handlers."""
    min_free_gigabytes = _MIN_FREE_GIGABYTES if config.is_public else 0
    request_filter = Middleware(RequestFilterMiddleware, get_limits(True), min_free_gigabytes)
    page = build_page(True, _format_owner_notice() if config.is_public else "", tabs)
    page.state_session_capacity = 500
    return gr.mount_gradio_app(
        FastAPI(openapi_url=None, middleware=[request_filter]),
        page,
        OWNER_PATH,
        **_create_app_options(is_owner=True),
    )


def _create_app_options(is_owner: bool) -> _AppOptions:
    return {
        "max_file_size": f"{get_limits(is_owner).max_upload_megabytes}mb",
        "show_error": is_owner,
        "enable_monitoring": False,
        "run_history": False,
        "ssr_mode": False,
        "mcp_server": False,
        "pwa": False,
        "theme": create_theme(),
        "head": render_head(),
        "footer_links": ["api", "settings"],
    }


def _render_visitor_notice(config: ServerConfig) -> str:
    expiry = (
        f"{config.expiry_hours * 60} minutes"
        if config.is_public
        else f"{config.expiry_hours} hours"
    )
    host = "this Space's server at Hugging Face" if is_space() else "the computer that serves it"
    route = ", by way of Gradio's share service" if config.share else ""
    text = (
        f"What you upload to this page goes to {host}{route}, and is deleted after "
        f"{expiry}. Other visitors cannot see it. A file may have up to "
        f"{VISITOR_LIMITS.max_upload_megabytes} MB. "
    )
    sign_in_link = render_tag("a", "Owner's sign-in", href="owner/", target="_blank")
    if not config.is_public:
        question = render_tag("strong", "This is the visitors' page. Is the workbench yours? ")
        return join_markup([question, TOKEN_HINT, sign_in_link, ". ", text])
    return join_markup([text, sign_in_link if config.password else None])


def _format_owner_notice() -> str:
    minutes = PUBLIC_EXPIRY_HOURS * 60
    notice = f"Uploads are deleted after {minutes} minutes. Visitors see only what you publish."
    if is_space():
        notice += " A restart wipes this Space's disk, so export what you want to keep."
    if is_zerogpu():
        notice += " ZeroGPU lends its GPU only for generating: training runs on the processor."
    return notice
