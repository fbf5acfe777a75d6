"""Flow lists on the wall clock. These assert what balances, and never that a time is short."""

import pytest

from flow_files import assert_counters_balance, matrix, saved, wire_frames
from harness import RING
from wall import PATIENT, soft_switch

TABLES = "flow_times,flow_summary,ports,drops"
FLOWS = ("flows", "--sizes", "hadoop", "--speed", 10, "--duration", "200ms", *PATIENT)


def arrivals(tables):
    return [(r["src"], r["dst"], r["bytes"], r["start_us"]) for r in tables["flow_times"]]


@pytest.mark.parametrize(
    "words", [(), ("--reuse-qps",), ("--cc", "hpcc", "--set", "nic.cc_params.base_rtt_us=50")]
)
def test_flows_on_ring_ports_arrive_as_in_virtual_time_and_balance(rocemu, words):
    words = (*FLOWS, "--ranks", 6, "--ports", 2, *words)
    tables = rocemu.tables(TABLES, *words, "--testbed", RING)
    assert_counters_balance(tables)
    assert tables["drops"] == []
    assert arrivals(tables) == arrivals(rocemu.tables(TABLES, *words))


@pytest.mark.parametrize("given", [(), ("--base-rtt", "7us")])
def test_the_ideal_on_devices_is_the_line_time_and_a_round_trip(rocemu, given):
    tables = rocemu.tables(TABLES, *FLOWS, "--ranks", 2, "--testbed", RING, *given)
    round_trip = tables["flow_summary"][0]["base_rtt_us"]
    assert round_trip == 7 if given else round_trip > 0
    assert [row["ideal_fct_us"] for row in tables["flow_times"]] == pytest.approx(
        [
            sum([*wire_frames(row["bytes"])][:-1]) * 8 / 10e3 + round_trip
            for row in tables["flow_times"]
        ]
    )


def test_flows_cross_the_switch_process(rocemu):
    with soft_switch(rocemu, 3, 10) as (switch, testbed):
        tables = rocemu.tables(TABLES, *FLOWS, "--load", 0.05, "--ranks", 3, "--testbed", testbed)
        assert switch.interrupt()["tables"]["drops"] == []
    assert_counters_balance(tables)


def test_triggers_keep_their_order_on_ring_ports(rocemu):
    done = ["send_done_trigger", "recv_done_trigger"]
    flows = [
        f"{i // 3 % 2}->{1 - i // 3 % 2} {f'trigger {i}' if i else 'start 0'} size 20000"
        f" {done[i % 2]} {i + 1}"
        for i in range(60)
    ]
    name = saved(rocemu, "m.cm", matrix(2, flows, [f"{i + 1} oneshot" for i in range(60)]))
    tables = rocemu.tables(TABLES, "replay", name, "--speed", 10, *PATIENT, "--testbed", RING)
    assert_counters_balance(tables)
    starts = [row["start_us"] for row in tables["flow_times"]]
    assert starts == sorted(starts)


def test_a_cable_that_does_not_join_two_ranks_is_refused(rocemu):
    name = saved(rocemu, "m.cm", matrix(4, ["0->2 start 0 size 9"]))
    assert (
        "cannot return a frame"
        in rocemu("replay", name, "--ports", 2, "--testbed", RING, status=2).stderr
    )
