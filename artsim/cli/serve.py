"""`artsim serve`, which a bare `artsim` runs too, and `artsim servers`."""

import os
import signal
import sys
import webbrowser
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from artsim.cli.output import JsonFlag, print_json, show_progress_bar
from artsim.runtime.device import is_zerogpu
from artsim.runtime.errors import USER_ERRORS, format_error


def register_commands(app: typer.Typer) -> None:
    app.command("serve")(serve_workbench)
    app.command("servers")(print_servers)

    @app.callback(invoke_without_command=True)
    def serve_by_default(context: typer.Context) -> None:
        if context.invoked_subcommand is None:
            serve_workbench()


def serve_workbench(
    host: Annotated[
        str | None,
        typer.Option(help="Address to listen on. Any but loopback serves the visitors' page."),
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="Default: GRADIO_SERVER_PORT, or the first free from 7860.")
    ] = None,
    share: Annotated[
        bool, typer.Option("--share", help="Make a public link for visitors.")
    ] = False,
    visitors: Annotated[
        bool, typer.Option("--visitors", help="Serve the visitors' page, as behind a proxy.")
    ] = False,
) -> None:
    """Serve the workbench. The owner signs in with its token, or if hosted with ARTSIM_PASSWORD."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    if is_zerogpu():
        os.environ["ARTSIM_DEVICE"] = "cpu"
    from artsim.deployment.bundle import unpack_bundle
    from artsim.ui.server import LOOPBACK_HOSTS, ServerConfig, is_space, launch_server

    with show_progress_bar() as progress:
        unpack_bundle(progress)

    default_host = os.environ.get("GRADIO_SERVER_NAME") or (
        "0.0.0.0" if is_space() else LOOPBACK_HOSTS[0]
    )
    password = os.environ.pop("ARTSIM_PASSWORD", "")  # jobs need not inherit it
    config = ServerConfig(host or default_host, port, share, visitors, password)
    page = launch_server(config)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that uploads are deleted
    with ExitStack() as exit_stack:
        url = str(page.share_url or page.local_url)
        if not config.is_public:
            url = _store_token(url, config.token, page.server_port, exit_stack)
        print(f"The workbench is at {url} (Ctrl+C stops it).", flush=True)
        _preload_models()
        page.block_thread()


def print_servers(as_json: JsonFlag = False) -> None:
    """Print the owner's link to each workbench that is running locally."""
    from artsim.runtime.token_files import list_servers

    for server in list_servers():
        print_json(vars(server)) if as_json else print(server.sign_in_url)


def _store_token(url: str, token: str, port: int, exit_stack: ExitStack) -> str:
    """Write the token files, open the browser if at a terminal, and return the sign-in URL."""
    from artsim.runtime.token_files import ServerRecord, write_token_files

    record = ServerRecord(url, token, os.getpid())
    try:
        redirect_path = exit_stack.enter_context(write_token_files(record, port))
    except OSError as error:  # a full or read-only home directory; the printed URL still works
        print(f"The token could not be stored. {format_error(error)}", file=sys.stderr)
    else:
        if sys.stdout.isatty():
            webbrowser.open(redirect_path.as_uri())
    return record.sign_in_url


def _preload_models() -> None:
    """Runs after the server has started, since a first start downloads and exports the encoders."""
    from artsim.encoders.encode import get_encoder_runner
    from artsim.encoders.graphs import release_graph_pages
    from artsim.encoders.registry import select_encoders
    from artsim.pipeline.indexing import open_indexed_collection
    from artsim.pipeline.registry import load_active_model
    from artsim.runtime.heap import trim_heap

    with show_progress_bar() as progress:
        open_indexed_collection(None, progress)
    with suppress(*USER_ERRORS):  # the first examination raises the same error, and shows it
        for encoder in select_encoders(load_active_model("origin").fields):
            get_encoder_runner(encoder)
    release_graph_pages()
    trim_heap()  # a first start has exported the encoders with torch
