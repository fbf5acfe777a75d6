"""MRC under random loss, trimming, reordering and dead links: each byte arrives once.

ROCEMU_CHAOS_SEEDS=FIRST:END chooses the seeds.
"""

import random

import pytest

from draws import draw_mrc_config, draw_mrc_testbed
from harness import total
from mrc_check import check_capture
from test_chaos import assert_delivered_once, assert_rc_is_sound, outcome, seeds
from workloads import single

CAPTURED_BYTES = 1 << 20
TABLES = "qpairs,ports,drops,flows,data_chunk,switch_ports"


def frames_of(flow_bytes, message_bytes, mtu):
    whole, rest = divmod(flow_bytes, message_bytes)
    return whole * -(-message_bytes // mtu) + -(-rest // mtu) or 1


def assert_transfers_arrive_once(tables, mtu, message):
    """Over either transport."""
    assert_delivered_once(tables, message)
    flows = [row for row in tables["flows"] if row["transmit_type"] == "network"]
    owed = sum(frames_of(row["flow_size"], message, mtu) for row in flows)
    data = [row for row in tables["qpairs"] if row["carries"] == "data"]
    assert total(data, "frames_tx") - total(data, "frames_retx") == owed
    # An RC receiver also counts the frames that it discards after a gap.
    if any("sack_tx" in row for row in data):
        assert total(data, "frames_rx") - total(data, "duplicate_rx") == owed


def assert_frames_balance(tables):
    ports = tables["ports"]
    kinds = ("roce_v2_data_frames", "roce_v2_ack", "roce_v2_nack", "sack")
    sent, received = (
        sum(total(ports, f"{kind}_{way}") for kind in kinds) + total(ports, f"probes_{way}")
        for way in ("tx", "rx")
    )
    drops = [
        row for row in tables["drops"] if "destination_qp_id" in row or row["place"][:4] == "port"
    ]
    assert sent == received + total(drops, "frames")
    assert {row["reason"] for row in drops}.isdisjoint({"bad_sack", "bad_trim", "malformed"})
    assert total(ports, "trimmed_rx") <= total(tables["switch_ports"], "trimmed_sent")


def has_unavoidable_dead_link(testbed):
    """Every path crosses it, or the routes never avoid it and the sender cannot either.

    A sender of one EV draws another at each time-out. With half the paths dead each way, all 16
    draws fail once in a hundred times.
    """
    fabric = testbed["fabric"]
    cannot_choose = (
        fabric.get("balance", "ecmp") != "ecmp" or testbed["nic"]["mrc"]["paths"] == "single"
    )
    is_blind = cannot_choose and fabric["convergence_ns"] >= 1e9
    return any(
        fault["action"] == "down"
        and ("port" in fault or fabric["topology"]["spines"] == 1 or is_blind)
        for fault in fabric["faults"]
    )


def assert_sound(result, testbed):
    """Over either transport, frames balance, and a run that fails has a reason to."""
    if testbed["nic"].get("transport") != "mrc":
        assert_rc_is_sound(result)
        return
    assert_frames_balance(result["tables"])
    assert not result["errors"] or has_unavoidable_dead_link(testbed), result["errors"]


@pytest.mark.parametrize("seed", seeds(60))
def test_chaos(rocemu, seed):
    draw = random.Random(seed)
    config, testbed = draw_mrc_config(rocemu, draw), draw_mrc_testbed(draw)
    workload = single(config)
    words = ["run", config, "--testbed", testbed, "--seed", seed, "--tables", TABLES]
    words += ["--threads", draw.choice([1, 1, 1, 2])]
    captures = int(workload["datasizes"]["multiplier"]["start"]) < CAPTURED_BYTES
    words += ["--pcap", "sent.pcap"] if captures else []
    result = outcome(rocemu, *words)
    tables = result["tables"]
    assert_sound(result, testbed)
    if result["errors"]:
        return
    message_bytes = workload["transport"]["rocev2"]["rdma_message_size"]
    [interface] = next(iter(config["devices"][0]["rocev2"].values()))
    assert_transfers_arrive_once(tables, interface["ib_mtu"], message_bytes)
    if captures:
        capture = check_capture(rocemu.directory / "sent.pcap", mpr=testbed["nic"]["mrc"]["mpr"])
        assert all(qp.complete for qp in capture.qps.values())
        assert capture.total("retransmissions") == total(tables["ports"], "frames_retx")
