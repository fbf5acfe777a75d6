"""The `snappi_api` that sonic-mgmt gets when it asks snappi for IxNetwork."""

import contextlib
from collections.abc import Callable
from typing import Any

from .ixnetwork import IxNetwork
from .server import Server
from .switch import Switch


class Tester:
    """Stock snappi over HTTP, with `_ixnetwork` beside it."""

    def __init__(self, server: Server, switch: Switch | None, **_of_the_inventory: object) -> None:
        import snappi  # only now, as it takes seconds

        self._api = snappi.api(location=server.url, transport="http")
        self._switch = switch
        self._ixnetwork = IxNetwork(self, server)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._api, name)

    def set_config(self, config: Any) -> Any:
        return self._load(self._api.set_config, config)

    def append_config(self, change: Any) -> Any:
        return self._load(self._api.append_config, change)

    def delete_config(self, change: Any) -> Any:
        return self._load(self._api.delete_config, change)

    def _load(self, call: Callable[[Any], Any], request: Any) -> Any:
        """These calls clear the server's counters, which a SONiC switch would keep."""
        with self._switch.loading_config() if self._switch else contextlib.nullcontext():
            return call(request)
