"""Keeps other pages, and other users of this machine, from reading a run or steering it."""

import secrets

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from discover.dashboard.address import Door
from discover.errors import UserError

_EMPTY = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"  # Plotly adds its rules to an empty style element
_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY}; img-src 'self' blob: data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


def guard(door: Door) -> Middleware:
    """The token travels in a header. A cookie would go to every other port of this host as well."""
    names = ("localhost", "127.0.0.1", "::1", door.listener.getsockname()[0])  # on any port, for a tunnel

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        name = request.host if request.host.endswith("]") else request.host.rsplit(":", 1)[0]
        if door.is_local and name.strip("[]").lower() not in names:
            raise web.HTTPForbidden(text="This dashboard answers only to localhost.")
        if request.headers.get("Origin", f"//{request.host}").partition("//")[2] != request.host:
            raise web.HTTPForbidden(text="This dashboard answers only to its own page.")
        given = ascii(request.headers.get("Authorization"))
        if request.path.startswith("/api/") and not secrets.compare_digest(given, ascii(f"Bearer {door.token}")):
            raise web.HTTPUnauthorized(text="Open the whole address that discover printed, with its token.")
        try:
            return await handler(request)
        except UserError as error:
            raise web.HTTPBadRequest(text=str(error)) from None

    return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS | {"Cache-Control": "no-store" if request.path.startswith("/api/") else "no-cache"})
