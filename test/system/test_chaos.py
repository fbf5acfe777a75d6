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

REASONS = ("retry limit exceeded", "did not answer ARP", "deadlock", "connection manager")


def seeds(default_count):
    return range(*map(int, os.environ.get("ROCEMU_CHAOS_SEEDS", f"0:{default_count}").split(":")))


def outcome(rocemu, *words):
    """What a run prints. Its exit status must agree with its errors."""
    line = rocemu.command(*words, "--json")
    done = subprocess.run(
        line, capture_output=True, text=True, timeout=120, check=False, cwd=rocemu.directory
    )
    assert done.returncode in (0, 1), done.stderr
    result = json.loads(done.stdout)
    assert done.returncode == bool(result["errors"]), done.stderr
    return result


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


def assert_rc_is_sound(result):
    errors = result["errors"]
    assert not errors or any(reason in errors[0] for reason in REASONS), errors
    if not any("deadlock" in error for error in errors):
        assert_frames_balance(result["tables"])


@pytest.mark.parametrize("seed", seeds(100))
def test_chaos(rocemu, seed):
    draw = random.Random(seed)
    config, testbed = draw_config(rocemu, draw), draw_testbed(draw)
    words = ["run", config, "--testbed", testbed, "--seed", seed]
    words += ["--threads", draw.choice([1, 1, 1, 2])]
    words += ["--tables", "qpairs,ports,drops,flows,data_chunk,switch_ports"]
    result = outcome(rocemu, *words)
    assert_rc_is_sound(result)
    if not result["errors"]:
        message_bytes = single(config)["transport"]["rocev2"]["rdma_message_size"]
        assert_delivered_once(result["tables"], message_bytes)
