"""MRC on the wall clock. These assert that counters balance, not that time is short."""

import pytest

from harness import RING, total
from mrc_check import check_capture
from wall import PATIENT, needs_two_cpus, soft_switch

MRC = ("--transport", "mrc", *PATIENT)


@pytest.mark.threaded
@pytest.mark.parametrize("flags", [(), ("--ipv6", "--vlan", 5), ("--unshaped",)])
def test_a_collective_on_ring_ports(rocemu, flags):
    size = 4 << 20
    testbed = RING | {"nic": {"payload": "random", "icrc_check": "full"}}
    words = ("bench", "all_reduce", "--ranks", 4, "--ports", 2, "-b", size, *MRC, *flags)
    tables = rocemu.tables("qpairs,drops", *words, "--testbed", testbed, "--pcap", "sent.pcap")
    frames = 4 * 6 * size // 4 // 4096
    qps = tables["qpairs"]
    assert total(qps, "frames_rx") - total(qps, "duplicate_rx") == frames
    assert (total(qps, "frames_delta"), total(qps, "losses_inferred")) == (0, 0)
    assert not tables["drops"]
    capture = check_capture(rocemu.directory / "sent.pcap", mpr=8)
    assert capture.total("payload_bytes") == frames * 4096


def test_open_loop_flows_on_ring_ports(rocemu):
    words = ("flows", "--ranks", 2, "--sizes", "20K", "--load", 0.01, "--duration", "10ms", *MRC)
    tables = rocemu.tables("flow_times,ports", *words, "--testbed", RING)
    assert all("fct_us" in row for row in tables["flow_times"])
    ports = tables["ports"]
    fresh = total(ports, "roce_v2_data_frames_tx") - total(ports, "frames_retx")
    assert fresh == 5 * len(tables["flow_times"]) > 1000


@needs_two_cpus
@pytest.mark.parametrize("rewrite_length", [True, False])
def test_the_switch_process_trims_and_the_senders_repeat(rocemu, rewrite_length):
    trim = {"at_bytes": 40_000, "rewrite_length": rewrite_length}
    with soft_switch(rocemu, 3, 1, trim=trim, pfc=False) as (switch, testbed):
        testbed["nic"] = {"cc_params": {"base_rtt_us": 1000}}
        words = ("bench", "gather", "--ranks", 3, "-b", "3M", "--speed", 10, *MRC)
        qps = rocemu.tables("qpairs", *words, "--testbed", testbed)["qpairs"]
        trimmed = total(switch.interrupt()["tables"]["switch_ports"], "trimmed_sent")
    assert total(qps, "trimmed_rx") == total(qps, "nack_tx") == trimmed > 0
    assert [qp["frames_rx"] - qp["duplicate_rx"] for qp in qps] == [256, 256]
