"""Random flow lists, over RC or MRC: each flow is accounted for, and looking changes nothing.

ROCEMU_CHAOS_SEEDS=FIRST:END chooses the seeds.
"""

import random

import pytest

from draws import draw_transport
from flow_files import hpcc_flows, matrix, saved, wire_frames
from harness import total
from test_chaos import outcome, seeds
from test_mrc_chaos import assert_sound


def draw_matrix(draw, ranks):
    """A trigger follows flows that come earlier, and each flow has at most one at each end."""
    count = draw.randint(1, 80)
    flows = [
        "{}->{}".format(*draw.sample(range(ranks), 2))
        + f" size {draw.randint(1, 1 << draw.randint(4, 19))}"
        for _ in range(count)
    ]
    free_ends, triggers = [], []
    for i in range(count):
        if free_ends and draw.random() < 0.6:
            ends = draw.sample(free_ends, min(draw.randint(1, 3), len(free_ends)))
            kind = draw.choice(["multishot", f"barrier count {len(ends)}"])
            triggers.append(f"{i} {kind}")
            flows[i] += f" trigger {i}"
            for flow, end in ends:
                free_ends.remove((flow, end))
                flows[flow] += f" {end}_done_trigger {i}"
        else:
            flows[i] += f" start {draw.randrange(50_000_000)}"
        free_ends += [(i, "send"), (i, "recv")]
    return matrix(ranks, flows, triggers)


def draw_hpcc_flows(draw, ranks):
    """The first flow brings in the last rank, and the port that a fault may name."""
    pairs = [(1, ranks - 1), *(draw.sample(range(ranks), 2) for _ in range(draw.randrange(80)))]
    starts = sorted(draw.uniform(0, 50) for _ in pairs)
    return hpcc_flows(
        *(
            (*pair, draw.randint(1, 1 << draw.randint(4, 19)), start)
            for pair, start in zip(pairs, starts, strict=True)
        )
    )


def draw_command(rocemu, draw):
    ranks = draw.randint(3, 9)
    if draw.random() < 0.5:
        name, draw_text = draw.choice([("m.cm", draw_matrix)] * 2 + [("f.txt", draw_hpcc_flows)])
        return ["replay", saved(rocemu, name, draw_text(draw, ranks))]
    words = ["flows", "--ranks", ranks, "--ports", draw.randint(2, ranks), "--duration", "200us"]
    words += [
        "--sizes",
        draw.choice(["hadoop", "storage", 5000]),
        "--load",
        draw.choice([0.1, 0.9]),
    ]
    words += ["--destinations", draw.choice(["uniform", "hotspot"])]
    words += draw.choice([[], [], ["--incast", 1, "--incast-size", "50K"], ["--warmup", "20us"]])
    return words + draw.choice([[], [], ["--reuse-qps", "--qps", draw.randint(1, 2)]])


@pytest.mark.parametrize("seed", seeds(60))
def test_flow_chaos(rocemu, seed):
    draw = random.Random(seed)
    testbed, framing, flags = draw_transport(draw)
    words = [*draw_command(rocemu, draw), *flags, "--testbed", testbed, "--seed", seed]
    words += ["--tables", "flow_times,flow_summary,slowdown,ports,drops,switch_ports"]
    result = outcome(rocemu, *words)
    assert outcome(rocemu, *words, "--threads", 2, "--series", "333us") == result
    tables = result["tables"]
    assert_sound(result, testbed)
    flows, [summary] = tables["flow_times"], tables["flow_summary"]
    measured = [row for row in flows if row["role"] == "measured"]
    assert summary["flows"] == total(tables["slowdown"], "flows") == len(measured)
    assert summary["unfinished"] == sum("fct_us" not in row for row in measured)
    if not result["errors"]:
        assert all("fct_us" in row for row in flows)
        first_sent = total(tables["ports"], "roce_v2_data_frames_tx") - summary["frames_retx"]
        assert first_sent == sum(len([*wire_frames(row["bytes"], **framing)]) for row in flows)
