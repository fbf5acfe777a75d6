"""The output of SONiC's commands that show counters. What the switch does not count is N/A."""

import json
from collections.abc import Sequence

from .counters import Reading
from .switch import PRIORITIES, Switch

UNKNOWN = "N/A"
NS_PER_S = 1e9


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "".join("  ".join(map(str.rjust, line, widths)) + "\n" for line in lines)


def pfc_counters(switch: Switch) -> str:
    counts = switch.counters.since_clear("pfc")
    return "\n".join(
        table(
            [f"Port {way.title()}", *(f"PFC{priority}" for priority in PRIORITIES)],
            [
                [port, *(f"{counts[port, p, f'pfc_frames_{way}']:,}" for p in PRIORITIES)]
                for port in switch.ports
            ],
        )
        for way in ("rx", "tx")
    )


def queue_counters(switch: Switch, ports: list[str], as_json: bool) -> str:
    counts = switch.counters.since_clear("queue")

    def queue(port: str, priority: int) -> dict[str, str]:
        drops = sum(counts[port, priority, f"drops_{why}"] for why in ("buffer_full", "watchdog"))
        return {
            "totalpacket": f"{counts[port, priority, 'frames_tx']:,}",
            "totalbytes": f"{counts[port, priority, 'bytes_tx']:,}",
            "droppacket": f"{drops:,}",
            "dropbytes": UNKNOWN,
        }

    queues = {port: {f"UC{p}": queue(port, p) for p in PRIORITIES} for port in ports}
    if as_json:
        return json.dumps(queues, indent=4)
    return table(
        ["Port", "TxQ", "Counter/pkts", "Counter/bytes", "Drop/pkts", "Drop/bytes"],
        [[port, name, *row.values()] for port in ports for name, row in queues[port].items()],
    )


def watchdog_stats(switch: Switch) -> str:
    """Of the queues that have had a storm. During one, a queue sends nothing."""
    counts = switch.counters.read().counts
    rows = []
    for port in switch.ports:
        for priority in PRIORITIES:
            storms = counts[port, priority, "watchdog_storms"]
            stormed = counts[port, priority, "in_storm"]
            if storms:
                rows.append(
                    [
                        f"{port}:{priority}",
                        "stormed" if stormed else "operational",
                        f"{storms}/{storms - stormed}",
                        f"0/{counts[port, priority, 'drops_watchdog']}",
                        UNKNOWN,
                    ]
                )
    return table(["QUEUE", "STATUS", "STORM DETECTED/RESTORED", "TX OK/DROP", "RX OK/DROP"], rows)


class Portstat:
    """A port's rates are averages since the last `portstat` that showed it."""

    def __init__(self, switch: Switch) -> None:
        self._switch = switch
        self._last: dict[str, Reading] = dict.fromkeys(switch.ports, switch.counters.read())

    def _rate(self, port: str, way: str, now: Reading) -> str:
        last, key = self._last[port], (port, None, f"bytes_{way}")
        if now.time_ns <= last.time_ns:
            return UNKNOWN
        rate = (now.counts[key] - last.counts[key]) * NS_PER_S / (now.time_ns - last.time_ns)
        return f"{rate / 1e6:.2f} MB/s"

    def show(self, ports: list[str], as_json: bool) -> str:
        now = self._switch.counters.read()
        counts = self._switch.counters.since_clear("port")
        rows = {port: {"STATE": "U" if port in now.ports_up else "D"} for port in ports}
        for port, row in rows.items():
            for way in ("rx", "tx"):
                row |= {
                    f"{way.upper()}_OK": f"{counts[port, None, f'frames_{way}']:,}",
                    f"{way.upper()}_BPS": self._rate(port, way, now),
                    f"{way.upper()}_ERR": f"{counts[port, None, f'errors_{way}']:,}",
                    f"{way.upper()}_DRP": f"{counts[port, None, f'drops_{way}']:,}",
                    f"{way.upper()}_OVR": "0",  # the switch has no MTU, so no frame is over it
                }
            self._last[port] = now
        if as_json:
            return json.dumps(rows, indent=4)
        return table(["IFACE", *rows[ports[0]]], [[port, *rows[port].values()] for port in ports])


def detailed_counters(switch: Switch, port: str) -> str:
    counts = switch.counters.since_clear("port")
    return (
        f"Total Packets Received Without Errors.......... {counts[port, None, 'frames_rx']:,}\n"
        f"Total Packets Transmitted Successfully......... {counts[port, None, 'frames_tx']:,}\n"
    )
