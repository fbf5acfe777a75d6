"""Random testbeds and workloads: each byte arrives once or the run says why, and counters balance.

ROCEMU_CHAOS_SEEDS=FIRST:END chooses the seeds.
"""

import json
import os
import random
import subprocess
from collections import Counter
from operator import itemgetter

import pytest

from draws import draw_config, draw_testbed
from harness import total
from workloads import single

SEEDS = range(*map(int, os.environ.get("ROCEMU_CHAOS_SEEDS", "0:100").split(":")))
REASONS = ("retry limit exceeded", "did not answer ARP", "deadlock", "connection manager")


def pair_of(row):
    return row["source_rank"], row["destination_rank"]


def summed(rows, count):
    """The total of `count` for each ordered pair of ranks."""
    totals = Counter()
    for row in rows:
        totals[pair_of(row)] += count(row)
    return totals


def assert_delivered_once(tables, message_bytes):
    flows, qps = tables["flows"], tables["qpairs"]
    assert summed(flows, itemgetter("flow_size")) == summed(
        tables["data_chunk"], itemgetter("payload_bytes")
    )
    owed = summed(
        [row for row in flows if row["transmit_type"] == "network"],
        lambda row: max(1, -(-row["flow_size"] // message_bytes)),
    )
    data = [row for row in qps if row["carries"] == "data"]
    assert summed(data, itemgetter("messages_received")) == owed
    assert all(row["messages_sent"] == row["messages_received"] for row in qps)


def assert_frames_balance(tables):
    kinds = ("roce_v2_data_frames", "roce_v2_ack", "roce_v2_nack", "cnp")
    sent, received = (
        sum(total(tables["ports"], f"{kind}_{way}") for kind in kinds) for way in ("tx", "rx")
    )
    # The fabric drops pauses and neighbour messages without a QP. QP 1 is the connection manager's.
    drops = [
        row
        for row in tables["drops"]
        if row.get("destination_qp_id", 1) != 1 or row["side"] == "tester"
    ]
    # A frame beyond the reorder window is dropped after it was received.
    lost = [row for row in drops if row["reason"] != "reorder_window"]
    assert sent == received + total(lost, "frames")


@pytest.mark.parametrize("seed", SEEDS)
def test_chaos(rocemu, seed):
    draw = random.Random(seed)
    config, testbed = draw_config(rocemu, draw), draw_testbed(draw)
    words = ["run", config, "--testbed", testbed, "--seed", seed, "--json"]
    words += ["--threads", draw.choice([1, 1, 1, 2])]
    words += ["--tables", "qpairs,ports,drops,flows,data_chunk,switch_ports"]
    done = subprocess.run(
        rocemu.command(*words), capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout)
    tables, errors = result["tables"], result["errors"]
    if done.returncode:
        assert any(reason in errors[0] for reason in REASONS)
    else:
        assert_delivered_once(tables, single(config)["transport"]["rocev2"]["rdma_message_size"])
    if not any("deadlock" in error for error in errors):
        assert_frames_balance(tables)
