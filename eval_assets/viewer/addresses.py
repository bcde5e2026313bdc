"""The viewer's addresses. Users' names go in the query, where no character in them has a meaning."""

import os
from urllib.parse import quote, urlencode

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 3030
URL_VARIABLE = "EVAL_ASSETS_VIEWER"


def address(suite: str, page: str = "", /, **query: object) -> str:
    given = urlencode({key: value for key, value in query.items() if value not in (None, "")})
    return f"/suites/{quote(suite, safe='')}/{page}{'?' * bool(given)}{given}"


def viewer_url() -> str:
    """Where `eval-assets ui` started the viewer, or else where `eval-assets view` would."""
    return os.environ.get(URL_VARIABLE, f"http://{LOOPBACK}:{DEFAULT_PORT}").rstrip("/")
