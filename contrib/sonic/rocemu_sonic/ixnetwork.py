"""The parts of IxNetwork's object tree that the PFC, ECN and RoCEv2 tests use, made from OTG.

The names are IxNetwork's. Each class has slots, so that a setting which is not here raises an
AttributeError instead of being ignored.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from .server import Json, Server

DEFAULT_QP_DSCP = 24  # OTG's


class Node:
    """IxNetwork's find() gives a list that also acts as its items. This is such a list of one."""

    __slots__ = ()

    def find(self) -> Self:
        return self

    def __getitem__(self, index: int) -> Self:
        return [self][index]


@dataclass(slots=True)
class FrameSize:
    Type: str | None = None
    WeightedPairs: list[str] = field(default_factory=list)
    PresetDistribution: str | None = None  # only fills in the pairs, which the tests also give

    def apply_to(self, flow: Json) -> None:
        if self.Type is None and not self.WeightedPairs and not self.PresetDistribution:
            return
        if self.Type != "weightedPairs" or not self.WeightedPairs:
            raise ValueError("FrameSize: rocemu takes only Type weightedPairs, with WeightedPairs")
        pairs = zip(self.WeightedPairs[::2], self.WeightedPairs[1::2], strict=True)
        custom = [{"size": int(size), "weight": float(weight)} for size, weight in pairs]
        flow["size"] = {"weight_pairs": {"choice": "custom", "custom": custom}}


@dataclass(slots=True)
class ConfigElement(Node):
    FrameSize: FrameSize


@dataclass(slots=True)
class TrafficItem:
    Name: str
    ConfigElement: ConfigElement


@dataclass(slots=True)
class TrafficItems:
    """One for each raw flow."""

    root: "IxNetwork"

    def find(self) -> Self:
        return self

    def __iter__(self) -> Iterator[TrafficItem]:
        for flow in self.root.config().get("flows", []):
            size = self.root.frame_sizes.setdefault(flow["name"], FrameSize())
            yield TrafficItem(flow["name"], ConfigElement(size))

    def Generate(self) -> None:
        """IxNetwork builds its frames here. rocemu does when Apply() loads the config."""

    def StartStatelessTrafficBlocking(self) -> None:
        self.root.control({"traffic": {"flow_transmit": {"state": "start"}}})

    def StopStatelessTrafficBlocking(self) -> None:
        self.root.control({"traffic": {"flow_transmit": {"state": "stop"}}})


@dataclass(frozen=True, slots=True)
class RoceStream:
    Name: str
    IpDscp: int


def roce_streams(config: Json) -> list[RoceStream]:
    dscp_of_qp = {
        qp["qp_name"]: qp.get("connection_type", {})
        .get("reliable_connection", {})
        .get("dscp", DEFAULT_QP_DSCP)
        for device in config.get("devices", [])
        for family in ("ipv4_interfaces", "ipv6_interfaces")
        for interface in device.get("rocev2", {}).get(family, [])
        for peer in interface.get("peers", [])
        for qp in peer.get("qps", [])
    }
    return [
        RoceStream(flow["name"], dscp_of_qp[flow["tx_endpoint"]])
        for group in config.get("stateful_flows", {}).get("rocev2", [])
        for port in group.get("tx_ports", [])
        for flow in port["transmit_type"].get("target_line_rate", {}).get("flows", [])
    ]


@dataclass(slots=True)
class RoceStreams:
    root: "IxNetwork"

    def find(self) -> list[RoceStream]:
        return roce_streams(self.root.config())


@dataclass(slots=True)
class RoceTraffic(Node):
    RoceV2Stream: RoceStreams


@dataclass(slots=True)
class Traffic(Node):
    root: "IxNetwork"
    TrafficItem: TrafficItems
    RoceV2Traffic: RoceTraffic
    EnableMinFrameSize: bool = False  # either way, a size that rocemu cannot send is refused

    def Apply(self) -> None:
        self.root.apply()


@dataclass(slots=True)
class Capture:
    """Stands for all the captures of the config."""

    root: "IxNetwork"
    SliceSize: int | None = None  # waits for Apply()

    def find(self, HardwareEnabled: Literal[True] = True) -> Self:
        return self

    def update(self, HardwareEnabled: bool, SoftwareEnabled: bool) -> None:
        """A capture that is enabled again stays stopped until OTG starts it."""
        if not (HardwareEnabled or SoftwareEnabled):
            self.root.control({"port": {"capture": {"state": "stop"}}})


@dataclass(slots=True)
class Vport(Node):
    Capture: Capture


class IxNetwork:
    __slots__ = ("Traffic", "Vport", "api", "frame_sizes", "server")

    def __init__(self, api: Any, server: Server) -> None:
        self.api = api
        self.server = server
        self.frame_sizes: dict[str, FrameSize] = {}  # changes that wait for apply()
        self.Traffic = Traffic(self, TrafficItems(self), RoceTraffic(RoceStreams(self)))
        self.Vport = Vport(Capture(self))

    def SaveConfig(self, Arg1: str) -> None:
        """Saves the OTG config, under the same name but as JSON."""
        Path(Arg1).with_suffix(".json").write_text(json.dumps(self.config(), indent=2))

    def config(self) -> Json:
        return self.server.call("GET", "/config")

    def control(self, state: Json) -> None:
        self.server.call("POST", "/control/state", state)

    def metrics(self, kind: str) -> list[Json]:
        reply = self.server.call("POST", "/monitor/metrics", {"choice": kind})
        return list(reply.get(f"{kind}_metrics", []))

    def apply(self) -> None:
        config = self.config()
        sizes, self.frame_sizes = self.frame_sizes, {}
        for flow in config.get("flows", []):
            sizes.get(flow["name"], FrameSize()).apply_to(flow)
        slice_size, self.Vport.Capture.SliceSize = self.Vport.Capture.SliceSize, None
        for capture in config.get("captures", []) if slice_size else []:
            capture["packet_size"] = slice_size
        capturing = [port["name"] for port in self.metrics("port") if port["capture"] == "started"]
        self.api.set_config(self.api.config().deserialize(config))
        if capturing:
            self.control({"port": {"capture": {"port_names": capturing, "state": "start"}}})
