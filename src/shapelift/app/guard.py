"""Keeps other web sites away from the local server."""

from fastapi import APIRouter
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 1_000_000_000  # ten minutes of a phone's 1080p video

_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",  # or the browser would keep photos on disk
}

routes = APIRouter(prefix="/api")


@routes.post("/upload-limit")
def upload_limit() -> int:
    """For the page, which refuses a larger file before it sends any of it."""
    return MAX_UPLOAD_BYTES


class Guard:
    """Refuses a foreign Host (DNS rebinding), a foreign Origin (cross-site requests) and huge bodies."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":  # the page opens none
            return await send({"type": "websocket.close", "code": 1008})
        if scope["type"] == "http" and (refusal := _refusal(Headers(scope=scope))):
            return await JSONResponse({"error": refusal[1]}, refusal[0])(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        return await self.app(scope, receive, send_with_headers)


def _refusal(headers: Headers) -> tuple[int, str] | None:
    host = headers.get("host", "").lower()
    name, _, port = host.partition(":")
    if name not in _LOOPBACK_NAMES or not (port.isdigit() or not port):
        return 403, "This server answers only to 127.0.0.1 and localhost."
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "This server answers only its own page."
    if "transfer-encoding" in headers:
        return 411, "An upload must state its length."
    if int(headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
        return (
            413,
            f"The file is over the app's limit of {MAX_UPLOAD_BYTES // 10**6} MB. Use the command line.",
        )
    return None
