"""The runs of test_chaos.py and test_mrc_chaos.py, made long enough for fast-forward to skip."""

import random

import pytest

from draws import draw_config, draw_flows, draw_mrc_config, draw_mrc_testbed, draw_testbed
from harness import total
from test_chaos import assert_delivered_once, outcome, seeds
from test_mrc_chaos import assert_sound
from workloads import single


def draw_calm_testbed(draw, is_mrc):
    """Loss and slow receivers would leave nothing to skip. Faults come later, within a skip."""
    testbed = draw_mrc_testbed(draw) if is_mrc else draw_testbed(draw)
    testbed["fabric"]["loss"] = 0
    testbed["nic"].pop("slow_receivers", None)
    for fault in testbed["fabric"]["faults"]:
        fault["at_ns"] += 300_000
    return testbed


@pytest.mark.parametrize("seed", seeds(12))
def test_collectives(rocemu, seed):
    draw = random.Random(seed)
    is_mrc = draw.random() < 0.4
    config = (draw_mrc_config if is_mrc else draw_config)(rocemu, draw)
    size = draw.randint(1 << 23, 1 << 25)
    single(config)["datasizes"] = {"choice": "list", "list": {"size_bytes": [size]}}
    testbed = draw_calm_testbed(draw, is_mrc)
    words = ["run", config, "--testbed", testbed, "--seed", seed, "--fast-forward"]
    words += ["--threads", draw.choice([1, 1, 2])]
    result = outcome(rocemu, *words, "--tables", "qpairs,ports,drops,flows,data_chunk,switch_ports")
    assert_sound(result, testbed)
    if not result["errors"]:
        message_bytes = single(config)["transport"]["rocev2"]["rdma_message_size"]
        assert_delivered_once(result["tables"], message_bytes)


@pytest.mark.parametrize("seed", seeds(8))
def test_otg_flows_that_are_stopped(rocemu, seed):
    draw = random.Random(seed)
    config, testbed = draw_flows(draw), draw_calm_testbed(draw, False)
    words = ["run", config, "--testbed", testbed, "--seed", seed, "--fast-forward"]
    words += ["--duration", f"{draw.randint(200, 4000)}us"]
    result = outcome(rocemu, *words, "--tables", "roce_flows,raw_flows,ports,drops,switch_ports")
    assert_sound(result, testbed)
    tables = result["tables"]
    for row in [] if result["errors"] else tables["roce_flows"]:
        frames_each = -(-row["message_size"] // 4096)
        assert row["messages_sent"] == row["messages_received"]
        assert row["frames_tx"] - row["frames_retx"] == row["messages_sent"] * frames_each
    raw = [row for row in tables["raw_flows"] if row["name"] != "pauses"]
    assert (
        0 <= total(raw, "frames_tx") - total(raw, "frames_rx") <= total(tables["drops"], "frames")
    )
