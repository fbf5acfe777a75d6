"""The routes under /rocemu: the clock, and the built-in switch's counters and settings."""

import pytest

from harness import RING, fabric
from otg_client import PATIENCE, Lab, delayed, serving, wait_for

SETTINGS = "/rocemu/switch/settings"
COUNTERS = "/rocemu/switch/counters"
MS = 10**6


def call(server, method, path, body=None, status=200):
    url = f"http://{server.http}{path}"
    reply = server.session.request(method, url, json=body, timeout=PATIENCE)
    assert reply.status_code == status, reply.text
    return reply.json()


def refusal(server, method, path, body=None, status=400):
    return call(server, method, path, body, status)["errors"][0]


def advance(server, ns):
    server.post("/rocemu/clock/advance", {"duration_ns": ns})
    wait_for(lambda: not call(server, "GET", "/rocemu/clock")["advancing"])


def switch_port(server, peer):
    (port,) = server.post(COUNTERS, {"peers": [peer]})["ports"]
    return port


def queue(server, peer, priority=3):
    counters = switch_port(server, peer)["priorities"][priority]
    return {name: int(value) for name, value in counters.items()}


def blocked_queue(server, frames):
    """ECN-capable frames of 1000 bytes wait at p1 for as long as the flow `pause` runs."""
    lab = Lab(server.api("http"), [10, 10])
    flow = delayed(lab.udp("data", 0, 1, frames=frames, size=1000), 100)
    flow.packet[1].priority.dscp.ecn.value = 1
    lab.pause("pause", 1, pps=1000)
    lab.apply()
    return lab


def fill(server, lab, frames):
    lab.transmit("start")
    wait_for(lambda: queue(server, "p1")["queue_bytes"] == frames * 1000)


def release(lab, frames):
    lab.transmit("stop", "pause")
    lab.received("data", frames)


def test_counters_are_kept_for_each_priority(rocemu):
    with serving(rocemu) as server:
        assert server.post(COUNTERS, {}) == {}
        lab = Lab(server.api("http"), [10, 10])
        lab.udp("one", 0, 1, dscp=8, frames=30, size=200, percent=10)
        lab.udp("five", 0, 1, dscp=40, frames=70, size=500, percent=10)
        lab.pause("pause", 1, priority=2, frames=4)
        lab.apply()
        lab.transmit("start")
        advance(server, 10 * MS)
        port = switch_port(server, "p1")
        assert (port["switch_name"], port["port"], port["peer_location"]) == ("switch", 2, "2")
        sent = [(int(row["frames_tx"]), int(row["bytes_tx"])) for row in port["priorities"]]
        assert sent[:7] == [(0, 0), (30, 6000), (0, 0), (0, 0), (0, 0), (70, 35000), (0, 0)]
        assert [int(row["pfc_frames_rx"]) for row in port["priorities"]] == [0, 0, 4, 0, 0, 0, 0, 0]
        assert "no port or switch" in refusal(server, "POST", COUNTERS, {"peers": ["p9"]})
        assert "no switch" in refusal(server, "POST", COUNTERS, {"switch_names": ["p0"]})


def test_pauses_and_drops_are_counted_at_both_ends(rocemu):
    with serving(rocemu, "--testbed", fabric(pfc={"headroom_bytes": 0})) as server:
        lab = blocked_queue(server, 1000)
        lab.transmit("start")
        advance(server, 10 * MS)
        release(lab, 1)
        advance(server, 10 * MS)
        flow, ingress = lab.flows()["data"], queue(server, "p0")
        assert ingress["drops_headroom"] == flow.frames_tx - flow.frames_rx > 0
        assert switch_port(server, "p0")["drops"] == [
            {"reason": "headroom", "frames": str(ingress["drops_headroom"])}
        ]
        sender = call(server, "GET", "/rocemu/ports")["ports"][0]
        assert int(sender["pause_frames_rx"][3]) == ingress["pfc_frames_tx"] > 0


def test_a_new_curve_applies_at_once_and_outlasts_the_config(rocemu):
    """Of 100 frames, 49 leave more than 50 behind."""
    with serving(rocemu, "--testbed", fabric(ecn=False)) as server:
        lab = blocked_queue(server, 100)
        fill(server, lab, 100)
        change = {"ecn": {"enable": [3], "kmin_bytes": 50000, "kmax_bytes": 50000}}
        assert call(server, "PATCH", SETTINGS, change) == {"warnings": []}
        release(lab, 100)
        assert queue(server, "p1")["ecn_marks"] == 49

        lab.apply()
        fill(server, lab, 100)
        release(lab, 100)
        assert queue(server, "p1")["ecn_marks"] == 49

        call(server, "PATCH", SETTINGS, {"ecn": {"disable": [3]}})
        fill(server, lab, 100)
        release(lab, 100)
        assert queue(server, "p1")["ecn_marks"] == 49


def test_the_watchdog_starts_and_stops_during_a_storm(rocemu):
    with serving(rocemu) as server:
        lab = blocked_queue(server, 100)
        fill(server, lab, 100)
        watchdog = {"enabled": True, "detect_ns": 5 * MS}
        call(server, "PATCH", SETTINGS, {"pfc": {"watchdog": watchdog}})
        advance(server, 6 * MS)
        stormed = queue(server, "p1")
        assert [stormed[name] for name in ("watchdog_storms", "in_storm")] == [1, 1]
        assert [stormed[name] for name in ("drops_watchdog", "queue_bytes")] == [100, 0]

        call(server, "PATCH", SETTINGS, {"pfc": {"watchdog": {"enabled": False}}})
        advance(server, 2 * MS)
        lab.transmit("start", "data")
        advance(server, 500 * MS)
        assert queue(server, "p1")["queue_bytes"] == 100 * 1000
        assert queue(server, "p1")["watchdog_storms"] == 1


def test_a_new_alpha_moves_the_pause_threshold(rocemu):
    """With alpha 1, a port pauses its sender at half of the buffer."""
    with serving(rocemu, "--testbed", fabric(buffer_bytes=1_000_000)) as server:
        call(server, "PATCH", SETTINGS, {"pfc": {"alpha": 1}})
        blocked_queue(server, 2000).transmit("start")
        advance(server, 10 * MS)
        assert 500_000 <= queue(server, "p1")["queue_bytes"] <= 506_000


def test_settings_are_read_back_and_a_refusal_changes_nothing(rocemu):
    testbed = fabric(
        buffer_bytes=1 << 20,
        ecn={"priorities": [3, 4], "kmin_bytes": 10, "kmax_bytes": 20, "ports": [{"pmax": 1}]},
        dscp_to_priority={"1": 6},
    )
    refused = {
        "ecn: kmin_bytes must not be more": {"ecn": {"kmin_bytes": 21}},
        "ecn.kmax_bytes: must be from 0": {"ecn": {"kmax_bytes": 1 << 41}},
        "ecn.pmax: must be from 0 to 1": {"ecn": {"pmax": 1.5}},
        "ecn.enable: must be from 0 to 7": {"ecn": {"enable": [8]}},
        "both enable and disable": {"ecn": {"enable": [1], "disable": [1]}},
        "pfc.alpha: must be from": {"ecn": {"enable": [1]}, "pfc": {"alpha": 0}},
        "pfc.watchdog: is off": {"pfc": {"watchdog": {"detect_ns": 1}}},
        "restore_ns: must be from 1": {"pfc": {"watchdog": {"enabled": True, "restore_ns": 0}}},
        "priorities": {"pfc": {"priorities": [1]}},
    }
    with serving(rocemu, "--testbed", testbed) as server:
        for cause, change in refused.items():
            assert cause in refusal(server, "PATCH", SETTINGS, change)
        settings = call(server, "GET", SETTINGS)
        assert settings["buffer_bytes"] == "1048576"
        assert settings["dscp_to_priority"][:3] == [0, 6, 0]
        curve = {"kmin_bytes": "10", "kmax_bytes": "20", "pmax": 0.2}
        assert settings["ecn"] == {"priorities": [3, 4], **curve}
        assert (settings["pfc"]["alpha"], settings["pfc"]["watchdog"]) == (
            1 / 8,
            {"enabled": False},
        )
        (warning,) = call(server, "PATCH", SETTINGS, {"ecn": {"pmax": 0.5}})["warnings"]
        assert "keep their own curves" in warning


def test_the_clock_runs_ahead_on_request(rocemu):
    path = "/rocemu/clock/advance"
    with serving(rocemu) as server:
        assert call(server, "GET", "/rocemu/clock") == {"is_virtual": True, "advancing": False}
        assert "no clock until a config" in refusal(server, "POST", path, {"duration_ns": 1})
        lab = Lab(server.api("http"), [10, 10])
        lab.udp("slow", 0, 1, frames=3000).rate.pps = 1
        lab.apply()
        assert "is required" in refusal(server, "POST", path, {})
        assert "at most 3600" in refusal(server, "POST", path, {"duration_ns": 3601 * 10**9})
        lab.transmit("start")
        advance(server, 3001 * 10**9)
        assert lab.flows()["slow"].frames_rx == 3000
        assert int(call(server, "GET", "/rocemu/clock")["time_ns"]) >= 3001 * 10**9


def test_rates_after_an_advance_are_those_of_its_end(rocemu):
    with serving(rocemu) as server:
        lab = Lab(server.api("http"), [10, 10])
        lab.udp("ends", 0, 1, frames=5000).rate.pps = 1000
        delayed(lab.udp("begins", 1, 0), 5_000_000).rate.pps = 1000
        lab.apply()
        lab.transmit("start")
        advance(server, 6000 * MS)
        flows = lab.flows()
        assert flows["ends"].frames_rx_rate == 0
        assert flows["begins"].frames_rx_rate == pytest.approx(1000, rel=0.02)


def test_a_reply_holds_a_limited_number_of_ports(rocemu):
    topology = {"kind": "leaf_spine", "leaves": 64, "spines": 33}
    with serving(rocemu, "--testbed", fabric(topology=topology)) as server:
        server.post("/config", {"ports": [{"name": "a", "location": "1"}]})
        assert "at most 4096 switch ports" in refusal(server, "POST", COUNTERS, {}, 413)
        assert len(server.post(COUNTERS, {"switch_names": ["spine0"]})["ports"]) == 64


@pytest.mark.parametrize(
    ("testbed", "cause"),
    [(fabric(topology={"kind": "cable"}), 'topology is "cable"'), (RING, "ports are devices")],
)
def test_without_the_built_in_switch_its_routes_are_refused(rocemu, testbed, cause):
    with serving(rocemu, "--testbed", testbed) as server:
        assert cause in refusal(server, "GET", SETTINGS)
        assert cause in refusal(server, "PATCH", SETTINGS, {})
        assert cause in refusal(server, "POST", COUNTERS, {})
        if testbed is RING:
            assert not call(server, "GET", "/rocemu/clock")["is_virtual"]
            step = {"duration_ns": 1}
            assert "wall clock" in refusal(server, "POST", "/rocemu/clock/advance", step)
