"""Where a dashboard listens, and the token that opens it."""

import errno
import ipaddress
import secrets
import socket
import sys
from dataclasses import dataclass, field

from discover.errors import UserError


@dataclass(frozen=True)
class Door:
    listener: socket.socket
    token: str = field(default_factory=lambda: secrets.token_urlsafe(18), repr=False)

    @property
    def is_local(self) -> bool:
        return ipaddress.ip_address(self.listener.getsockname()[0]).is_loopback

    @property
    def url(self) -> str:
        """A browser sends the part after the # to no server."""
        host, port = self.listener.getsockname()[:2]
        host = socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/#token={self.token}"


def open_door(host: str, port: int) -> Door:
    """Prints its URL, which no log may hold: a candidate might read that."""
    try:
        door = Door(_listen(host, port))
    except (OSError, UnicodeError, TypeError) as error:
        raise UserError(
            f"Cannot listen on {host}, port {port}: {error}. Check monitor.host and monitor.port."
        ) from None
    moved = "" if port in (0, door.listener.getsockname()[1]) else f" (port {port} is in use)"
    print(f"Dashboard{moved}: {door.url}", file=sys.stderr, flush=True)
    if not door.is_local:
        print("Other machines can reach it, without encryption. Prefer loopback and `ssh -L`.", file=sys.stderr)
    return door


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if not port or error.errno != errno.EADDRINUSE:
            raise
        return _listen(host, 0)
