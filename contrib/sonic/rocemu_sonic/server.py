"""Plain JSON calls to `rocemu serve`, for the routes that snappi does not know."""

import http.client
import json
import urllib.error
import urllib.request
from typing import Any

Json = dict[str, Any]

TIMEOUT_S = 120


class ServerError(Exception):
    """The server is out of reach, refused a call, or cannot do what the plug-in needs."""


class Server:
    def __init__(self, url: str) -> None:
        if not url.startswith(("http://", "https://")):
            raise ServerError(f"{url}: must begin with http:// or https://")
        self.url = url.rstrip("/")
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            with self._opener.open(request, timeout=TIMEOUT_S) as reply:
                answer: Json = json.load(reply)
                return answer
        except urllib.error.HTTPError as error:
            with error:
                text = error.read().decode(errors="replace")
            raise ServerError(f"{method} {self.url}{path}: {text}") from None
        except (OSError, ValueError) as error:
            raise ServerError(f"{method} {self.url}{path}: {error}") from None
        except http.client.HTTPException:
            raise ServerError(
                f"{method} {self.url}{path}: the reply is not valid HTTP; "
                "check that this is the server's HTTP port, and not its gRPC port"
            ) from None


def drops_by_reason(port: Json) -> dict[str, int]:
    return {drops["reason"]: int(drops["frames"]) for drops in port.get("drops", [])}
