"""The playground for a browser on this machine. It serves a fixed set of files, and one session."""

from __future__ import annotations

import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import PurePosixPath
from socketserver import ThreadingTCPServer
from typing import Any

from qpsvm.errors import InputError
from qpsvm.live import settings
from qpsvm.live.assets import web_files
from qpsvm.live.session import Session

_LOOPBACK = "127.0.0.1"
_JSON = "application/json"
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there it would share a port that is in use
    request_queue_size = 32

    def __init__(self, session: Session, port: int) -> None:
        super().__init__((_LOOPBACK, port), _Handler)
        self.session = session
        self.files = web_files()
        self.turn = threading.Lock()
        """The session takes one request at a time, so that many cannot take up every core."""

    @classmethod
    def on(cls, port: int | None, session: Session) -> Server:
        """Listen on `port`. Without one, take the usual port, or any other if that is in use."""
        try:
            return cls(session, settings.DEFAULT_PORT if port is None else port)
        except OSError as error:
            if port is None:
                return cls(session, 0)
            raise InputError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another, or leave it out."
            ) from None

    @property
    def address(self) -> str:
        return f"http://{_LOOPBACK}:{self.server_address[1]}/"

    @property
    def hosts(self) -> list[str]:
        """The names under which a browser on this machine reaches the server."""
        port = self.server_address[1]
        return [f"{name}:{port}".removesuffix(":80") for name in (_LOOPBACK, "localhost")]

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # as when a tab is closed
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # which would hold each reply back for 40 ms
    timeout = settings.CONNECTION_SECONDS

    def do_GET(self) -> None:
        name = self.path.partition("?")[0].removeprefix("/") or "index.html"
        media_type = _MEDIA_TYPES.get(PurePosixPath(name).suffix)
        if self._is_foreign():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif name in self.server.files and media_type:
            self._send(self.server.files[name], media_type)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        # The length is read as a float, since `int` raises on a text of thousands of digits.
        length = self.headers.get("Content-Length", "")
        if self._is_foreign():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path != "/ask":
            self.send_error(HTTPStatus.NOT_FOUND)
        elif self.headers.get_content_type() != _JSON:  # which no form on another site can send
            self.send_error(HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
        elif not length.isdecimal():
            self.send_error(HTTPStatus.LENGTH_REQUIRED)
        elif float(length) > settings.MAX_REQUEST_BYTES:
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            self._answer(self.rfile.read(int(float(length))))

    def _is_foreign(self) -> bool:
        """Whether the request is for another host, as after DNS rebinding, or from another site."""
        host = self.headers.get("Host")
        own_origin = f"http://{host}"
        return host not in self.server.hosts or self.headers.get("Origin", own_origin) != own_origin

    def _answer(self, request: bytes) -> None:
        if not self.server.turn.acquire(timeout=settings.CONNECTION_SECONDS):
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
            return
        try:
            reply = self.server.session.reply(request)
        finally:
            self.server.turn.release()
        self._send(reply, _JSON)

    def _send(self, text: str, media_type: str) -> None:
        body = text.encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A drag makes dozens of requests a second, so none is logged."""
