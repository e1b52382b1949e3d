"""Who may ask: every request passes the gate, which checks its Host, its Origin and the token.

A browser trades the token for two secrets, and needs both. Its cookie is hidden from scripts, but
goes to every port of the host. Its proof is kept by the page, so it stays with this port, but it
shows in the addresses of pictures.
"""

import hashlib
import ipaddress
import re
import secrets
import socket
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rarefind.errors import InvalidInputError

STATIC = Path(__file__).with_name("static")
PAGES = ("/", "/docs")
_COOKIE_SECONDS = 30 * 24 * 3600
_HEADERS = {
    # Trusted Types forbid the page every way of turning a string into markup.
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "object-src 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" if address is None else address.is_loopback


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(_digest(given), _digest(secret))


class Access:
    """The token, and the names by which a server that listens on `host` may be called."""

    def __init__(
        self, token: str | None = None, host: str = "127.0.0.1", names: Iterable[str] = ()
    ) -> None:
        self.token = secrets.token_hex(24) if token is None else token
        if not (self.token.isascii() and self.token.isprintable() and self.token.strip()):
            raise InvalidInputError(
                "A token is one or more ASCII characters. Leave it out to get a random one."
            )
        self.token = self.token.strip()
        self.cookie = _digest(f"cookie {self.token}")
        self.proof = _digest(f"proof {self.token}")[:32]
        self.owner_key = secrets.token_hex(24)
        """Only a ticket gets this. An address would not do: a tunnel's requests are local too."""
        self._is_local = is_loopback(host)
        machine = socket.gethostname()
        own_names = [] if self._is_local else [host, machine, f"{machine}.local"]
        self._names = {name.lower() for name in (*own_names, *names)}
        self.is_private = self._is_local and not self._names
        """Whether it is meant for this machine alone."""
        self._tickets: set[str] = set()

    def new_ticket(self) -> str:
        """A token that signs the owner in, once. Other users can read a browser's command line."""
        self._tickets.add(ticket := secrets.token_hex(24))
        return ticket

    def redeem(self, given: str) -> bool:
        """Whether this is a ticket, which is thereby spent."""
        is_ticket = given in self._tickets
        self._tickets.discard(given)
        return is_ticket

    def is_token(self, given: str) -> bool:
        return _is_same(given.strip(), self.token)

    def knows_host(self, header: str) -> bool:
        """A stranger's site can point its own name at this machine, but not pose as an address."""
        try:
            parts = urlsplit(f"//{header}")
            name, _ = parts.hostname or "", parts.port
        except ValueError:
            return False
        if parts.netloc != header or "@" in header:
            return False
        is_address = not self._is_local and _address(name) is not None
        return is_address or is_loopback(name) or name in self._names


class Gate:
    """Refuses a request before its body is read, and adds the protective headers to every reply."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            request = Request(scope)
            owner_key = request.headers.get("x-rarefind-owner", "")
            request.state.is_owner = _is_same(owner_key, self._access.owner_key)
            respond = self._intercept(request) or self._app
            query = re.sub(rb"(^|&)proof=[^&]*", b"", scope["query_string"])  # No route takes it.
            await respond({**scope, "query_string": query}, receive, send_protected)

    def _intercept(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        if not self._access.knows_host(host):
            return _refusal(
                403, f"This server is not called {host!r:.100}. If it is, give it --allow-host."
            )
        is_page = path in PAGES and request.method == "GET"
        # A link from elsewhere may open the page, but nothing else: not even as a picture.
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_page
        if is_foreign or headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return _refusal(403, "Requests from other sites are refused.")
        if path.startswith("/static/"):  # The page's own code, which the sign-in form needs too.
            return None
        if is_page and "token" in request.query_params:
            return self._sign_in(request)
        if self._is_signed_in(request) or (is_page and self._has_cookie(request)):
            return None  # A page holds nothing of the collection.
        if is_page:
            return _sign_in_form(is_retry=False)
        return _refusal(401, "The token is missing or wrong. `rarefind serve` printed it.")

    def _is_signed_in(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._access.is_token(token)
        proof = request.query_params.get("proof", "")
        return self._has_cookie(request) and _is_same(proof, self._access.proof)

    def _has_cookie(self, request: Request) -> bool:
        return _is_same(request.cookies.get(_cookie_name(request), ""), self._access.cookie)

    def _sign_in(self, request: Request) -> Response:
        """Trade the token for the cookie and the proof, which the page takes out of the address."""
        given, path = request.query_params["token"], request.scope["path"]
        granted = {"proof": self._access.proof}
        if self._access.redeem(given):
            granted["owner"] = self._access.owner_key
        elif not self._access.is_token(given):
            if given and self._has_cookie(request):  # As when a ticket's link is opened again.
                return RedirectResponse(path, 303)
            return _sign_in_form(is_retry=bool(given))
        response = RedirectResponse(f"{path}?{urlencode(granted)}", 303)
        response.set_cookie(
            _cookie_name(request),
            self._access.cookie,
            max_age=_COOKIE_SECONDS,
            httponly=True,
            secure=request.url.scheme == "https",
            samesite="lax",
        )
        return response


def _cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, and two servers must not sign each other out."""
    return f"rarefind-{request.url.port or 0}"


def _sign_in_form(*, is_retry: bool) -> Response:
    form = (STATIC / "sign-in.html").read_text(encoding="utf-8")
    return HTMLResponse(form.replace(" hidden>", ">") if is_retry else form, 401)


def _refusal(status: int, detail: str) -> Response:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": detail}, status, challenge)
