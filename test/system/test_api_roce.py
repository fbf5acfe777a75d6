"""Switch qualification with stock OTG's RoCEv2 flows, after the procedures that SONiC uses."""

import pytest

from harness import RING, fabric
from otg_client import Lab, both_transports, serving, wait_for

pytestmark = pytest.mark.threaded

# A full frame holds 4096 bytes, 58 of headers and ICRC, and the FCS; the wire adds 20.
FULL_RATE = 400 * 4158 / 4178


def steady(lab, frames):
    """Per-QP metrics whose rates leave out the first `frames`."""
    wait_for(lambda: sum(row.data_frames_rx for row in lab.qps().values()) > frames)
    lab.settle()
    return lab.qps()


def assert_balanced(rows):
    for row in rows.values():
        assert row.data_frames_tx == row.data_frames_rx > 0
        assert row.tx_bytes == row.rx_bytes
        assert row.ack_tx == row.ack_rx > 0
        assert row.message_tx == row.message_complete_rx
        assert row.frame_delta == row.data_frames_retransmitted == row.message_fail == 0
        assert row.nak_tx == row.nak_rx == row.frame_sequence_error == 0
        assert row.data_rx_rate == 0


def pauses(server):
    return sum(int(row["pause_frames_rx"]) for row in server.table("ports"))


def pair(api, speed=400, **options):
    """The flow "f", from p0 to p1."""
    lab = Lab(api, [speed] * 2, **options)
    lab.receiver(1)
    lab.peer(0, lab.address(1))
    lab.roce("f", 0)
    return lab


def incast(api, dcqcn):
    lab = Lab(api, [400] * 4)
    lab.receiver(3, dcqcn=dcqcn)
    for port in range(3):
        lab.peer(port, lab.address(3), dcqcn=dcqcn)
        lab.roce(f"f{port}", port)
    lab.apply()
    lab.transmit("start")
    return lab


@both_transports
def test_pairs_without_congestion(rocemu, transport):
    with serving(rocemu) as server:
        lab = Lab(server.api(transport), [400] * 4)
        for port in (0, 2):
            lab.receiver(port + 1, dcqcn=True)
            lab.peer(port, lab.address(port + 1), dcqcn=True)
            lab.roce(f"f{port}", port)
        lab.apply()
        lab.transmit("start")
        for row in steady(lab, 1000).values():
            assert row.data_tx_rate == pytest.approx(FULL_RATE, rel=1e-3)
            assert row.data_rx_rate == pytest.approx(FULL_RATE, rel=1e-3)
        rows, warnings = lab.drain()
        assert_balanced(rows)
        assert not warnings
        assert all(row.ecn_ce_rx == row.cnp_rx == 0 for row in rows.values())
        assert pauses(server) == 0
        first = rows["f0"]
        assert (first.port_tx, first.port_rx, first.src_qp) == ("p0", "p1", 33)
        assert (first.src_ipv4, first.dest_ipv4) == (lab.address(0), lab.address(1))
        # Two links of 500 ns, and the switch stores a frame of 84 ns.
        assert 1084 <= first.min_latency <= first.avg_latency <= first.max_latency < 1500

        request = lab.api.metrics_request()
        request.rocev2_ipv4.per_peer.peer_names = [lab.peers[0].name]
        (peer,) = lab.api.get_metrics(request).rocev2_ipv4_per_peer_metrics
        assert (peer.qp_configured, peer.qp_up, peer.qp_down) == (1, 1, 0)


@both_transports
def test_incast_under_pfc_fills_the_link(rocemu, transport):
    with serving(rocemu) as server:
        lab = incast(server.api(transport), dcqcn=False)
        rates = [row.data_rx_rate for row in steady(lab, 20000).values()]
        print("received rates:", rates, sum(rates))
        assert sum(rates) == pytest.approx(FULL_RATE, rel=1e-3)
        assert min(rates) > 0.7 * max(rates)
        assert_balanced(lab.drain()[0])
        assert pauses(server) > 0


@both_transports
def test_incast_under_dcqcn(rocemu, transport):
    with serving(rocemu) as server:
        lab = incast(server.api(transport), dcqcn=True)
        steady(lab, 200000)
        rows, _ = lab.drain()
        assert_balanced(rows)
        assert all(row.ecn_ce_rx >= row.cnp_tx == row.cnp_rx > 0 for row in rows.values())
        assert pauses(server) <= 100


@pytest.mark.parametrize("mtu", [1500, 5000, 9100])
def test_ib_mtu_equal_to_the_ethernet_mtu(rocemu, mtu):
    with serving(rocemu) as server:
        lab = pair(server.api("grpc"), mtu=mtu)
        lab.apply()
        lab.transmit("start")
        wait_for(lambda: lab.qps()["f"].message_complete_rx)
        rows, _ = lab.drain()
        assert_balanced(rows)
        assert rows["f"].data_frames_tx == rows["f"].message_tx * -(-(1 << 20) // mtu)


def test_a_second_start_counts_from_zero(rocemu):
    with serving(rocemu) as server:
        lab = pair(server.api("grpc"))
        lab.apply()
        for _ in range(2):
            sent_before = lab.ports()[0].frames_tx
            lab.transmit("start")
            wait_for(lambda: lab.qps()["f"].message_complete_rx)
            rows, _ = lab.drain()
            assert_balanced(rows)
            # The port may also have asked for a neighbour.
            assert 0 <= lab.ports()[0].frames_tx - sent_before - rows["f"].data_frames_tx < 5


def test_a_read_counts_the_data_that_it_fetches(rocemu):
    with serving(rocemu) as server:
        lab = pair(server.api("grpc"))
        lab.senders[0].flows[0].rocev2_verb.choice = "read"
        lab.apply()
        lab.transmit("start")
        row = steady(lab, 1000)["f"]
        assert (row.data_tx_rate, row.data_rx_rate) == pytest.approx([FULL_RATE] * 2, rel=1e-3)
        row = lab.drain()[0]["f"]
        assert row.message_tx == row.message_complete_rx
        assert row.data_frames_tx == row.data_frames_rx == row.message_tx * (1 << 20) // 4096


def test_resuming_keeps_the_counters(rocemu):
    with serving(rocemu) as server:
        lab = pair(server.api("grpc"))
        lab.apply()
        lab.transmit("start")
        wait_for(lambda: lab.qps()["f"].message_complete_rx)
        lab.transmit("pause")
        wait_for(lambda: lab.qps()["f"].data_tx_rate == 0)
        paused = lab.qps()["f"].message_tx
        lab.transmit("resume")
        wait_for(lambda: lab.qps()["f"].message_tx > paused)
        rows, _ = lab.drain()
        assert_balanced(rows)
        # The port has also asked for a neighbour.
        assert 0 <= lab.ports()[0].frames_tx - rows["f"].data_frames_tx < 5


def test_hashing_over_a_leaf_spine(rocemu):
    testbed = fabric(topology={"kind": "leaf_spine", "leaves": 2, "spines": 2})
    with serving(rocemu, "--testbed", testbed) as server:
        lab = Lab(server.api("grpc"), [400] * 4)
        for port in (0, 1):
            lab.receiver(port + 2)
            lab.peer(port, lab.address(port + 2))
            for number in range(33, 41):
                lab.roce(f"f{port}-{number}", port, number)
        lab.apply()
        lab.transmit("start")
        wait_for(lambda: all(row.message_complete_rx for row in lab.qps().values()))
        assert_balanced(lab.drain()[0])


def test_roce_udp_and_pause_share_a_port_and_outlive_a_failed_qp(rocemu):
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [400] * 3)
        for port in (1, 2):
            lab.receiver(port)
            lab.peer(0, lab.address(port), timeout_ms=1, retries=2)
            lab.roce(f"to{port}", 0, 32 + port, percent=50)
        lab.udp("udp", 0, 1, dscp=0, percent=1)
        lab.pause("storm", 0, priority=4)
        lab.apply()
        lab.transmit("start")
        wait_for(lambda: all(row.message_complete_rx for row in lab.qps().values()))
        lab.set_port("link", "down", "p2")
        wait_for(lambda: lab.qps()["to2"].message_fail)

        healthy, flows = lab.qps()["to1"], lab.flows()
        wait_for(lambda: lab.qps()["to1"].message_complete_rx > healthy.message_complete_rx)
        lab.received("udp", flows["udp"].frames_rx + 1)
        wait_for(lambda: lab.flows()["storm"].frames_tx > flows["storm"].frames_tx)
        rows, warnings = lab.drain()
        assert_balanced({"to1": rows["to1"]})
        assert any("retr" in warning for warning in warnings)
        assert "retr" in server.log.read_text()


def test_pair_on_dpdk_ports(rocemu):
    with serving(rocemu, "--testbed", RING) as server:
        lab = pair(server.api("grpc"), 10, subnets=False)
        for _ in range(2):
            lab.apply()
            lab.transmit("start")
            wait_for(lambda: lab.qps()["f"].message_complete_rx)
            assert_balanced(lab.drain()[0])
