"""Route authenticated requests to the owner's app, and all others to the visitors' app.

Each page has its own path, because the two number their handlers differently: a tab that stays
open across a sign-in or a sign-out must never reach the other page's handlers.
Redirects are relative, so that they work behind a proxy.
"""

from urllib.parse import parse_qsl

from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import request_response
from starlette.types import ASGIApp, Receive, Scope, Send

from artsim.runtime.formatting import format_count
from artsim.ui.credentials import OwnerCredentials
from artsim.ui.sign_in_page import render_sign_in_page

OWNER_PATH = "/owner"
_MAX_FORM_BYTES = 10_000


class OwnerRoutingMiddleware:
    """The only way to `owner_app`, which expects paths below `OWNER_PATH`."""

    def __init__(self, app: ASGIApp, owner_app: ASGIApp, credentials: OwnerCredentials) -> None:
        self._visitor_app, self._owner_app, self._credentials = app, owner_app, credentials
        self._sign_in_app = RequestBodyLimitMiddleware(
            request_response(self._sign_in), _MAX_FORM_BYTES
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._select_app(Request(scope)) if scope["type"] == "http" else self._visitor_app
        await app(scope, receive, send)

    def _select_app(self, request: Request) -> ASGIApp:
        path, credentials = request.scope["path"], self._credentials
        has_query_token = credentials.is_valid_token(request.query_params.get("token", ""))
        header_token = request.headers.get("authorization", "").partition(" ")[2]
        has_token = has_query_token or credentials.is_valid_token(header_token)
        has_session = _get_session_id(request) in credentials.session_ids
        page_url = "./" if path == f"{OWNER_PATH}/" else "owner/"

        if has_query_token and path in ("/", OWNER_PATH, f"{OWNER_PATH}/"):
            return self._start_session(request, RedirectResponse(page_url, 303))
        if path == OWNER_PATH or (path == "/" and has_session and credentials.is_token):
            return RedirectResponse(page_url, 303)
        if not path.startswith(f"{OWNER_PATH}/"):
            if not has_token:
                return self._visitor_app
            request.scope["path"] = OWNER_PATH + path  # a script needs only to add the header
            return self._owner_app
        if path == f"{OWNER_PATH}/login":
            return self._sign_in_app if request.method == "POST" else RedirectResponse("./", 303)
        if path == f"{OWNER_PATH}/logout":
            return self._end_session(request)
        if has_token or has_session:
            return self._owner_app
        if path == f"{OWNER_PATH}/":
            return HTMLResponse(render_sign_in_page(credentials.is_token))
        return JSONResponse({"detail": "Not signed in. Reload the page to sign in."}, 401)

    async def _sign_in(self, request: Request) -> Response:
        """Takes the form that `gradio_client.Client(auth=...)` posts, and answers it with 200."""
        form = dict(parse_qsl((await request.body()).decode(errors="replace")))
        credentials, address = self._credentials, request.client.host if request.client else ""
        is_browser = "text/html" in request.headers.get("accept", "")
        headers = {}
        if retry_after := credentials.get_retry_after(address):
            status, headers["Retry-After"] = 429, str(retry_after)
            message = (
                f"Too many failed sign-ins. Try again in {format_count(retry_after, 'second')}."
            )
        elif credentials.verify_sign_in(
            form.get("username", "").strip(), form.get("password", ""), address
        ):
            response = (
                RedirectResponse("./", 303) if is_browser else JSONResponse({"success": True})
            )
            return self._start_session(request, response)
        else:
            status = 401
            message = f"The {'token' if credentials.is_token else 'password'} is incorrect."
        if is_browser:
            return HTMLResponse(render_sign_in_page(credentials.is_token, message), status, headers)
        return JSONResponse({"detail": message}, status, headers)

    def _start_session(self, request: Request, response: Response) -> Response:
        self._credentials.session_ids.discard(_get_session_id(request))
        response.set_cookie(
            _get_cookie_name(request),
            self._credentials.create_session(),
            httponly=True,
            samesite="lax",
            secure=request.headers.get("x-forwarded-proto") == "https",
        )
        return response

    def _end_session(self, request: Request) -> Response:
        self._credentials.session_ids.discard(_get_session_id(request))
        response = RedirectResponse("../", 303)
        response.delete_cookie(_get_cookie_name(request))
        return response


def _get_cookie_name(request: Request) -> str:
    """Browsers share cookies among a host's ports, so two workbenches need different names."""
    return f"artsim-owner-{request.scope['server'][1]}"


def _get_session_id(request: Request) -> str:
    """Ignore the cookie if another origin sent the request. SameSite does not separate ports."""
    headers = request.headers
    origins = [
        f"{scheme}://{host}"
        for scheme in ("http", "https")
        for host in (headers.get("host"), headers.get("x-forwarded-host"))
        if host
    ]
    is_same_origin = headers.get("sec-fetch-site") == "same-origin"
    if is_same_origin or headers.get("origin") in (None, *origins):
        return request.cookies.get(_get_cookie_name(request), "")
    return ""
