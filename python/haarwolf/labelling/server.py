"""Serving one page to one user, on this machine alone."""

import secrets
import socket
import webbrowser
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from haarwolf._files import describe
from haarwolf._progress import say

try:
    import uvicorn
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.datastructures import Headers, MutableHeaders
    from starlette.requests import Request
    from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
    from starlette.routing import Route
    from starlette.types import ASGIApp, Message, Receive, Scope, Send
except ImportError as error:
    raise ImportError("the page needs the extra 'label': pip install starlette uvicorn") from error

_STATIC = Path(__file__).with_name("static")
# Windows' registry may give scripts a type with which browsers refuse them.
_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}
_LOOPBACK = ("127.0.0.1", "localhost")
# Enough for the most outlines that a photo may have.
_MAX_BODY_BYTES = 2**26
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    # Photos may be private, and the same address may show another one tomorrow.
    "Cache-Control": "no-store",
}


class Content(NamedTuple):
    content: bytes
    media_type: str = "image/jpeg"


# From a method and a path, such as "GET photos/{index:int}", to what takes the path's numbers and the body's
# fields as keywords, and gives JSON or Content.
Api = Mapping[str, Callable[..., Any]]


def serve(page: str, api: Api, port: int, opens_browser: bool, is_done: Event | None = None) -> None:
    """Until Ctrl-C, or until ``is_done`` is set."""
    token = secrets.token_urlsafe(24)
    with socket.create_server((_LOOPBACK[0], port)) as listener:
        address = f"http://{_LOOPBACK[0]}:{listener.getsockname()[1]}/{token}/"
        say(f"The page is at {address} (Ctrl-C stops it)")
        if opens_browser:
            webbrowser.open(address)
        app = _guarded(_application(page, api, token), token)
        config = uvicorn.Config(
            app, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=2
        )
        server = uvicorn.Server(config)
        if is_done:
            Thread(target=_stop_when, args=(is_done, server), daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run([listener])


def _stop_when(is_done: Event, server: uvicorn.Server) -> None:
    is_done.wait()
    server.should_exit = True


def _application(page: str, api: Api, token: str) -> Starlette:
    files = {"": _STATIC / page, **{path.name: path for path in _STATIC.iterdir() if path.suffix in _TYPES}}

    async def file(request: Request) -> Response:
        path = files.get(request.path_params.get("name", ""))
        return (
            FileResponse(path, media_type=_TYPES[path.suffix])
            if path
            else PlainTextResponse("Not found", 404)
        )

    routes = [Route(f"/{token}/", file), Route(f"/{token}/{{name}}", file)]
    for key, handler in api.items():
        method, path = key.split()
        routes.append(Route(f"/{token}/api/{path}", _endpoint(handler), methods=[method]))
    return Starlette(routes=routes, max_body_size=_MAX_BODY_BYTES)


def _endpoint(handler: Callable[..., Any]) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        try:
            fields = await request.json() if request.method == "POST" else {}
            result = await run_in_threadpool(handler, **request.path_params, **fields)
        except (LookupError, TypeError, ValueError) as error:
            return JSONResponse({"error": _text(error)}, 400)
        except OSError as error:
            # The page tries these again, as a full disk may be emptied.
            return JSONResponse({"error": _text(error)}, 507)
        return (
            Response(result.content, media_type=result.media_type)
            if isinstance(result, Content)
            else JSONResponse(result)
        )

    return respond


def _text(error: Exception) -> str:
    return as_text(describe(error))


def as_text(name: object) -> str:
    """A file's name may hold bytes that are no text, which JSON cannot carry."""
    return str(name).encode(errors="replace").decode()


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    """Other sites in the user's browser can reach loopback too, and other users of the machine can."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = PlainTextResponse("Open the address that haarwolf printed.", 403)
        await (app if _is_allowed(scope, token) else refusal)(scope, receive, with_headers)

    return guard


def _is_allowed(scope: Scope, token: str) -> bool:
    headers = Headers(scope=scope)
    own = f"http://{headers.get('host', '')}"
    with suppress(ValueError):
        return (
            urlsplit(own).hostname in _LOOPBACK
            and headers.get("origin", own) == own
            and secrets.compare_digest(scope["path"][1:].partition("/")[0].encode(), token.encode())
        )
    return False
