"""MRC in virtual time: its frames, its figures, its impairments and what it refuses."""

import json
from collections import Counter

import pytest

from capture_check import frames
from harness import ROOT, fabric, total
from mrc_check import check_capture
from mrc_frames import decode
from test_transport import condition, dropping
from workloads import single

MRC = ("--transport", "mrc")
MESSAGE, MTU = 128 * 1024, 4096
SACK, NACK, PROBE, ACK = 0xDC, 0xDD, 0xDE, 0xD1


def on_mrc(cc=None, mrc=None, **settings):
    nic = {"transport": "mrc", "mrc": mrc or {}} | ({"cc": cc} if cc else {})
    return fabric(nic, **settings)


def one_qp(size):
    """Rank 1 writes `size` bytes to rank 0."""
    return ("bench", "gather", "--ranks", 2, "-b", 2 * size)


def incast(senders, size):
    return ("bench", "gather", "--ranks", senders + 1, "-b", (senders + 1) * size)


def sent_frames(rocemu, *words):
    rocemu(*words, "--pcap", "sent.pcap")
    captured = frames(rocemu.directory / "sent.pcap")
    return [decode(frame) for frame in captured if frame[12:14] != b"\x08\x06"]


def stock_flows(verb):
    config = json.loads((ROOT / "conf/incast.json").read_text())
    del config["layer1"][0]["flow_control"]
    for port in config["stateful_flows"]["rocev2"][0]["tx_ports"]:
        [flow] = port["transmit_type"]["target_line_rate"]["flows"]
        flow |= {"rocev2_verb": {"choice": verb}, "message_size": 9}
    return config


@pytest.mark.parametrize(("timestamps", "overhead"), [(False, 102), (True, 106)])
def test_one_qp_fills_the_line(rocemu, timestamps, overhead):
    size = 1 << 30
    testbed = on_mrc(mrc={"timestamps": timestamps})
    tables = rocemu.tables("summary,qpairs", *one_qp(size), "--testbed", testbed)
    gbps = size * 8 / (tables["summary"][0]["completion_time"] * 1e6)
    assert gbps == pytest.approx(400 * MTU / (MTU + overhead), rel=2e-4)
    [qp] = tables["qpairs"]
    assert (qp["frames_rx"], qp["frames_retx"], qp["probes_tx"]) == (size // MTU, 0, 0)
    assert (qp["sack_rx"], qp["ack_rx"]) == (size // 16384, size // MESSAGE)


def test_latency_is_two_links_and_one_store_and_forward(rocemu):
    [qp] = rocemu.tables("qpairs", *one_qp(MTU), *MRC)["qpairs"]
    latency, sack_bytes = 2 * 500 + (MTU + 102) * 0.02, 94 + 24
    assert qp["min_latency_ns"] == pytest.approx(latency, abs=1)
    assert qp["rtt_ns"] == pytest.approx(latency + 2 * 500 + 2 * sack_bytes * 0.02, abs=1)


@pytest.mark.parametrize("flags", [(), ("--ipv6",), ("--vlan", 7), ("--ipv6", "--vlan", 7)])
@pytest.mark.parametrize("rewrite_length", [True, False])
def test_a_trimmed_incast_obeys_the_specification(rocemu, flags, rewrite_length):
    size = 300_001
    trim = {"at_bytes": 50_000, "rewrite_length": rewrite_length}
    testbed = on_mrc(mrc={"timestamps": rewrite_length}, trim=trim)
    testbed["nic"]["payload"] = "random"
    words = (*incast(4, size), *flags, "--testbed", testbed, "--pcap", "sent.pcap")
    tables = rocemu.tables("qpairs,switch_ports,drops", *words)
    capture = check_capture(rocemu.directory / "sent.pcap", mpr=8)
    assert [(qp.complete, qp.payload_bytes) for qp in capture.qps.values()] == [(True, size)] * 4
    trimmed = total(tables["switch_ports"], "trimmed")
    assert trimmed > 20
    assert sum(qp.nacks["trimmed_lasthop"] for qp in capture.qps.values()) == trimmed
    assert capture.total("retransmissions") == trimmed
    for column in ("trimmed_rx", "nack_rx", "frames_retx", "frames_delta"):
        assert total(tables["qpairs"], column) == trimmed
    assert total(tables["qpairs"], "sack_rx") == capture.total("sacks")
    assert [(row["reason"], row["frames"]) for row in tables["drops"]] == [("trimmed", trimmed)]


def test_writes_with_immediate_from_an_otg_config(rocemu):
    words = ("run", stock_flows("write_with_immediate"), "--duration", "100us")
    testbed = on_mrc(trim={"at_bytes": 30_000})
    flows = rocemu.tables("roce_flows", *words, "--testbed", testbed, "--pcap", "sent.pcap")
    capture = check_capture(rocemu.directory / "sent.pcap")
    assert all(qp.complete for qp in capture.qps.values())
    flows = flows["roce_flows"]
    assert total(flows, "messages_sent") == total(flows, "messages_received") > 400
    assert total(flows, "messages_sent") == capture.total("messages")


def test_the_settings_reach_the_wire(rocemu):
    mrc = {"udp_port": 4971, "control_pkey": 0x7ABC, "evs": 8, "denied_evs": [0, 5]}
    mrc |= {"data_dscp": 10, "retransmit_dscp": 11, "control_dscp": 56}
    testbed = on_mrc(mrc=mrc, trim={"at_bytes": 50_000})
    sent = sent_frames(rocemu, *incast(2, 1 << 20), "--testbed", testbed)
    assert {frame.port for frame in sent} == {4971}
    data = [frame for frame in sent if frame.opcode < ACK]
    assert {(frame.rtx, frame.dscp) for frame in data} == {(0, 10), (1, 11)}
    replies = {(frame.opcode, frame.dscp, frame.pkey) for frame in sent if frame.opcode >= ACK}
    assert replies - {(PROBE, 10, 0x7ABC)} == {
        (ACK, 56, 0xFFFF),
        (SACK, 56, 0x7ABC),
        (NACK, 56, 0x7ABC),
    }
    for source in {frame.source for frame in data}:
        ports = sorted({frame.source_port for frame in data if frame.source == source})
        assert [port - ports[0] + 1 for port in ports] == [1, 2, 3, 4, 6, 7]


@pytest.mark.parametrize("paths", ["oblivious", "bitmap"])
def test_an_idle_fabric_sees_each_entropy_value_once_in_a_round(rocemu, paths):
    sent = sent_frames(rocemu, *one_qp(640 * MTU), "--testbed", on_mrc(mrc={"paths": paths}))
    ports = [frame.source_port for frame in sent if frame.opcode < ACK]
    assert set(Counter(ports).values()) == {10}
    assert len(set(ports[:64])) == 64
    assert len({tuple(ports[i : i + 64]) for i in range(0, 640, 64)}) > 5


def impaired(rocemu, impairments, **mrc):
    config = rocemu.config(*one_qp(4 * MESSAGE)[1:], *MRC)
    config["collective_communications"]["impairments"] = impairments
    words = ("run", config, "--testbed", on_mrc(mrc=mrc))
    tables = rocemu.tables("summary,qpairs,packet_drop", *words)
    [qp] = tables["qpairs"]
    assert qp["messages_sent"] == qp["messages_received"] == 4
    return qp, tables["summary"][0]["completion_time"] * 1000


@pytest.mark.parametrize("location", ["src", "dst"])
@pytest.mark.parametrize(("opcode", "skip"), [("first", 1), ("middle", 1), ("last", 3)])
def test_only_the_dropped_frame_is_sent_again(rocemu, location, opcode, skip):
    qp, us = impaired(rocemu, dropping(skip, condition(location, opcode)))
    assert (qp["frames_retx"], qp["losses_inferred"], qp["timeouts"]) == (1, 1, 0)
    assert (qp["duplicate_rx"], qp["frames_delta"], qp["paths_left"]) == (0, 1, 1)
    assert us < 50


def test_without_inference_a_loss_waits_for_the_time_out(rocemu):
    rule = dropping(1, condition("src", "middle"))
    qp, us = impaired(rocemu, rule, infer_loss=False, timeout_us=100)
    assert (qp["frames_retx"], qp["losses_inferred"], qp["timeouts"]) == (1, 0, 1)
    assert 100 < us < 115


def test_a_dropped_sack_costs_nothing(rocemu):
    qp, _ = impaired(rocemu, dropping(2, condition("dst", "ack")))
    assert (qp["sack_tx"] - qp["sack_rx"], qp["frames_retx"]) == (1, 0)


def test_reordered_frames_are_kept(rocemu):
    rule = {"enabled": True, "skip_count": 25, "hold_count": 3, "reorder_count": 8}
    rule["match_conditions"] = [condition("src", "source_any")]
    qp, _ = impaired(rocemu, {"packet_reorder": rule})
    assert (qp["reordered_rx"], qp["reorder_depth"], qp["frames_retx"]) == (8, 3 + 8 - 1, 0)


def test_total_loss_fails_after_the_linear_and_the_exponential_retries(rocemu):
    testbed = on_mrc(mrc={"timeout_us": 100, "exponential_retries": 3}, loss=1)
    words = (*one_qp(MTU), "--retries", 2, "--testbed", testbed, "--tables", "qpairs")
    result = rocemu.json(*words, status=1)
    assert "retry limit exceeded" in result["errors"][0]
    [qp] = result["tables"]["qpairs"]
    assert (qp["timeouts"], qp["frames_retx"], qp["messages_failed"]) == (6, 5, 1)


def test_a_loss_with_no_timer_is_an_error_and_not_a_hang(rocemu):
    config = rocemu.config(*one_qp(MTU)[1:], *MRC)
    for port in config["options"]["per_port_options"]:
        reliable = port["protocols"][0]["rocev2"]["connection_type"]["reliable_connection"]
        reliable["enable_retransmission_timeout"] = False
    done = rocemu("run", config, "--testbed", on_mrc(loss=1), status=1, timeout=20)
    assert "stalled" in done.stderr


def test_threads_and_series_change_nothing(rocemu):
    topology = {"kind": "fat_tree", "k": 4}
    testbed = on_mrc(topology=topology, trim={"at_bytes": 30_000}, loss=0.001)
    words = ("bench", "alltoall", "--ranks", 64, "-b", "2M", "--testbed", testbed)
    tables = "summary,qpairs,ports,drops,switch_ports"
    plain = rocemu.tables(tables, *words)
    assert total(plain["qpairs"], "trimmed_rx") * total(plain["qpairs"], "losses_inferred") > 0
    assert rocemu.tables(tables, *words, "--threads", 2, "--series", "1.3us") == plain


@pytest.mark.parametrize("size", ["1", "4K", "100K", "4M"])
def test_a_lone_flow_has_no_slowdown(rocemu, size):
    words = ("flows", "--ranks", 2, "--sizes", size, "--load", 0.0001, *MRC)
    seconds = {"1": "1us", "4K": "3ms", "100K": "50ms", "4M": "2s"}[size]
    rows = rocemu.tables("flow_times", *words, "--duration", seconds)["flow_times"]
    assert min(row["slowdown"] for row in rows) == pytest.approx(1, abs=0.005)


def test_flows_whose_first_frames_are_trimmed_all_finish(rocemu):
    words = ("flows", "--ranks", 16, "--sizes", "8K", "--load", 0.9, "--duration", "200us")
    testbed = on_mrc(trim={"at_bytes": 10_000})
    tables = rocemu.tables("flow_times,ports,drops", *words, "--testbed", testbed)
    assert all("fct_us" in row for row in tables["flow_times"])
    trimmed = total(tables["ports"], "trimmed_rx")
    assert total(tables["ports"], "roce_v2_nack_tx") == trimmed > 1000
    assert {row["reason"] for row in tables["drops"]} == {"trimmed"}


def test_a_training_step_moves_the_same_bytes_as_with_rc(rocemu):
    words = ("train", "llama3-8b", "--tp", 2, "--dp", 2, "--layers", 1, "--seq", 512)
    rc, mrc = (rocemu.tables("steps,ports", *words, *flags) for flags in ((), MRC))
    assert mrc["steps"][0]["network_bytes"] == rc["steps"][0]["network_bytes"]
    assert total(mrc["ports"], "sack_rx") > total(rc["ports"], "sack_rx") == 0


def test_a_sweep_compares_the_transports(rocemu):
    words = ("bench", "all_reduce", "--ranks", 4, "-b", "4M", "--tables", "ports")
    ports = rocemu.json(*words, "--vary", "transport=rc,mrc")["tables"]["ports"]
    assert {(row["transport"], row["sack_tx"] > 0) for row in ports} == {
        ("rc", False),
        ("mrc", True),
    }


def test_pfc_is_off_unless_it_is_asked_for(rocemu):
    def has_pfc(*flags):
        return "flow_control" in rocemu.config("all_reduce", *flags)["layer1"][0]

    assert (has_pfc(), has_pfc(*MRC), has_pfc(*MRC, "--pfc")) == (True, False, True)


@pytest.mark.parametrize("cc", ["dcqcn", "dctcp", "swift", "timely"])
def test_other_algorithms_keep_an_incasts_queue_short(rocemu, cc):
    def peak(name):
        ecn = {"kmin_bytes": 20_000, "kmax_bytes": 200_000, "pmax": 1}
        testbed = on_mrc(name, {"mpr": 32}, ecn=ecn)
        tables = rocemu.tables("switch_ports", *incast(3, 32 << 20), "--testbed", testbed)
        return tables["switch_ports"][0]["peak_queue_bytes"]

    assert peak(cc) < peak("none") / 2


WINDOW_PLUGIN = """
#include <rocemu/cc.h>

static void on_start(struct rocemu_cc_qp *qp, uint64_t now) { qp->window_bytes = 1000000; }

static void on_frame_lost(struct rocemu_cc_qp *qp, uint64_t now,
                          const struct rocemu_cc_lost_frame *lost)
{
	if (lost->cause == ROCEMU_CC_TRIMMED_LAST_HOP && qp->port->trims)
		qp->window_bytes = lost->bytes;
}

const struct rocemu_cc rocemu_cc_plugin = {
	.version = ROCEMU_CC_VERSION, .name = "mine", .needs = ROCEMU_CC_SACKS,
	.on_start = on_start, .on_frame_lost = on_frame_lost};
"""


def test_a_plug_in_takes_the_place_of_nscc(rocemu, build_plugin):
    testbed = on_mrc(build_plugin(WINDOW_PLUGIN), trim={"at_bytes": 50_000})
    words = (*incast(2, 4 << 20), "--testbed", testbed)
    qps = rocemu.tables("qpairs", *words)["qpairs"]
    # After its first trim, each sends one frame in a round trip of about 2.17 us.
    for qp in qps:
        assert 0.9 * 1024 * 2.0 < qp["window_wait_us"] < 1024 * 2.2


def test_a_plug_in_that_is_named_nscc_is_not_taken_for_it(rocemu, build_plugin):
    source = WINDOW_PLUGIN.replace('"mine"', '"nscc"').replace("1000000", "8192")
    words = ("bench", "broadcast", "--ranks", 2, "-b", "4M")
    tables = rocemu.tables("diagnosis", *words, "--testbed", on_mrc(build_plugin(source)))
    assert tables["diagnosis"][0]["cause"] == "congestion_control"
    assert "`--cc nscc`" in tables["diagnosis"][0]["advice"]


def collective_with(rocemu, **transport):
    config = rocemu.config("all_reduce", "--ranks", 2)
    single(config)["transport"]["rocev2"] |= transport
    return config


def test_what_mrc_lacks_is_refused_by_name(rocemu):
    def refusal(*words, testbed=None):
        return rocemu(*words, "--testbed", testbed or on_mrc(), status=2).stderr

    assert "MRC has no READ" in refusal("run", stock_flows("read"))
    assert "MRC has no SEND" in refusal("run", stock_flows("send_with_immediate"))
    assert "verb: MRC has no SEND" in refusal("run", collective_with(rocemu, verb="send"))
    assert "--verb: MRC has no SEND" in refusal("train", "llama3-8b", "--dp", 2, "--verb", "send")
    managed = collective_with(rocemu, qp_negotiation={"choice": "rdma_cm"})
    assert "qp_negotiation: MRC has no connection manager" in refusal("run", managed)
    assert "reuse_qps: must be true" in refusal("run", collective_with(rocemu, reuse_qps=False))
    listening = fabric({"transport": "mrc", "cm_port": 7471})
    assert "nic.cm_port: MRC has no" in refusal("bench", "all_reduce", testbed=listening)
    assert "hpcc needs telemetry" in refusal("bench", "all_reduce", "--cc", "hpcc")
    assert "qualify's tests use only RC" in refusal("qualify")
    assert "nscc needs the SACKs of MRC" in refusal(
        "bench", "gather", testbed=fabric({"cc": "nscc"})
    )
    assert "would override" in refusal("bench", "gather", *MRC, "--set", "nic.transport=rc")


@pytest.mark.parametrize(
    ("mrc", "complaint"),
    [
        ({"paths": "rep"}, 'nic.mrc.paths: unknown value "rep"'),
        ({"evs": 48}, "nic.mrc.evs: must be a power of two"),
        ({"evs": 512}, "nic.mrc.evs: must be"),
        ({"evs": 2, "denied_evs": [0, 1]}, "nic.mrc.denied_evs: leaves none of the 2 EVs"),
        ({"denied_evs": [64]}, "nic.mrc.denied_evs[0]: must be an EV from 0 to 63"),
        ({"mpr": 33}, "nic.mrc.mpr: must be"),
        ({"udp_port": 5000}, "nic.mrc.udp_port: must be 4791 or 4971"),
        ({"timeout_us": 0}, "nic.mrc.timeout_us: must be"),
        ({"data_dscp": 47}, "data frames would have DSCP 47, which marks a trimmed frame"),
    ],
)
def test_bad_settings_are_refused_by_name(rocemu, mrc, complaint):
    assert complaint in rocemu("bench", "gather", "--testbed", on_mrc(mrc=mrc), status=2).stderr


def test_settings_that_cannot_act_draw_a_warning(rocemu):
    def warnings(testbed, *flags):
        return " ".join(rocemu.json(*one_qp(MTU), *flags, "--testbed", testbed)["warnings"])

    assert "nic.mrc has no effect" in warnings(fabric({"mrc": {"evs": 8}}))
    assert "nic.mrc.timeout_us is given" in warnings(
        on_mrc(mrc={"timeout_us": 9}), "--timeout", "1ms"
    )
    assert "expects 40 and 46" in warnings(on_mrc(mrc={"trimmed_dscp": 40}, trim=True))
    assert not warnings(on_mrc())
