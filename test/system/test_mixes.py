from itertools import pairwise

import pytest

from harness import fabric
from workloads import MIB, as_mix, collective, leaf_spine, point_to_point, tenant

RING = "all_reduce_unidirectional_ring"
EVERYONE = {"all": range(4)}


def rounds(rocemu, config, *words):
    return rocemu.tables("iterations", "run", config, *words)["iterations"]


def spans(rows):
    return [(row["collective_start_time"], row["collective_end_time"]) for row in rows]


@pytest.fixture
def four(rocemu):
    return rocemu.config("all_reduce", "--ranks", 4, "-b", "16M")


def test_one_collective_takes_as_long_in_a_mix_as_alone(rocemu, four):
    [alone] = rocemu.tables("summary", "run", four)["summary"]
    [mixed] = rounds(rocemu, as_mix(four, tenant("t", EVERYONE, collective(RING, 16 * MIB))))
    assert mixed["collective_completion_time"] == alone["completion_time"]


@pytest.mark.parametrize(("second", "slowdown"), [((1, 3), 2), ((3, 1), 1)])
def test_tenants_slow_each_other_only_on_a_shared_link(rocemu, four, second, slowdown):
    config = as_mix(
        four,
        tenant("a", {"pair": [0, 2]}, point_to_point([(0, 2)], 64 * MIB)),
        tenant("b", {"pair": second}, point_to_point([second], 64 * MIB)),
    )
    testbed = fabric(topology=leaf_spine(2, 1), ecn=False)
    alone_ms = 512 * (32 * 4178 + 16) * 8 / 400e6
    ran = [
        row["collective_completion_time"] for row in rounds(rocemu, config, "--testbed", testbed)
    ]
    predicted = rocemu.json("predict", config, "--testbed", testbed)["tables"]["prediction"]
    assert ran == pytest.approx([slowdown * alone_ms] * 2, rel=0.01)
    assert ran == pytest.approx([row["completion_time"] for row in predicted], rel=0.01)


def test_sequential_operations_follow_and_parallel_ones_overlap(rocemu, four):
    operations = [collective(RING, 8 * MIB), collective("all_gather_ring", 16 * MIB)]
    first, second = spans(rounds(rocemu, as_mix(four, tenant("t", EVERYONE, *operations))))
    assert second[0] == pytest.approx(first[1], abs=0.002)
    both = spans(rounds(rocemu, as_mix(four, tenant("t", EVERYONE, *operations, mode="parallel"))))
    assert both[0][0] == both[1][0]
    assert min(end for _, end in both) > 1.5 * (first[1] - first[0])


def test_repeats_and_epochs_keep_their_gaps(rocemu, four):
    twice = {"choice": "exact_count", "exact_count": 2}
    operation = collective(RING, MIB, repeat_count=twice, repeat_delay=30)
    config = as_mix(four, tenant("t", EVERYONE, operation, repeat_count=2, repeat_delay=700))
    rows = rounds(rocemu, config)
    assert [(row["epoch"], row["iteration"]) for row in rows] == [(0, 0), (0, 1), (1, 0), (1, 1)]
    gaps = [after[0] - before[1] for before, after in pairwise(spans(rows))]
    assert gaps == pytest.approx([0.03, 0.7, 0.03])


def test_a_time_is_filled_and_the_last_repeat_finished(rocemu, four):
    fill = {"choice": "fill_time", "fill_time": 0.001}
    operation = collective(RING, 4 * MIB, repeat_count=fill, repeat_delay=10)
    times = spans(rounds(rocemu, as_mix(four, tenant("t", EVERYONE, operation))))
    assert times[-1][0] - times[0][0] < 1 <= times[-1][1] + 0.01 - times[0][0]


def test_the_first_rank_of_a_group_is_its_root(rocemu, four):
    config = as_mix(four, tenant("t", {"all": [2, 0, 3]}, collective("broadcast_parallel", 100)))
    rows = rocemu.tables("chunks", "run", config)["chunks"]
    assert sorted((row["source_rank"], row["destination_rank"]) for row in rows) == [(2, 0), (2, 3)]


@pytest.mark.parametrize(
    ("groups", "operation", "named"),
    [
        ({"dp": [0, 1]}, collective(RING, 8, "tp"), "tp"),
        ({"dp": [0, 9]}, collective(RING, 8, "dp"), "9"),
        ({"dp": [0, 1, 0]}, collective(RING, 8, "dp"), "dp"),
        (EVERYONE, point_to_point([(1, 1)], 8), "endpoints[0]"),
    ],
)
def test_groups_that_cannot_run_are_refused_by_name(rocemu, four, groups, operation, named):
    assert named in rocemu("run", as_mix(four, tenant("t", groups, operation)), status=2).stderr


def test_background_traffic_takes_its_share_while_the_tenant_runs(rocemu, four):
    load = {"choice": "line_rate_percentage", "line_rate_percentage": {"line_rate_percent": 25}}
    ring = collective(RING, 64 * MIB)
    [quiet] = rounds(rocemu, as_mix(four, tenant("t", EVERYONE, ring)))
    [noisy] = rounds(rocemu, as_mix(four, tenant("t", EVERYONE, ring, background_traffic=load)))
    assert noisy["busbw"] == pytest.approx(0.75 * quiet["busbw"], rel=0.02)


def test_overlapping_groups_share_the_link_of_their_common_rank(rocemu, four):
    operations = [collective("broadcast_parallel", 32 * MIB, group) for group in "ab"]
    both = tenant("t", {"a": [0, 1], "b": [0, 2]}, *operations, mode="parallel")
    rates = [8 * row["algbw"] for row in rounds(rocemu, as_mix(four, both))]
    assert rates == pytest.approx([392.10 / 2] * 2, rel=0.01)


def test_a_bidirectional_background_flow_runs_both_ways(rocemu, four):
    ends = {"tx_names": ["rank0-ip"], "rx_names": ["rank1-ip"], "bidirectional": True}
    four["flows"] = [{"name": "noise", "tx_rx": {"device": ends}, "rate": {"percentage": 1}}]
    noisy = tenant("t", EVERYONE, collective(RING, MIB), background_traffic={"flows": ["noise"]})
    there, back = rocemu.tables("raw_flows", "run", as_mix(four, noisy))["raw_flows"]
    assert there["frames_rx"] == pytest.approx(back["frames_rx"], rel=0.02)
    assert there["frames_rx"] > 100
