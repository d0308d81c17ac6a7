"""Issue and check what a browser shows to be let in: the secret, a launch token or a cookie."""

import hashlib
import hmac

from itsdangerous import TimestampSigner

COOKIE_SECONDS = 30 * 24 * 60 * 60
LAUNCH_TOKEN_SECONDS = 120


class Credentials:
    """Launch tokens and cookies are dated and signed with the secret, so a new secret voids them all."""

    def __init__(self, secret: str) -> None:
        self._secret = secret
        self._cookies = TimestampSigner(secret, salt="cookie", digest_method=hashlib.sha256)
        self._launch_tokens = TimestampSigner(secret, salt="launch", digest_method=hashlib.sha256)
        # Browsers share cookies between ports, and another dashboard has another secret.
        self.cookie_name = f"posterior-pole-{self._cookies.get_signature('name').hex()[:16]}"

    def new_cookie(self) -> str:
        return self._cookies.sign("").decode()

    def accepts_cookie(self, cookie: str) -> bool:
        return self._cookies.validate(cookie.encode(errors="replace"), COOKIE_SECONDS)

    def new_launch_token(self) -> str:
        """Return a short-lived stand-in for the secret, for the browser that the dashboard opens."""
        return self._launch_tokens.sign("").decode()

    def accepts_token(self, token: str) -> bool:
        """Return whether `token` is the secret, or a launch token that has not expired."""
        given = token.encode(errors="replace")
        is_secret = hmac.compare_digest(given, self._secret.encode())
        return is_secret or self._launch_tokens.validate(given, LAUNCH_TOKEN_SECONDS)
