"""Where the server listens, and whether that takes a token."""

import errno
import os
import re
import secrets
import socket
from ipaddress import ip_address

from core.errors import InputError

TOKEN_VARIABLE = "MITHRIDATE_TOKEN"
_TOKEN = re.compile(r"[!-~]{16,}")  # what a header can carry, and too long to guess


def listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is taken, perhaps by another `mithridate serve`. "
                "Choose another --port, or 0 for any free one."
            ) from None
        raise InputError(
            f"Can't listen on {host}, port {port} ({error}). Check --host and --port."
        ) from None


def is_loopback(name: str) -> bool:
    """Without asking DNS, whose answer another site may control."""
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def token_for(address: str) -> str | None:
    """The user's, or a new one if other machines can reach `address`."""
    token = os.environ.get(TOKEN_VARIABLE)
    if token is None:
        return None if is_loopback(address) else secrets.token_urlsafe(24)
    if not _TOKEN.fullmatch(token):
        raise InputError(
            f"{TOKEN_VARIABLE} must be 16 or more ASCII characters, with no spaces. "
            "Change it, or unset it."
        )
    return token


def url_of(address: str, port: int) -> str:
    if ip_address(address).is_unspecified:
        address = socket.gethostname()
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
