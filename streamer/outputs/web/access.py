"""Who may read the HTTP routes: the names that they answer to, a password or a proxy, and TLS."""

import hashlib
import hmac
import re
import socket
import ssl
from base64 import b64encode
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_address

from streamer.common.certificates import load_certificate
from streamer.config import Http, split_address
from streamer.errors import InputError


class Access:
    def __init__(self, http: Http) -> None:
        """Reads the password and the certificate, so that a mistake shows before anything starts."""
        try:
            password = http.password()
        except InputError as error:
            raise InputError(f"http.{error}") from None
        if password == "":
            raise InputError("http: the password is empty")
        self._expected = password and _digest(b64encode(f"{http.username}:{password}".encode()).decode())
        self.tls = _tls(http) if http.cert_file else None
        self.proxy = http.login_proxy
        own = split_address(http.listen)[0]
        self._names = ["localhost", "*.localhost", own, *http.allowed_hosts]
        if not http.allowed_hosts and (password or self.proxy or not _is_loopback(own)):
            self._names = ["*"]  # a login guards it, or it was opened to a network under any name

    def serves(self, peer: str | None) -> bool:
        return not self.proxy or _address(peer or "") == self.proxy

    def answers_to(self, host: str) -> bool:
        """A web page can point a name of its own at this machine, and then read it (DNS rebinding).

        `host` is the request's header. An address in it is safe, since no page can move one.
        """
        name = re.sub(r":\d*$", "", host).strip("[]").lower().removesuffix(".")
        return not host or bool(_address(name)) or any(fnmatchcase(name, known) for known in self._names)

    def allows(self, authorization: str) -> bool:
        if not self._expected:
            return True
        scheme, _, credentials = authorization.partition(" ")
        return scheme.lower() == "basic" and hmac.compare_digest(_digest(credentials.strip()), self._expected)


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    """Debian gives the machine's own name a loopback address, so a name is looked up."""
    try:
        return all(ip_address(found[4][0]).is_loopback for found in socket.getaddrinfo(host, None))
    except (OSError, UnicodeError):
        return True  # it cannot be listened on either


def _digest(credentials: str) -> bytes:
    """Digests are all of one length, so the time of a comparison tells nothing."""
    return hashlib.sha256(credentials.encode(errors="replace")).digest()


def _tls(http: Http) -> ssl.SSLContext:
    assert http.cert_file
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    load_certificate(context, "http", http.cert_file, http.key_file)
    return context
