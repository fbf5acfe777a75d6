"""Switch qualification with stock OTG's raw flows: pauses, ECN, captures and links."""

import time
from itertools import pairwise

import pytest

from harness import fabric
from otg_client import Lab, both_transports, delayed, refusal, serving, udp_fields, wait_for

pytestmark = pytest.mark.threaded

PCAPNG_MAGIC = b"\x0a\x0d\x0d\x0a"
CE = 3


def quanta_seconds(quanta, gbps):
    return quanta * 512 / (gbps * 1e9)


def share_of_line(row, gbps, size=1024):
    seconds = (row.timestamps.last_timestamp_ns - row.timestamps.first_timestamp_ns) * 1e-9
    return (row.frames_rx - 1) * (size + 20) * 8 / seconds / (gbps * 1e9)


def start_storm(lab, name="storm"):
    lab.transmit("start", name)
    wait_for(lambda: lab.flows(name)[name].frames_tx > 1)


@both_transports
def test_a_storm_stops_one_priority_and_no_other(rocemu, transport):
    """The paused flow is longer than the switch's buffer for it, so its sender must stop too."""
    frames = 10000
    with serving(rocemu, "--testbed", fabric(pfc={"priorities": list(range(8))})) as server:
        lab = Lab(server.api(transport), [400] * 2)
        names = [f"data{priority}" for priority in range(8)]
        for priority, name in enumerate(names):
            lab.udp(name, 0, 1, dscp=8 * priority, frames=frames, percent=12)
            lab.pause(f"storm{priority}", 1, priority)
        lab.apply()
        for priority, paused in enumerate(names):
            start_storm(lab, f"storm{priority}")
            lab.transmit("start", *names)
            for name in set(names) - {paused}:
                lab.received(name, frames)
            rows = lab.flows(paused, f"storm{priority}")
            assert 0 < rows[paused].frames_tx < frames
            assert rows[paused].frames_rx == rows[f"storm{priority}"].frames_rx == 0
            assert rows[paused].transmit == "started"
            lab.transmit("stop", f"storm{priority}")
            row = lab.received(paused, frames)
            assert (row.frames_tx, row.frames_rx, row.loss) == (frames, frames, 0)
        sender = server.table("ports", port_name=["p0"])[0]
        assert all(int(sender[f"pause_frames_rx_priority_{p}"]) for p in range(8))


def test_a_pause_class_that_does_not_exist_is_refused(rocemu):
    with serving(rocemu) as server:
        config = Lab(server.api("http"), [400] * 2).config.serialize("dict")
        config["layer1"][0]["flow_control"]["ieee_802_1qbb"]["pfc_class_3"] = 8
        assert "pfc_class_3" in server.post("/config", config, 400)["errors"][0]


def test_a_timed_flow_ends_under_endless_pause(rocemu):
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [400] * 2)
        flow = lab.udp("data", 0, 1)
        flow.rate.pps = 100000
        flow.duration.fixed_seconds.seconds = 2
        lab.pause("storm", 1, pps=15000)
        lab.apply()
        start_storm(lab)
        began = time.monotonic()
        lab.transmit("start", "data")
        wait_for(lambda: lab.flows()["data"].transmit == "stopped")
        # Virtual time may lag behind the wall clock, but never leads it.
        assert time.monotonic() - began > 1.95
        rows = lab.flows()
        assert rows["storm"].frames_tx >= 2 * 15000
        sent = rows["data"].frames_tx
        assert 0 < sent < 200000
        assert rows["data"].frames_rx == 0
        lab.transmit("stop", "storm")
        lab.received("data", sent)
        time.sleep(0.05)
        row = lab.flows()["data"]
        assert (row.frames_tx, row.frames_rx, row.frames_tx_rate) == (sent, sent, 0)


@both_transports
def test_ecn_marks_in_a_capture_of_101_frames(rocemu, transport):
    """Behind a pause, frames of 1024 bytes queue up; the marks follow the queue's depth."""
    ecn = {"kmin_bytes": 50000, "kmax_bytes": 51000, "pmax": 1}
    with serving(rocemu, "--testbed", fabric(ecn=ecn)) as server:
        lab = Lab(server.api(transport), [400] * 2)
        lab.udp("data", 0, 1, frames=101).packet[1].priority.dscp.ecn.value = 1
        lab.pause("storm", 1)
        lab.capture_on(1)
        lab.apply()
        captures = []
        for _ in range(10):
            lab.set_port("capture", "start", "p1")
            start_storm(lab)
            lab.transmit("start", "data")
            wait_for(lambda: lab.flows()["data"].transmit == "stopped")
            assert lab.flows()["data"].frames_rx == 0
            assert lab.ports()[1].capture == "started"
            lab.transmit("stop", "storm")
            lab.received("data", 101)
            lab.set_port("capture", "stop")
            captures.append(lab.captured(1))

    assert all(capture.startswith(PCAPNG_MAGIC) for capture in captures)
    assert len({len(capture) for capture in captures}) == 1
    # Files of this format can be joined, which saves starting tshark ten times.
    rows = udp_fields(b"".join(captures), "udp.srcport", "ip.dsfield.ecn", "frame.time_epoch")
    assert [int(row[0]) for row in rows] == list(range(5000, 5101)) * 10
    assert len({row[2] for row in rows}) == 1010
    marks = [int(row[1]) == CE for row in rows[:101]]
    # As the first frame leaves, 100 wait behind it; as the last leaves, none.
    assert marks == sorted(marks, reverse=True)
    assert 101 - 51000 // 1024 - 2 <= sum(marks) <= 101 - 50000 // 1024


def test_quanta_scale_with_each_ports_speed(rocemu):
    quanta, pps, frames = 1000, 78125, 100000
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [100, 100, 400, 400])
        for port in (0, 2):
            lab.udp(f"data{port}", port, port + 1, frames=frames)
            lab.pause(f"pause{port}", port + 1, quanta=quanta, pps=pps)
        lab.apply()
        lab.transmit("start")
        for port, gbps in ((0, 100), (2, 400)):
            row = lab.received(f"data{port}", frames)
            expected = 1 - pps * quanta_seconds(quanta, gbps)
            assert share_of_line(row, gbps) == pytest.approx(expected, abs=0.01)
            assert int(server.table("ports", port_name=[f"p{port}"])[0]["pause_frames_rx"]) > 0


@pytest.mark.parametrize("blocked", [1 / 8, 1 / 4, 1 / 2])
def test_pauses_below_the_blocking_rate(rocemu, blocked):
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [400] * 2)
        lab.udp("data", 0, 1, frames=200000)
        lab.pause("pause", 1, quanta=5000, pps=round(blocked / quanta_seconds(5000, 400)))
        lab.apply()
        lab.transmit("start")
        row = lab.received("data", 200000)
        assert share_of_line(row, 400) == pytest.approx(1 - blocked, abs=0.003)


@pytest.mark.parametrize("quanta", [0, 10000])
def test_a_new_pause_replaces_the_timer(rocemu, quanta):
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [400] * 2)
        lab.pause("long", 1, frames=1)
        delayed(lab.udp("data", 0, 1, frames=1), 5)
        delayed(lab.pause("short", 1, quanta=quanta, frames=1), 20)
        lab.apply()
        lab.transmit("start")
        # The pause crosses one link and the released frame another.
        expected = 15000 + quanta_seconds(quanta, 400) * 1e9 + 2 * 500
        assert lab.received("data", 1).latency.maximum_ns == pytest.approx(expected, abs=100)


def test_latency_is_taken_as_its_mode_says(rocemu):
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [10, 1])
        for mode in ("store_forward", "cut_through"):
            lab.udp(mode, 0, 1, frames=1, size=1000).metrics.latency.mode = mode
        lab.apply()
        # Two links of 500 ns, and a preamble and gap at 1G. The frame takes 800 ns to leave.
        for mode, expected in (("store_forward", 1160), ("cut_through", 1960)):
            lab.transmit("start", mode)
            assert lab.received(mode, 1).latency.average_ns == pytest.approx(expected, abs=1)


def test_every_tenth_frame_marked_is_counted_without_a_capture(rocemu):
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [400] * 2)
        flow = lab.udp("data", 0, 1, frames=1000)
        flow.packet[1].priority.dscp.ecn.values = [1] * 9 + [CE]
        lab.apply()
        lab.transmit("start")
        lab.received("data", 1000)
        assert [row["ecn_ce_rx"] for row in server.table("ports")] == ["0", "100"]


@pytest.mark.parametrize("obeyed", [False, True])
def test_global_pause(rocemu, obeyed):
    with serving(rocemu, "--testbed", fabric(pfc={"global_pause": obeyed})) as server:
        lab = Lab(server.api("grpc"), [400] * 2)
        storm = lab.control_flow("storm", 1, pps=30000, frames=None)
        storm.packet.ethernetpause()[-1].time.value = 0xFFFF
        lab.udp("data", 0, 1, frames=1000)
        lab.apply()
        start_storm(lab)
        lab.transmit("start", "data")
        if obeyed:
            wait_for(lambda: lab.flows()["data"].transmit == "stopped")
            assert lab.flows()["data"].frames_rx == 0
            lab.transmit("stop", "storm")
        assert lab.received("data", 1000).loss == 0
        assert int(server.table("ports")[1]["pause_frames_tx"]) > 0


@both_transports
def test_rates_links_and_neighbours(rocemu, transport):
    with serving(rocemu) as server:
        lab = Lab(server.api(transport), [100] * 2)
        lab.udp("data", 0, 1, size=1230, percent=10)
        lab.apply()
        assert [(row.ethernet_name, row.ipv4_address) for row in lab.neighbours()] == [
            ("e0", "198.18.0.1"),
            ("e1", "198.18.1.1"),
        ]
        lab.transmit("start")
        lab.received("data", 5000)
        lab.settle()
        row, (sender, receiver) = lab.flows()["data"], lab.ports()
        assert (row.tx_l1_rate_bps, row.rx_rate_mbps) == pytest.approx((1e10, 9840), rel=1e-3)
        rates = (row.frames_tx_rate, sender.frames_tx_rate, receiver.bytes_rx_rate / 1230)
        assert rates == pytest.approx([1e6] * 3, rel=1e-3)
        assert (sender.transmit, receiver.transmit) == ("started", "stopped")
        assert (sender.location, sender.speed, sender.link) == ("1", 12500000, "up")

        lab.set_port("link", "down", "p1")
        wait_for(lambda: lab.ports()[1].link == "down")
        assert lab.ports()[1].last_change == pytest.approx(time.time_ns(), abs=600e9)
        wait_for(lambda: (row := lab.flows()["data"]).frames_tx > row.frames_rx + 1000)
        before = lab.flows()["data"].frames_rx
        lab.set_port("link", "up", "p1")
        lab.received("data", before + 1000)
        assert lab.flows()["data"].loss > 0

        assert '"absent"' in refusal(lab.transmit, "stop", "data", "absent").errors[0]
        assert "captures" in refusal(lab.set_port, "capture", "start", "p0").errors[0]
        assert lab.flows()["data"].transmit == "started"


def test_ipv6_in_a_vlan(rocemu):
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [400] * 2)
        for i, device in enumerate(lab.config.devices):
            device.ethernets[0].vlans.add(name=f"vlan{i}", id=7)
            device.ethernets[0].ipv6_addresses.add(
                name=f"six{i}", address=f"2001:2:0:{i}::2", gateway=f"2001:2:0:{i}::1", prefix=64
            )
        flow = lab.config.flows.add(name="data")
        flow.tx_rx.device.tx_names, flow.tx_rx.device.rx_names = ["six0"], ["six1"]
        _, vlan, ip, _ = flow.packet.ethernet().vlan().ipv6().udp()
        vlan.id.value = 7
        ip.src.value, ip.dst.value = "2001:2::2", "2001:2:0:1::2"
        flow.size.fixed = 256
        flow.duration.fixed_packets.packets = 3
        flow.metrics.enable = True
        lab.capture_on(1)
        lab.apply()
        request = lab.api.states_request()
        request.ipv6_neighbors.ethernet_names = ["e1"]
        wait_for(lambda: lab.api.get_states(request).ipv6_neighbors[0].link_layer_address)
        assert lab.api.get_states(request).ipv6_neighbors[0].ipv6_address == "2001:2:0:1::1"
        lab.set_port("capture", "start")
        lab.transmit("start")
        lab.received("data", 3)
        rows = udp_fields(lab.captured(1), "vlan.id", "ipv6.dst", "frame.len")
        assert rows == [["7", "2001:2:0:1::2", "256"]] * 3
        assert lab.ports()[1].capture == "stopped"


def test_a_bidirectional_flow_is_reversed_on_its_way_back(rocemu):
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [400] * 2)
        flow = lab.udp("data", 0, 1, frames=2)
        flow.tx_rx.device.bidirectional = True
        flow.packet[0].src.value = "02:00:00:00:00:01"
        flow.packet[2].dst_port.value = 9
        lab.capture_on(0)
        lab.apply()
        lab.set_port("capture", "start")
        lab.transmit("start", "data")
        request = lab.api.metrics_request()
        request.flow.flow_names = ["data"]

        def rows():
            rows = lab.api.get_metrics(request).flow_metrics
            return [(row.name, row.port_tx, row.port_rx, row.frames_rx) for row in rows]

        wait_for(lambda: rows() == [("data", "p0", "p1", 2), ("data", "p1", "p0", 2)])
        back = udp_fields(lab.captured(0), "ip.src", "ip.dst", "udp.srcport", "udp.dstport")
        assert back == [[lab.address(1), lab.address(0), "9", port] for port in ("5000", "5001")]


def test_a_paused_flow_goes_on_where_it_was(rocemu):
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [400] * 2)
        lab.udp("data", 0, 1).rate.pps = 2000
        lab.udp("short", 1, 0, frames=5)
        lab.capture_on(1)
        lab.apply()
        lab.set_port("capture", "start")
        lab.transmit("start")
        lab.received("data", 1)
        lab.received("short", 5)
        lab.transmit("resume", "data")
        lab.transmit("pause")
        paused = lab.flows()
        assert (paused["data"].transmit, paused["short"].transmit) == ("paused", "stopped")
        time.sleep(0.05)
        assert lab.flows()["data"].frames_tx == paused["data"].frames_tx
        lab.transmit("resume")
        lab.received("data", paused["data"].frames_tx + 10)
        assert lab.received("short", 10).frames_tx == 10
        rows = udp_fields(lab.captured(1), "udp.srcport", "frame.time_epoch")
        assert [int(port) for port, _ in rows] == [5000 + k % 1000 for k in range(len(rows))]
        gaps = [float(after[1]) - float(before[1]) for before, after in pairwise(rows)]
        assert min(gaps) == pytest.approx(1 / 2000, rel=1e-3)

        lab.transmit("pause")
        lab.set_port("capture", "start")
        lab.transmit("start", "data")
        lab.received("data", 1)
        assert ["5000"] in udp_fields(lab.captured(1), "udp.srcport")[:2]
