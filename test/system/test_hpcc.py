"""HPCC, and the telemetry that it runs on."""

import struct

import pytest

from capture_check import frames, roce_packet
from harness import RING, fabric, total
from wall import PATIENT, soft_switch

# A full frame on the line, with a trailer for five hops, and what the first of a WRITE adds.
FRAME, RETH = 4178 + 76, 16
ACK = 86 + 76
ACK_OPCODE = 17
LEAF_SPINE = {"kind": "leaf_spine", "leaves": 2, "spines": 1, "link_gbps": 100}


def hpcc(**params):
    return {"cc": "hpcc", "cc_params": params}


def echoes(pcap):
    """Each ACK's hops, as in docs/reference/telemetry.rst: (ns, bytes, queue, Mb/s)."""

    def number(code):
        return (code & 0xFFF) << (code >> 12)

    for frame in frames(pcap):
        found = roce_packet(frame)
        if found and found[0][found[1] + 8] == ACK_OPCODE:
            trailer = frame[14 + len(found[0]) :]
            assert trailer[:3] == b"\xfe\xed\x02"
            hops = struct.iter_unpack("!IIHH", trailer[16 : 16 + 12 * (trailer[3] & 15)])
            yield [(ns, sent, number(queue), number(speed)) for ns, sent, queue, speed in hops]


def percentile(depths, percent):
    return next(row["depth_bytes"] for row in depths if row["cumulative_pct"] >= percent)


@pytest.mark.parametrize(("senders", "max_stage"), [(2, 5), (8, 5), (16, 0)])
def test_an_incast_runs_near_95_percent_with_almost_no_queue(rocemu, senders, max_stage):
    words = ("bench", "gather", "--ranks", senders + 1, "-b", f"{32 * (senders + 1)}M")
    testbed = fabric(hpcc(max_stage=max_stage))
    tables = rocemu.tables("summary,switch_ports,queue_depths", *words, "--testbed", testbed)
    line_ms = senders * 256 * (32 * FRAME + RETH) * 8 / 400e6
    (summary,) = tables["summary"]
    assert 0.925 <= line_ms / summary["completion_time"] <= 0.96
    assert summary["ideal"] == pytest.approx(100 * line_ms / summary["completion_time"], rel=1e-3)
    assert percentile(tables["queue_depths"], 99) <= 5 * FRAME
    # No sender's first window is more than the line sends in a round trip of 2.18 us.
    assert max(row["peak_queue_bytes"] for row in tables["switch_ports"]) <= senders * 27 * FRAME
    assert total(tables["switch_ports"], "pause_frames_tx") == 0


def test_the_additive_step_shares_the_link(rocemu):
    # The paper's rule: for at most N flows, the step is (1 - eta) / N of the line. Here N is 25.
    words = ("bench", "gather", "--ranks", 9, "-b", "288M")
    flows = rocemu.tables("flows", *words, "--testbed", fabric(hpcc(step_percent=0.2)))["flows"]
    rates = [1 / flow["completion_time_ms"] for flow in flows]
    assert sum(rates) ** 2 / (8 * sum(rate**2 for rate in rates)) >= 0.99


def test_each_hop_reports_what_arithmetic_gives(rocemu, tmp_path):
    """One message of 40 frames at 400G goes up a link of 100G, before any ACK can slow it."""
    testbed = fabric(hpcc(base_rtt_us=100), topology=LEAF_SPINE, link_delay_ns=2000)
    words = ("bench", "broadcast", "--ranks", 2, "-b", "160K", "--message-size", "160K")
    rocemu(*words, "--testbed", testbed, "--pcap", tmp_path / "sent.pcap")
    reports = list(echoes(tmp_path / "sent.pcap"))
    assert len(reports) == 40
    for index, hops in enumerate(reports):
        assert [speed for *_, speed in hops] == [100_000, 100_000, 400_000]
        for (ns, sent, *_), (first_ns, first_sent, *_) in zip(hops, reports[0], strict=True):
            assert sent - first_sent == index * FRAME
            assert ns - first_ns == pytest.approx(index * FRAME * 0.08, abs=2)
        # Four frames arrive for each one that leaves.
        waiting = min(4 * index, 39) - index
        assert hops[0][2] == pytest.approx(waiting * (FRAME - 20), rel=1 / 2048)
    # The first frame's last bit crosses a link, and is then sent on at the next one's speed.
    leaf, spine, far_leaf = (hop[0] for hop in reports[0])
    assert spine - leaf == pytest.approx(2000 + (FRAME + RETH) * 0.08, abs=1)
    assert far_leaf - spine == pytest.approx(2000 + (FRAME + RETH) * 0.02, abs=1)


def test_the_base_rtt_is_that_of_the_longest_idle_path(rocemu, build_plugin):
    source = """
    #include <rocemu/cc.h>
    static void show(const struct rocemu_cc_qp *qp, uint64_t now, double *values)
    { values[1] = qp->port->base_rtt; }
    const struct rocemu_cc rocemu_cc_plugin = {2, 0, "mine", .series = {"unset", "base_rtt"},
        .needs = ROCEMU_CC_BASE_RTT | ROCEMU_CC_TELEMETRY, .on_series = show};
    """
    words = ("bench", "all_reduce", "--ranks", 4, "-b", "1M", "--cc", build_plugin(source))
    testbed = fabric(topology=LEAF_SPINE)
    rows = rocemu.tables("cc_series", *words, "--testbed", testbed, "--series", "10us")["cc_series"]
    expected_ps = 8 * 500_000 + (FRAME + ACK) * (20 + 80 + 80 + 20)
    assert {(row["series"], row["value"]) for row in rows} == {("base_rtt", expected_ps)}


def test_a_slow_uplink_is_held_near_95_percent(rocemu):
    words = ("bench", "broadcast", "--ranks", 2, "-b", "64M", "--series", "1ms")
    testbed = fabric(hpcc(), topology=LEAF_SPINE)
    tables = rocemu.tables("qp_series,cc_series", *words, "--testbed", testbed)
    assert len(tables["qp_series"]) == 5
    for row in tables["qp_series"][1:]:
        assert 93 <= row["tx_gbps"] <= 96
        assert row["window_bytes"] == pytest.approx(row["rate_gbps"] / 8 * 4883, abs=4096)
    assert all(0.9 < row["value"] < 1 for row in tables["cc_series"])


def test_threads_and_series_change_nothing(rocemu):
    testbed = fabric(hpcc(), topology={"kind": "fat_tree", "k": 4}, loss=0.0005)
    words = ("bench", "alltoall", "--ranks", 16, "-b", "4M", "--testbed", testbed)
    names = "summary,flows,qpairs,switch_ports,queue_depths,drops"
    alone = rocemu.tables(names, *words, "--threads", 1)
    assert total(alone["qpairs"], "frames_retx") > 0
    assert rocemu.tables(names, *words, "--threads", 3, "--series", "1333ns") == alone


def assert_balanced(tables, frame_count):
    qpairs = tables["qpairs"]
    assert total(qpairs, "frames_tx") == total(qpairs, "frames_rx") == frame_count
    assert total(qpairs, "ack_tx") == total(qpairs, "ack_rx") > frame_count / 32
    assert total(qpairs, "bytes_rx") == frame_count * (FRAME - 20) + frame_count // 32 * RETH
    assert tables["drops"] == []


@pytest.mark.threaded
def test_on_ring_ports(rocemu):
    words = ("bench", "gather", "--ranks", 2, "-b", "16M", *PATIENT)
    testbed = {**RING, "nic": hpcc(base_rtt_us=10)}
    assert_balanced(rocemu.tables("qpairs,drops", *words, "--testbed", testbed), 2048)


def test_through_the_switch_process(rocemu, tmp_path):
    pcap = tmp_path / "sent.pcap"
    with soft_switch(rocemu, 3, 1) as (switch, testbed):
        words = ("bench", "gather", "--ranks", 3, "-b", "12M", "--speed", 1, *PATIENT)
        testbed["nic"] = hpcc(base_rtt_us=500)
        tables = rocemu.tables("all", *words, "--testbed", testbed, "--pcap", pcap)
        seen = switch.interrupt()["tables"]
    assert_balanced(tables, 2048)
    assert seen["drops"] == []
    reports = [hop for (hop,) in echoes(pcap)]
    assert len(reports) == total(tables["qpairs"], "ack_tx")
    assert {speed for *_, speed in reports} == {1000}
    # The two senders' windows, of 16 frames each, bound the queue.
    assert 0 < max(queue for _, _, queue, _ in reports) <= 32 * FRAME
    assert max(sent for _, sent, *_ in reports) >= 2048 * FRAME


@pytest.mark.parametrize(
    ("testbed", "complaint"),
    [
        ({**RING, "nic": hpcc()}, "set nic.cc_params.base_rtt_us"),
        (fabric(hpcc(telemetry_hops=2), topology=LEAF_SPINE), "longest path crosses 3 switches"),
    ],
)
def test_refusals(rocemu, testbed, complaint):
    assert (
        complaint in rocemu("bench", "gather", "--ranks", 2, "--testbed", testbed, status=2).stderr
    )


def test_settings_that_hpcc_cannot_follow_draw_warnings(rocemu):
    config = rocemu.config("gather", "--ranks", 2)
    connection = {"reliable_connection": {"ack_request_interval": 8}}
    config["options"] = {
        "per_port_options": [
            {"port_name": name, "protocols": [{"rocev2": settings}]}
            for name, settings in (
                ("port1", {"connection_type": connection}),
                ("port2", {"dcqcn_settings": {}}),
            )
        ]
    }
    done = rocemu("check", config, "--testbed", fabric(hpcc()))
    assert "hpcc takes it from nic.cc_params.ack_frames" in done.stderr + done.stdout
    assert "returns no feedback" in done.stderr + done.stdout
