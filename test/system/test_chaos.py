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

from harness import fabric, total
from workloads import ALGORITHMS, on_hosts, single, with_credits

SEEDS = range(*map(int, os.environ.get("ROCEMU_CHAOS_SEEDS", "0:200").split(":")))
REASONS = ("retry limit exceeded", "did not answer ARP", "deadlock", "connection manager")


def draw_topology(draw):
    return draw.choice(
        [
            {"kind": "single"},
            {"kind": "leaf_spine", "leaves": 2, "spines": draw.randint(1, 3)},
            {"kind": "fat_tree", "k": 4},
            {"kind": "hypercube", "dimensions": draw.randint(1, 3)},
        ]
    )


def draw_faults(draw, topology):
    target = {"port": "port1"}
    if topology["kind"] == "leaf_spine":
        target = draw.choice([target, {"link": ["leaf0", "spine0"]}, {"switch": "spine0"}])
    at = draw.randint(15_000, 60_000)
    down = {"at_ns": at, "action": "down", **target}
    up = {"at_ns": at + draw.randint(1_000, 3_000_000), "action": "up", **target}
    lossy = {"at_ns": at, "action": "loss", "loss": 0.05, **target}
    slow = {"at_ns": at, "action": "slow", "speed_gbps": 25, **target}
    return draw.choice([[], [], [down], [down, up], [lossy], [slow] if "link" in target else []])


def draw_testbed(draw):
    topology = draw_topology(draw)
    nic = {
        "cc": draw.choice(["none", "dcqcn:nvidia", "dcqcn:paper", "dcqcn:ns3", "dctcp", "swift"])
    }
    if draw.random() < 0.3:
        nic["slow_receivers"] = [{"location": "1", "drain_gbps": draw.choice([10, 50])}]
    settings = {
        "topology": topology,
        "link_delay_ns": draw.choice([100, 500, 2000]),
        "buffer_bytes": draw.choice([1 << 20, 1 << 22, 1 << 26]),
        "ecn": draw.choice([False, {"kmin_bytes": 20_000, "kmax_bytes": 200_000, "pmax": 0.2}]),
        "loss": draw.choice([0, 0, 0.001, 0.02]),
        "faults": draw_faults(draw, topology),
    }
    if topology["kind"] != "single":
        settings["balance"] = draw.choice(["ecmp", "flowlet", "spray"])
    return fabric(nic, **settings)


def draw_config(rocemu, draw):
    ranks = draw.randint(2, 9)
    words = [draw.choice(ALGORITHMS), "--ranks", ranks, "--ports", draw.randint(2, ranks)]
    words += ["-b", draw.randint(1, 1 << draw.randint(4, 22)), "-n", draw.randint(1, 2)]
    words += ["--mtu", draw.choice([1024, 4096]), "--qps", draw.choice([1, 1, 3])]
    words += ["--message-size", draw.choice([3000, 16384, 131072])]
    words += ["--verb", draw.choice(["write", "send"]), "--speed", draw.choice([100, 400])]
    words += ["--timeout", "1ms", "--retries", draw.choice([3, 30])]
    words += [flag for flag in ("--ipv6", "--no-pfc", "--routed") if draw.random() < 0.3]
    config = rocemu.config(*words)
    reordering = draw.random() < 0.5
    for port in config["options"]["per_port_options"]:
        port["protocols"][0]["rocev2"]["enable_rx_reordering"] = reordering
    transport = single(config)["transport"]["rocev2"]
    transport["reuse_qps"] = draw.random() < 0.8
    if transport["reuse_qps"] and draw.random() < 0.2:
        transport["qp_negotiation"] = {"choice": "rdma_cm"}
    if draw.random() < 0.2:
        distribution = draw.choice(["all_streams", "single_stream"])
        with_credits(config, draw.randint(1, 4), draw.choice([0, 3]), distribution)
    if ranks % 2 == 0 and ranks > 2 and draw.random() < 0.4:
        on_hosts(config, 2, draw.choice([0, 1600]))
    return config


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
    assert sent == received + total(drops, "frames")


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
