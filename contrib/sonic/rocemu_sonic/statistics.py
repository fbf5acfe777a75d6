"""IxNetwork's statistics views, filled from rocemu's counters."""

from collections.abc import Callable

from .ixnetwork import IxNetwork
from .server import drops_by_reason

Row = dict[str, str]

# Each is there for Tx and for Rx.
FLOW_COLUMNS = {
    "Frames": "frames_{}",
    "Frame Rate": "frames_{}_rate",
    "Rate (Mbps)": "{}_rate_mbps",
    "L1 Rate (bps)": "{}_l1_rate_bps",
}


def port_rows(root: IxNetwork) -> list[Row]:
    rows = []
    for port in root.server.call("GET", "/rocemu/ports").get("ports", []):
        drops = drops_by_reason(port)
        row = {
            "Stat Name": port.get("location", ""),
            "Port Name": port["name"],
            "Frames Tx.": port["frames_tx"],
            "Valid Frames Rx.": port["frames_rx"],
            # Devices count a bad FCS together with other malformed frames.
            "CRC Errors": str(drops.get("malformed", 0) + drops.get("bad_icrc", 0)),
        }
        for priority, frames in enumerate(port["pause_frames_rx"]):
            row[f"Rx Pause Priority Group {priority} Frames"] = frames
        rows.append(row)
    return rows


def traffic_item_rows(root: IxNetwork) -> list[Row]:
    rows = []
    for flow in root.metrics("flow"):
        row = {"Traffic Item": flow["name"]}
        for way in ("tx", "rx"):
            row |= {
                f"{way.title()} {column}": str(flow[metric.format(way)])
                for column, metric in FLOW_COLUMNS.items()
            }
        rows.append(row)
    return rows


VIEWS: dict[str, Callable[[IxNetwork], list[Row]]] = {
    "Port Statistics": port_rows,
    "Traffic Item Statistics": traffic_item_rows,
}


class Rows(list[Row]):
    @property
    def RawData(self) -> list[list[str]]:
        return [list(row.values()) for row in self]


class StatViewAssistant:
    """As in IxNetwork, each look at `Rows` reads the counters afresh."""

    def __init__(self, root: IxNetwork, view: str) -> None:
        if view not in VIEWS:
            raise ValueError(f'rocemu has no view "{view}"; it has {" and ".join(VIEWS)}')
        self._root = root
        self._read = VIEWS[view]

    @property
    def Rows(self) -> Rows:
        return Rows(self._read(self._root))

    @property
    def ColumnHeaders(self) -> list[str]:
        return [column for row in self.Rows[:1] for column in row]
