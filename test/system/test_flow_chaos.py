"""Random flow lists on random testbeds: each flow is accounted for, and looking changes nothing.

ROCEMU_CHAOS_SEEDS=FIRST:END chooses the seeds.
"""

import json
import os
import random
import subprocess

import pytest

from draws import draw_testbed
from flow_files import matrix, saved, wire_frames
from harness import total
from test_chaos import REASONS, assert_frames_balance

SEEDS = range(*map(int, os.environ.get("ROCEMU_CHAOS_SEEDS", "0:60").split(":")))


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


def draw_command(rocemu, draw):
    ranks = draw.randint(3, 9)
    if draw.random() < 0.5:
        return ["replay", rocemu.directory / saved(rocemu, "m.cm", draw_matrix(draw, ranks))]
    words = ["flows", "--ranks", ranks, "--ports", draw.randint(2, ranks), "--duration", "200us"]
    words += [
        "--sizes",
        draw.choice(["hadoop", "storage", 5000]),
        "--load",
        draw.choice([0.1, 0.9]),
    ]
    words += ["--destinations", draw.choice(["uniform", "hotspot"])]
    return words + draw.choice([[], [], ["--reuse-qps", "--qps", draw.randint(1, 2)]])


@pytest.mark.parametrize("seed", SEEDS)
def test_flow_chaos(rocemu, seed):
    draw = random.Random(seed)
    framing = {"mtu": draw.choice([1024, 4096]), "message": draw.choice([3000, 131072])}
    words = [*draw_command(rocemu, draw), "--testbed", draw_testbed(draw), "--seed", seed]
    words += ["--mtu", framing["mtu"], "--message-size", framing["message"]]
    words += [
        "--speed",
        draw.choice([100, 400]),
        "--timeout",
        "1ms",
        "--retries",
        draw.choice([3, 30]),
    ]
    words += [
        f for f in ("--ipv6", "--no-pfc", "--routed", "--rx-reordering") if draw.random() < 0.3
    ]
    words += ["--json", "--tables", "flow_times,flow_summary,slowdown,ports,drops"]
    plain, watched = (
        subprocess.run(
            rocemu.command(*words, *more), capture_output=True, text=True, timeout=120, check=False
        )
        for more in ((), ("--threads", 2, "--series", "333us"))
    )
    assert plain.returncode in (0, 1), plain.stderr
    result = json.loads(plain.stdout)
    assert json.loads(watched.stdout) == result
    tables, errors = result["tables"], result["errors"]
    flows, [summary] = tables["flow_times"], tables["flow_summary"]
    assert summary["flows"] == total(tables["slowdown"], "flows") == len(flows)
    assert summary["unfinished"] == sum("fct_us" not in row for row in flows)
    if errors:
        assert any(reason in errors[0] for reason in REASONS)
    else:
        assert summary["unfinished"] == 0
        first_sent = total(tables["ports"], "roce_v2_data_frames_tx") - summary["frames_retx"]
        assert first_sent == sum(len([*wire_frames(row["bytes"], **framing)]) for row in flows)
    if not any("deadlock" in error for error in errors):
        assert_frames_balance(tables)
