"""Block Gradio's unused routes, limit request bodies, and keep each upload apart from others."""

import re
import shutil

from gradio.route_utils import upload_fn
from gradio.routes import file_upload_statuses
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import request_response
from starlette.types import ASGIApp, Receive, Scope, Send

from artsim.ui.limits import Limits
from artsim.ui.uploads import create_scratch_directory, get_upload_directory

# These routes fetch a URL, run ffmpeg on an upload, or publish a session's inputs.
_UNUSED_ROUTES = re.compile(r"/gradio_api/(file[=/]\s*https?:|proxy=|process_rec|deep_link)", re.I)
_UPLOAD_ROUTE = re.compile(r"/gradio_api/upload$")  # like Starlette's, it allows a final newline


class RequestFilterMiddleware:
    """Responds 403 on unused routes, 413 above `limits`, and 507 below `min_free_gigabytes`."""

    def __init__(self, app: ASGIApp, limits: Limits, min_free_gigabytes: float) -> None:
        self._app = RequestBodyLimitMiddleware(app, limits.max_request_kilobytes * 1000)
        self._limits, self._min_free_bytes = limits, min_free_gigabytes * 1e9

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        handler: ASGIApp = self._app
        if _UNUSED_ROUTES.search(path):
            handler = PlainTextResponse("Not available.", 403)
        elif _UPLOAD_ROUTE.search(path) and scope.get("method") == "POST":
            handler = request_response(self._receive_upload)
        await handler(scope, receive, send)

    async def _receive_upload(self, request: Request) -> Response:
        """Replaces Gradio's route, which puts identical files from any user in one directory."""
        if shutil.disk_usage(get_upload_directory()).free < self._min_free_bytes:
            message = "The server has too little disk space for uploads. Try again later."
            return PlainTextResponse(message, 507)
        upload_id = request.query_params.get("upload_id")
        try:
            paths, _, _ = await upload_fn(
                request,
                str(create_scratch_directory()),
                self._limits.max_upload_megabytes * 2**20,
                upload_id,
                upload_progress=file_upload_statuses if upload_id else None,
            )
        except MultiPartException as error:
            is_too_large = "maximum allowed size" in error.message
            return PlainTextResponse(error.message, 413 if is_too_large else 400)
        except HTTPException as error:
            return PlainTextResponse(error.detail, error.status_code)
        return JSONResponse(paths)
