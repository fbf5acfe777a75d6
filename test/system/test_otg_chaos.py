"""Random mixes, RoCEv2 flows and raw flows, over RC or MRC: each frame is accounted for.

ROCEMU_CHAOS_SEEDS=FIRST:END chooses the seeds.
"""

import json
import random

import pytest

from draws import draw_flows, draw_mix, draw_mrc_testbed, draw_testbed
from harness import total
from test_chaos import outcome, seeds
from test_mrc_chaos import assert_sound, assert_transfers_arrive_once

MTU, MESSAGE_BYTES = 4096, 128 << 10


def allow_usual_retries(config):
    """An MRC QP that keeps to one path needs several tries to find another that works."""
    for port in config["options"]["per_port_options"]:
        connection = port["protocols"][0]["rocev2"]["connection_type"]["reliable_connection"]
        connection["retransmission_retry_count"] = 7


def run(rocemu, draw, seed, config, tables, *flags):
    testbed = draw.choice([draw_testbed, draw_mrc_testbed])(draw)
    if "mrc" in testbed["nic"]:
        allow_usual_retries(config)
    # Raw frames never slow down, so they can starve a slow receiver's QPs for minutes. Its drops
    # also do not say which frames were raw, so the RoCE frames could not be balanced.
    if config.get("flows") or "background_traffic" in json.dumps(config):
        testbed["nic"].pop("slow_receivers", None)
        # A raw frame that is shorter than its IP length is malformed to its receiver.
        testbed["fabric"].get("trim", {}).pop("rewrite_length", None)
    words = ["run", config, "--testbed", testbed, "--seed", seed, *flags]
    words += ["--threads", draw.choice([1, 1, 1, 2])]
    result = outcome(rocemu, *words, "--tables", f"{tables},ports,drops,switch_ports")
    assert_sound(result, testbed)
    return result


def rounds_of(config):
    mix = config["collective_communications"]["workload"]["mix_of_collectives"]
    return sum(
        tenant["repeat_count"] * operation[operation["choice"]]["repeat_count"]["exact_count"]
        for tenant in mix["workload_sets"]
        for operation in tenant["workloads"][0]["operations"]
    )


@pytest.mark.parametrize("seed", seeds(8))
def test_mix_chaos(rocemu, seed):
    draw = random.Random(seed)
    config = draw_mix(rocemu, draw)
    result = run(rocemu, draw, seed, config, "iteration,qpairs,flows,data_chunk")
    if not result["errors"]:
        tables = result["tables"]
        assert len(tables["iteration"]) == rounds_of(config)
        for row in tables["qpairs"]:
            row["frames_retx"] = row["frames_re_tx"]  # OTG's name for it in a mix
        assert_transfers_arrive_once(tables, MTU, MESSAGE_BYTES)


@pytest.mark.parametrize("seed", seeds(8))
def test_otg_flow_chaos(rocemu, seed):
    draw = random.Random(seed)
    config, duration = draw_flows(draw), f"{draw.randint(20, 400)}us"
    result = run(rocemu, draw, seed, config, "roce_flows,raw_flows", "--duration", duration)
    tables = result["tables"]
    for row in tables["roce_flows"]:
        frames_each = -(-row["message_size"] // MTU)
        assert row["messages_sent"] <= row["messages_received"]
        assert row["messages_received"] * frames_each <= row["frames_rx"] - row["duplicate_rx"]
        if not result["errors"]:
            assert row["messages_sent"] == row["messages_received"]
            assert row["frames_tx"] - row["frames_retx"] == row["messages_sent"] * frames_each
    raw = [row for row in tables["raw_flows"] if row["name"] != "pauses"]
    assert all(row["frames_rx"] <= row["frames_tx"] for row in raw)
    assert total(raw, "frames_tx") <= total(raw, "frames_rx") + total(tables["drops"], "frames")
