"""The server: one page, and the routes of its three workspaces."""

import mimetypes
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from shapelift import ShapeliftError
from shapelift.app import face, files, guard, jobs, labels, mesh, sketch, store, tracing, video

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8765  # a fixed one lets the browser find the documents that it kept
# The Windows registry may call these plain text, and a browser then refuses them.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app() -> FastAPI:
    for extension, type in _TYPES.items():
        mimetypes.add_type(type, extension)
    app = FastAPI(openapi_url=None)
    app.add_middleware(guard.Guard)
    for module in (guard, store, jobs, files, sketch, tracing, face, video, mesh, labels):
        app.include_router(module.routes)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))

    @app.exception_handler(ShapeliftError)
    async def explain(_: Request, error: ShapeliftError) -> JSONResponse:
        return JSONResponse(jobs.failure(error), 400)

    @app.exception_handler(RequestValidationError)
    async def explain_value(_: Request, error: RequestValidationError) -> JSONResponse:
        fault = error.errors()[0]
        option = str(fault["loc"][-1])
        return JSONResponse({"error": f"`{option}`: {fault['msg'].lower()}.", "option": option}, 400)

    return app


def serve(port: int | None, browser: bool, announce: Callable[[str], None]) -> None:
    """Serve on loopback until interrupted. `announce` gets the page's address once it can be opened."""
    try:
        listener = socket.create_server((_LOOPBACK, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is not None:
            message = f"port {port} is in use or not allowed. Choose another `port`."
            raise ShapeliftError(message, option="port") from error
        listener = socket.create_server((_LOOPBACK, 0))
    # Accepted sockets inherit this; without it a reply waits 40 ms for the browser's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
    announce(address)
    if browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    threading.Thread(target=sketch.warm_up, daemon=True).start()
    config = uvicorn.Config(create_app(), log_level="warning", timeout_graceful_shutdown=1)
    # uvicorn raises the signal again once it has stopped, which would skip the clean-up of uploads.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    uvicorn.Server(config).run([listener])
