"""QPs that open and end during a mix, and the frames that outlast their operations."""

import pytest

from harness import fabric, total
from workloads import MIB, as_mix, collective, point_to_point, single, tenant, with_two_nics

PAIR = {"all": [0, 1]}
SAME_IN_PORTS = {
    "frames_tx": "roce_v2_data_frames_tx",
    "frames_rx": "roce_v2_data_frames_rx",
    "ack_tx": "roce_v2_ack_tx",
    "ack_rx": "roce_v2_ack_rx",
    "cnp_rx": "cnp_rx",
}


def resend_on_a_long_link(rocemu, delay_us):
    """Two sends, `delay_us` apart. Each takes a round trip of 24 ms, and resends every 1 ms."""
    config = rocemu.config("all_reduce", "--ranks", 2, "--timeout", "1ms", "--retries", 254)
    send = point_to_point([(0, 1)], 100)
    twice = point_to_point([(1, 0)], 100, repeat_count={"exact_count": 2}, repeat_delay=delay_us)
    waits = collective("broadcast_parallel", 1, "alone", repeat_count={"exact_count": 2})
    waits["collective"]["repeat_delay"] = delay_us
    mix = as_mix(config, tenant("t", {"alone": [0]}, send, waits, twice))
    testbed = fabric(link_delay_ns=6_000_000)
    return rocemu.tables("qpairs,ports,drops,summary", "run", mix, "--testbed", testbed)


def assert_qpairs_agree_with_ports(tables):
    for column, in_ports in SAME_IN_PORTS.items():
        assert total(tables["qpairs"], column) == total(tables["ports"], in_ports)


def test_frames_that_come_after_an_operation_count_for_its_qps(rocemu):
    tables = resend_on_a_long_link(rocemu, 0)
    assert_qpairs_agree_with_ports(tables)
    assert tables["drops"] == []
    first = tables["qpairs"][0]
    assert first["frames_rx"] == first["frames_tx"] == first["ack_rx"] >= 24


def test_a_frame_for_a_qp_that_has_ended_is_a_named_drop(rocemu):
    tables = resend_on_a_long_link(rocemu, 10_000)
    assert_qpairs_agree_with_ports(tables)
    assert {row["reason"] for row in tables["drops"]} == {"qp_ended"}
    sent, received = (
        total(tables["qpairs"], f"frames_{way}") + total(tables["qpairs"], f"ack_{way}")
        for way in ("tx", "rx")
    )
    assert total(tables["drops"], "frames") == sent - received


def test_a_rank_that_cannot_be_reached_fails_the_mix_before_its_turn(rocemu):
    config = rocemu.config("all_reduce", "--ranks", 3)
    operations = [point_to_point([(0, 1)], 64 * MIB), point_to_point([(0, 2)], 1)]
    testbed = fabric(faults=[{"action": "down", "port": "port3"}])
    mix = as_mix(config, tenant("t", PAIR, *operations))
    result = rocemu.json("run", mix, "--testbed", testbed, "--tables", "iterations", status=1)
    assert "to rank 2" in result["errors"][0]
    assert "did not answer ARP" in result["errors"][0]
    assert result["tables"]["iterations"] == []


def test_qps_that_have_no_work_yet_fail_with_their_next_hop(rocemu):
    testbed = fabric(faults=[{"action": "down", "port": "port2"}])
    words = ["bench", "all_reduce", "--ranks", 2, "--qps", 3, "--testbed", testbed]
    result = rocemu.json(*words, "--tables", "ports", status=1)
    assert [row["roce_v2_qps_ready"] for row in result["tables"]["ports"]] == [0, 0]
    assert sum("did not answer ARP" in error for error in result["errors"]) == 2 * 3


@pytest.mark.parametrize(("qps", "shares"), [(128, "qp0-255 0.4%"), (250, "qp0-499 0.2%")])
def test_protocols_tells_all_the_qps_of_a_pair_apart(rocemu, qps, shares):
    words = ["broadcast", "--ranks", 4, "-b", 2 * qps * 1000, "--message-size", 1000, "--qps", qps]
    config = with_two_nics(rocemu.config(*words))
    assert single(config)["transport"]["rocev2"]["qps_per_rankpair"] == qps
    rows = rocemu.tables("protocols", "run", config)["protocols"]
    [striped] = [row for row in rows if row["protocol"] == "striped over QPs"]
    assert striped["resources"] == f"nic0-1 50% each; {shares} each"
