"""MRC on a fabric of many paths: spraying, and paths that die and come back."""

import pytest

from harness import fabric, total
from workloads import leaf_spine

SIZE = 256 << 20
ALL_REDUCE = ("bench", "all_reduce_vector_halving_doubling", "--ranks", 16, "-b", SIZE, "--no-pfc")
UPLINK = ["leaf0", "spine1"]
NEVER_NS = 1e12


def clos(transport="mrc", paths="bitmap", **settings):
    nic = {"transport": transport} | ({"mrc": {"paths": paths}} if transport == "mrc" else {})
    return fabric(nic, topology=leaf_spine(4, 4), **settings)


def all_reduce(rocemu, testbed):
    tables = rocemu.tables("summary,qpairs,drops", *ALL_REDUCE, "--testbed", testbed)
    assert total(tables["qpairs"], "messages_failed") == 0
    return tables


@pytest.mark.unsanitized
def test_one_qp_for_each_pair_fills_a_clos(rocemu):
    mrc, rc = (all_reduce(rocemu, clos(transport)) for transport in ("mrc", "rc"))
    assert mrc["summary"][0]["ideal"] >= 90
    assert total(mrc["qpairs"], "frames_retx") == 0
    assert rc["summary"][0]["ideal"] < 60


@pytest.mark.unsanitized
@pytest.mark.parametrize("convergence_ns", [100_000, NEVER_NS], ids=["rerouted", "not rerouted"])
def test_a_cut_uplink_costs_little_more_than_its_capacity(rocemu, convergence_ns):
    """The steps of 1/8 and 1/16 of the data cross the spines in each half, from 3.9 ms on."""
    cut = {"at_ns": 4_500_000, "action": "down", "link": UPLINK}
    healthy = all_reduce(rocemu, clos())
    tables = all_reduce(rocemu, clos(faults=[cut], convergence_ns=convergence_ns))
    assert total(tables["drops"], "frames") > 0
    crossing_ms = 2 * SIZE * (1 / 8 + 1 / 16) * (4096 + 102) / 4096 * 8 / 400e6
    lost_capacity_ms = crossing_ms * (4 / 3 - 1)
    lost_ms = tables["summary"][0]["completion_time"] - healthy["summary"][0]["completion_time"]
    assert lost_ms < lost_capacity_ms + 1


@pytest.mark.parametrize("paths", ["bitmap", "oblivious", "reps"])
def test_a_dead_path_is_left_probed_and_taken_back(rocemu, paths):
    """Routes never change, so only the QP can keep its frames off the dead link."""
    link = {"link": UPLINK}
    faults = [{"at_ns": 0, "action": "down"} | link, {"at_ns": 1e6, "action": "up"} | link]
    testbed = clos(paths=paths, faults=faults, convergence_ns=NEVER_NS)
    testbed["fabric"]["topology"] = leaf_spine(2, 4)
    words = ("bench", "gather", "--ranks", 2, "-b", "400M", "--testbed", testbed)
    tables = rocemu.tables("summary,qpairs,switch_ports", *words)
    [qp] = tables["qpairs"]
    # A quarter of the 12,000 frames of that millisecond would have been lost.
    assert 0 < qp["frames_delta"] < 150
    assert 0 < qp["probes_rx"] < qp["probes_tx"]
    assert tables["summary"][0]["ideal"] > 95
    [uplink] = [
        row for row in tables["switch_ports"] if [row["peer"], row["switch_name"]] == UPLINK
    ]
    if paths != "reps":  # which has no reason to leave the paths that work
        assert uplink["bytes_tx"] > 0.05 * (200 << 20)


def test_the_single_picker_moves_only_when_its_path_dies(rocemu):
    def busy_spines(*faults):
        testbed = clos(paths="single", faults=list(faults), convergence_ns=NEVER_NS)
        testbed["fabric"]["topology"] = leaf_spine(2, 4)
        words = ("bench", "gather", "--ranks", 2, "-b", "64M", "--testbed", testbed)
        rows = rocemu.tables("switch_ports", *words)["switch_ports"]
        return [r["switch_name"] for r in rows if r["peer"] == "leaf0" and r["bytes_tx"] > 1e6]

    [spine] = busy_spines()
    used = busy_spines({"at_ns": 200_000, "action": "down", "switch": spine})
    assert len(used) == 2
    assert spine in used


def test_a_sack_that_comes_after_its_flow_has_ended_is_counted(rocemu):
    """On many paths, the transport ACK that ends a flow may overtake the flow's last SACKs."""
    words = ("flows", "--ranks", 16, "--load", 0.8, "--duration", "500us", "--sizes", "64K")
    tables = rocemu.tables("ports,drops", *words, "--testbed", clos())
    assert tables["drops"] == []
    assert total(tables["ports"], "sack_rx") == total(tables["ports"], "sack_tx") > 0
