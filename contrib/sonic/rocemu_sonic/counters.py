"""The built-in switch's counters as SONiC keeps them: across configs, and until a clear."""

from collections import Counter
from dataclasses import dataclass

from .server import Server, drops_by_reason

Key = tuple[str, int | None, str]  # a switch port, a priority or None for the port, and a name

PORT_COUNTERS = ("frames_rx", "bytes_rx", "frames_tx", "bytes_tx")
COUNTER_OF_DROP = {
    "buffer_full": "drops_tx",
    "pfc_watchdog": "drops_tx",
    "link_down": "errors_tx",
    "malformed": "errors_rx",
}
LEVELS = ("queue_bytes", "in_storm")  # of the moment, so they end with their config


@dataclass(frozen=True)
class Reading:
    time_ns: int
    counts: Counter[Key]
    ports_up: frozenset[str] = frozenset()


class Counters:
    def __init__(self, server: Server, port_at: dict[str, str]) -> None:
        self._server = server
        self._port_at = port_at  # by the location of its test port
        self._earlier = Reading(0, Counter())  # the totals of the configs that are gone
        self._cleared: dict[str, Counter[Key]] = {}

    def read(self) -> Reading:
        reply = self._server.call("POST", "/rocemu/switch/counters", {})
        counts = self._earlier.counts.copy()
        ports_up = set()
        for port in reply.get("ports", []):
            name = self._port_at.get(port.get("peer_location"))
            if name is None:
                continue
            if port["link_up"]:
                ports_up.add(name)
            for counter in PORT_COUNTERS:
                counts[name, None, counter] += int(port[counter])
            for reason, frames in drops_by_reason(port).items():
                counts[name, None, COUNTER_OF_DROP.get(reason, "drops_rx")] += frames
            for priority, counters in enumerate(port["priorities"]):
                for counter, value in counters.items():
                    counts[name, priority, counter] += int(value)
        time_ns = self._earlier.time_ns + int(reply.get("time_ns", 0))
        return Reading(time_ns, counts, frozenset(ports_up))

    def carry_over(self, last: Reading) -> None:
        """The server's counters have begun again from zero since that reading."""
        kept = {key: value for key, value in last.counts.items() if key[2] not in LEVELS}
        self._earlier = Reading(last.time_ns, Counter(kept))

    def clear(self, group: str) -> None:
        self._cleared[group] = self.read().counts

    def since_clear(self, group: str) -> Counter[Key]:
        return self.read().counts - self._cleared.get(group, Counter())
