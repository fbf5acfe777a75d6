"""What lies between one round or operation and the next."""

from itertools import pairwise

import pytest

from harness import RING, fabric, total
from wall import CPUS
from workloads import as_mix, collective, leaf_spine, point_to_point, tenant

ALL_REDUCE = "all_reduce_unidirectional_ring"
FABRICS = [
    {"link_delay_ns": 70},
    {},
    {"link_delay_ns": 100_000},
    {"link_delay_ns": 1300, "topology": leaf_spine(2, 2)},
]


def gaps_ns(rows, start, end):
    return [1e6 * (after[start] - before[end]) for before, after in pairwise(rows)]


def mix_gaps_ns(rocemu, config, *words):
    rows = rocemu.tables("iterations", "run", config, *words)["iterations"]
    return gaps_ns(rows, "collective_start_time", "collective_end_time")


def test_the_transfer_that_the_architecture_follows_takes_its_time_by_arithmetic(rocemu):
    first, last, ack = (20e-9 * wire_bytes for wire_bytes in (4178 + 16, 4178, 86))
    took = 2 * first + last + 2 * ack + 4 * 500e-6
    rows = rocemu.tables("iteration", "bench", "broadcast", "--ranks", 2, "-b", "8K", "-n", 2)
    ends = [row["collective_end_time_ms"] for row in rows["iteration"]]
    assert ends == pytest.approx([took, 2 * took + 500e-6], abs=1e-10)


@pytest.mark.parametrize("settings", FABRICS)
@pytest.mark.parametrize("barrier_ns", [None, 1, 7000])
def test_iterations_and_sizes_are_one_barrier_apart(rocemu, settings, barrier_ns):
    testbed = fabric({"barrier_ns": barrier_ns} if barrier_ns else {}, **settings)
    words = ["all_reduce", "--ranks", 4, "-b", "64K", "-e", "128K", "-n", 2, "--testbed", testbed]
    rows = rocemu.tables("iteration", "bench", *words)["iteration"]
    gaps = gaps_ns(rows, "collective_start_time_ms", "collective_end_time_ms")
    assert gaps == pytest.approx([barrier_ns or 500] * 3, abs=1e-3)


@pytest.mark.parametrize("settings", FABRICS)
def test_operations_are_one_barrier_apart_whichever_ranks_they_use(rocemu, settings):
    operations = [
        collective(ALL_REDUCE, 9000, "low"),
        collective(ALL_REDUCE, 9000, "high", repeat_count={"fill_time": 1e-9}),
        point_to_point([(0, 3)], 100),
        collective("gather_parallel", 9000, "low"),
    ]
    groups = {"low": [0, 1], "high": [2, 3]}
    config = as_mix(rocemu.config("all_reduce", "--ranks", 4), tenant("t", groups, *operations))
    gaps = mix_gaps_ns(rocemu, config, "--testbed", fabric(**settings))
    assert gaps == pytest.approx([500] * 3, abs=1e-3)


def test_a_delay_shorter_than_the_barrier_is_the_barrier(rocemu):
    operation = collective(ALL_REDUCE, 100, repeat_count={"exact_count": 2}, repeat_delay=2)
    twice = tenant("t", {"all": [0, 1]}, operation, repeat_count=2, repeat_delay=9)
    config = as_mix(rocemu.config("all_reduce", "--ranks", 2), twice)
    gaps = mix_gaps_ns(rocemu, config, "--testbed", fabric({"barrier_ns": 5000}))
    assert gaps == pytest.approx([5000, 9000, 5000], abs=1e-3)


# ThreadSanitizer cannot see that DPDK's ring hands a frame from one core to another.
@pytest.mark.parametrize("cores", [pytest.param(1, marks=pytest.mark.threaded), 2])
def test_poll_cores_that_pass_barriers_themselves_lose_no_round(rocemu, cores):
    repeats = {"exact_count": 500}
    operations = [
        collective(ALL_REDUCE, 1000, repeat_count=repeats, repeat_delay=0),
        point_to_point([(0, 1)], 70, repeat_count=repeats, repeat_delay=0),
    ]
    four_times = tenant("t", {"all": [0, 1]}, *operations, repeat_count=4, repeat_delay=0)
    config = as_mix(rocemu.config("all_reduce", "--ranks", 2, "--timeout", "5s"), four_times)
    testbed = {**RING, "cores": CPUS[:cores]}
    words = ["run", config, "--testbed", testbed, "--unshaped"]
    tables = rocemu.tables("iterations,epoch,summary,qpairs,ports", *words)
    rounds = tables["iterations"]
    assert [(row["epoch"], row["operation"], row["iteration"]) for row in rounds] == [
        (epoch, operation, iteration)
        for epoch in range(4)
        for operation in range(2)
        for iteration in range(500)
    ]
    assert min(gaps_ns(rounds, "collective_start_time", "collective_end_time")) >= 499.999
    assert len(tables["epoch"]) == 8
    assert total(tables["qpairs"], "messages_received") == 2000 * (4 + 1)
    assert total(tables["qpairs"], "frames_rx") == total(tables["ports"], "roce_v2_data_frames_rx")


@pytest.mark.parametrize("retries", [0, 2])
def test_a_rank_that_is_still_sending_stops_one_barrier_after_a_failure(rocemu, retries):
    def frames_sent(barrier_ns):
        faults = [{"at_ns": 5000, "port": "port2", "action": "down"}]
        testbed = fabric({"barrier_ns": barrier_ns}, faults=faults)
        words = ["gather", "--ranks", 3, "-b", "1G", "--timeout", "1ms", "--retries", retries]
        ports = rocemu.tables("ports", "bench", *words, "--testbed", testbed, status=1)["ports"]
        return ports[2]["roce_v2_data_frames_tx"]

    # A frame takes 83.56 ns.
    assert frames_sent(1000) - frames_sent(1) == pytest.approx(12, abs=1)
