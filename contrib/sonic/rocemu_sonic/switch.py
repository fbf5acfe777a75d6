"""The built-in switch's ports and settings, in the terms of SONiC's CONFIG_DB."""

import contextlib
import math
import warnings
from collections.abc import Iterator

import pytest

from .counters import Counters
from .server import Json, Server, ServerError

PRIORITIES = range(8)
SETTINGS = "/rocemu/switch/settings"
TESTER_LABEL = "rocemu"  # stands where a chassis's address would; nothing connects to it
WRED_PROFILE = "AZURE_LOSSLESS"
BUFFER_PROFILE = "ingress_lossless_profile"
NS_PER_MS = 1_000_000


class Switch:
    def __init__(self, server: Server, port_count: int, gbps: int, lossless: list[int]) -> None:
        self._server = server
        self.ports = [f"Ethernet{4 * i}" for i in range(port_count)]
        self.gbps = gbps
        self.lossless = lossless  # as the tests are to expect, whatever the switch does
        self.original = self.settings()
        given = self.original.keys() | self.original["ecn"].keys()
        needed = {"buffer_bytes"}
        if self.original["ecn"].get("priorities"):
            needed |= {"kmin_bytes", "kmax_bytes"}
        if missing := sorted(needed - given):
            raise ServerError(
                "the testbed must give these keys of fabric and fabric.ecn, "
                f"which the tests read: {', '.join(missing)}"
            )
        locations = {f"{TESTER_LABEL}/{i + 1}": port for i, port in enumerate(self.ports)}
        self.counters = Counters(server, locations)
        # Queues whose marking is to differ from the switch's once the other ports follow.
        self._pending_marking: dict[tuple[str, int], bool] = {}

    def settings(self) -> Json:
        return self._server.call("GET", SETTINGS)

    def change(self, change: Json) -> None:
        for text in self._server.call("PATCH", SETTINGS, change)["warnings"]:
            warnings.warn(f"rocemu: {text}", stacklevel=2)

    def restore(self) -> None:
        """Undo what a test has changed, as sonic-mgmt's config reload would."""
        ecn, pfc = self.original["ecn"], self.original["pfc"]
        marking = ecn.get("priorities", [])
        curve = {key: value for key, value in ecn.items() if key != "priorities"}
        change = {
            "ecn": curve | {"enable": marking, "disable": list(set(PRIORITIES) - set(marking))},
            "pfc": {"alpha": pfc["alpha"], "watchdog": pfc["watchdog"]},
        }
        self._server.call("PATCH", SETTINGS, change)
        self._pending_marking.clear()

    @contextlib.contextmanager
    def loading_config(self) -> Iterator[None]:
        if self._pending_marking:
            pytest.skip("the built-in switch cannot mark a priority on only some of its ports")
        last = self.counters.read()
        yield
        self.counters.carry_over(last)

    def marks(self, port: str, priority: int) -> bool:
        everywhere = priority in self.settings()["ecn"].get("priorities", [])
        return self._pending_marking.get((port, priority), everywhere)

    def set_marking(self, ports: list[str], priority: int, on: bool) -> None:
        wanted = {port: on if port in ports else self.marks(port, priority) for port in self.ports}
        if len(set(wanted.values())) > 1:
            self._pending_marking |= {(port, priority): wanted[port] for port in self.ports}
            return
        for port in self.ports:
            self._pending_marking.pop((port, priority), None)
        self.change({"ecn": {"enable" if on else "disable": [priority]}})

    def start_watchdog(self, detect_ms: int | None = None, restore_ms: int | None = None) -> None:
        """A time that is not given is the testbed's."""
        watchdog = self.original["pfc"]["watchdog"] | {"enabled": True}
        for key, ms in (("detect_ns", detect_ms), ("restore_ns", restore_ms)):
            if ms is not None:
                watchdog[key] = ms * NS_PER_MS
        self.change({"pfc": {"watchdog": watchdog}})

    def stop_watchdog(self) -> None:
        self.change({"pfc": {"watchdog": {"enabled": False}}})

    def config_db(self) -> Json:
        settings = self.settings()
        pool = {"size": settings["buffer_bytes"], "mode": "dynamic"}
        threshold = str(round(math.log2(settings["pfc"]["alpha"])))
        classes = {str(dscp): str(tc) for dscp, tc in enumerate(settings["dscp_to_priority"])}
        qos = {"pfc_enable": ",".join(map(str, self.lossless))}
        return {
            "DEVICE_METADATA": {
                "localhost": {"mac": settings["mac"], "default_pfcwd_status": "enable"}
            },
            "PORT": {port: {"speed": str(self.gbps * 1000)} for port in self.ports},
            "PORT_QOS_MAP": dict.fromkeys(self.ports, qos),
            "DSCP_TO_TC_MAP": {"AZURE": classes},
            "TC_TO_QUEUE_MAP": {"AZURE": {str(tc): str(tc) for tc in PRIORITIES}},
            "BUFFER_POOL": {"ingress_lossless_pool": pool, "egress_lossless_pool": pool},
            "BUFFER_PROFILE": {BUFFER_PROFILE: {"dynamic_th": threshold}},
            **self._queue_tables(settings),
            **self._wred_table(settings["ecn"]),
            **self._watchdog_table(settings["pfc"]["watchdog"]),
        }

    def _queue_tables(self, settings: Json) -> Json:
        scheduler = settings["scheduler"]
        schedulers = {
            f"scheduler.{priority}": {
                "type": "STRICT" if priority in scheduler.get("strict", []) else "DWRR",
                "weight": str(weight),
            }
            for priority, weight in enumerate(scheduler["weights"])
        }
        queues = {str(priority): {"scheduler": f"scheduler.{priority}"} for priority in PRIORITIES}
        for priority in settings["ecn"].get("priorities", []):
            queues[str(priority)]["wred_profile"] = WRED_PROFILE
        return {"SCHEDULER": schedulers, "QUEUE": dict.fromkeys(self.ports, queues)}

    def _wred_table(self, ecn: Json) -> Json:
        if not self.original["ecn"].get("priorities"):
            return {}
        profile = {
            "green_min_threshold": ecn["kmin_bytes"],
            "green_max_threshold": ecn["kmax_bytes"],
            "green_drop_probability": str(round(ecn["pmax"] * 100)),
        }
        return {"WRED_PROFILE": {WRED_PROFILE: profile}}

    def _watchdog_table(self, watchdog: Json) -> Json:
        if not watchdog["enabled"]:
            return {}
        detect, restore = (
            str(math.ceil(int(watchdog[key]) / NS_PER_MS)) for key in ("detect_ns", "restore_ns")
        )
        entry = {"action": "drop", "detection_time": detect, "restoration_time": restore}
        # The switch does not poll. The tests take this as the slack that they must allow.
        return {"PFC_WD": {"GLOBAL": {"POLL_INTERVAL": detect}, **dict.fromkeys(self.ports, entry)}}
