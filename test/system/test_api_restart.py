"""Flows that are stopped and started again through the API, on the fabric and on ring ports."""

import time

import pytest

from harness import RING, fabric
from otg_client import Lab, serving, wait_for, without_lag

FRAMES_PER_MESSAGE = 16
DEEP_BUFFER = fabric(buffer_bytes=1 << 22)
both_backends = pytest.mark.parametrize("testbed", [fabric(), RING], ids=["fabric", "ring"])


def lab_on(server):
    return Lab(server.api("http"), [1, 1], subnets=False)


def add_writes(lab, answered=True, **options):
    """Flow w, from port 0 to port 1, or through it to nobody."""
    lab.peer(0, lab.address(1) if answered else "198.19.0.9", **options)
    lab.roce("w", 0, percent=10)
    flow = lab.senders[0].flows[0]
    flow.message_size_unit, flow.message_size = "kb", 4 * FRAMES_PER_MESSAGE
    if answered:
        lab.receiver(1, **options)


def writes(lab):
    return lab.qps()["w"]


def assert_whole_messages(row):
    assert row.message_tx == row.message_complete_rx > 0
    assert row.message_fail == 0
    assert row.data_frames_tx - row.data_frames_retransmitted == FRAMES_PER_MESSAGE * row.message_tx


def run_and_drain(lab):
    wait_for(lambda: writes(lab).message_complete_rx)
    return lab.drain()[0]["w"]


@pytest.mark.parametrize(
    ("testbed", "state"), [(fabric(), "start"), (fabric(), "resume"), (RING, "start")]
)
def test_a_failed_qp_is_reset(rocemu, testbed, state):
    with serving(rocemu, "--testbed", testbed) as server:
        lab = lab_on(server)
        add_writes(lab, timeout_ms=300 if testbed is RING else 5, retries=1)
        lab.apply()
        lab.transmit("start")
        wait_for(lambda: writes(lab).message_complete_rx)
        lab.set_port("link", "down", "p1")
        failed = wait_for(lambda: (row := writes(lab)).message_fail and row)
        lab.set_port("link", "up", "p1")
        assert not without_lag(lab.transmit(state).warnings)
        wait_for(lambda: writes(lab).message_complete_rx > failed.message_complete_rx)
        if state == "start":
            assert_whole_messages(lab.drain()[0]["w"])


@both_backends
def test_a_start_says_why_a_flow_cannot_send(rocemu, testbed):
    with serving(rocemu, "--testbed", testbed) as server:
        lab = lab_on(server)
        add_writes(lab, answered=False, timeout_ms=5, retries=1)
        lab.apply()
        lab.transmit("start")
        wait_for(lambda: writes(lab).message_fail)
        (warning,) = without_lag(lab.transmit("start").warnings)
        assert "flow w sends nothing" in warning
        assert "retry limit" in warning


def test_a_start_names_a_raw_flow_with_no_next_hop(rocemu):
    """A workload lets the clock run ahead, to where ARP gives up."""
    ends = {"device": {"tx_names": ["rank0-ip"], "rx_names": ["rank1-ip"]}}
    flow = {"name": "d", "tx_rx": ends, "packet": [{"choice": "ethernet"}, {"choice": "ipv4"}]}
    testbed = fabric(faults=[{"action": "down", "port": "port2"}])
    with serving(rocemu, "--testbed", testbed) as server:
        server.post("/config", rocemu.config("gather", "--ranks", 2) | {"flows": [flow]})
        server.run()
        reply = server.post("/control/state", {"traffic": {"flow_transmit": {"state": "start"}}})
        (warning,) = without_lag(reply["warnings"])
        assert "flow d sends nothing: its next hop did not answer" in warning


def test_frames_that_waited_behind_a_pause_do_not_count_in_the_next_start(rocemu):
    with serving(rocemu, "--testbed", DEEP_BUFFER) as server:
        lab = lab_on(server)
        lab.udp("d", 0, 1, frames=20)
        lab.pause("storm", 1, pps=100)
        lab.apply()
        lab.transmit("start", "storm")
        wait_for(lambda: lab.flows()["storm"].frames_tx > 1)
        for _ in range(2):
            lab.transmit("start", "d")
            assert (
                wait_for(lambda: (row := lab.flows()["d"]).frames_tx == 20 and row).frames_rx == 0
            )
        lab.transmit("stop", "storm")
        wait_for(lambda: lab.ports()[1].bytes_rx >= 40 * 1024)
        assert lab.flows()["d"].frames_rx == 20


def test_a_roce_flow_drains_before_it_is_counted_afresh(rocemu):
    with serving(rocemu, "--testbed", DEEP_BUFFER) as server:
        lab = lab_on(server)
        add_writes(lab)
        lab.pause("storm", 1, pps=100)
        lab.apply()
        lab.transmit("start")
        wait_for(lambda: writes(lab).data_frames_tx > FRAMES_PER_MESSAGE)
        lab.transmit("stop", "w")
        lab.transmit("start", "w")
        assert writes(lab).data_frames_tx == 0
        lab.transmit("stop", "storm")
        row = run_and_drain(lab)
        assert_whole_messages(row)
        assert row.data_frames_rx == row.data_frames_tx


@both_backends
def test_flows_that_are_started_while_they_run_balance(rocemu, testbed):
    long_links = fabric(link_delay_ns=1e6)
    with serving(rocemu, "--testbed", testbed if testbed is RING else long_links) as server:
        lab = lab_on(server)
        add_writes(lab)
        lab.udp("d", 0, 1, percent=10)
        lab.apply()
        for _ in range(3):
            lab.transmit("start")
            lab.received("d", 1)
            wait_for(lambda: writes(lab).message_complete_rx)
        row = run_and_drain(lab)
        assert_whole_messages(row)
        assert row.data_frames_rx == row.data_frames_tx
        sent = lab.flows()["d"].frames_tx
        assert lab.received("d", sent).frames_rx == sent


@both_backends
def test_a_flow_that_waits_for_a_time_out_has_not_drained(rocemu, testbed):
    """Rates cover half a second, and the time-out is longer."""
    with serving(rocemu, "--testbed", testbed) as server:
        lab = lab_on(server)
        add_writes(lab, timeout_ms=1200)
        lab.apply()
        lab.transmit("start")
        wait_for(lambda: writes(lab).message_complete_rx)
        lab.set_port("link", "down", "p1")
        wait_for(lambda: writes(lab).frame_delta > 2 * FRAMES_PER_MESSAGE)
        lab.transmit("stop")
        time.sleep(0.05)
        lab.set_port("link", "up", "p1")
        row = wait_for(lambda: (row := writes(lab)).data_tx_rate == 0 and row)
        assert row.data_frames_retransmitted > 0
        assert_whole_messages(row)


@both_backends
def test_the_average_latency_lies_between_the_least_and_the_greatest(rocemu, testbed):
    """On the fabric each flow's latency is constant, and no whole number of nanoseconds."""
    with serving(rocemu, "--testbed", testbed) as server:
        lab = Lab(server.api("http"), [400, 400], subnets=False)
        for size in (1024, 1000, 90):
            lab.udp(f"f{size}", 0, 1, frames=10, size=size).rate.pps = 1000
        lab.apply()
        lab.transmit("start")
        for name in lab.flows():
            latency = lab.received(name, 10).latency
            assert latency.minimum_ns <= latency.average_ns <= latency.maximum_ns
