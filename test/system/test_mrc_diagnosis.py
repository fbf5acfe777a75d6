"""Each cause is planted under MRC. The first row must name it, and its advice must help."""

import re
import shlex

import pytest

from harness import RING, fabric
from test_diagnosis import (
    FAT_TREE,
    FAT_TREE_LINK,
    HALVING,
    UPLINK,
    as_victim,
    check_first,
    fault,
    measure,
)
from workloads import MIB, leaf_spine

QP = r"test port port\d, rank \d, QP .*"
PORT = r"test port port\d"
LAST_HOP = "switch port 1 to port1"
LINK = ["leaf0", "spine1"]
THAT_LINK = "leaf0 port 2 to spine1|spine1 port 1 to leaf0"
PAIRS = f"{HALVING} --ranks 16 -b 16M"
SQUARE = leaf_spine(4, 4)
OF_RC = "rx-reordering|dcqcn:scaled|hpcc|--qps|more QPs|PFC (is )?on|ack_request_interval"


def mrc(nic=None, settings=None, **fabric_settings):
    nic = {"transport": "mrc", "mrc": settings or {}} | (nic or {})
    return fabric(nic, **fabric_settings)


def nscc(**params):
    return {"cc_params": params}


def two_paths(delay_ns):
    links = [{"from": "a", "to": "b"}, {"from": "a", "to": "b", "delay_ns": delay_ns}]
    return {"kind": "graph", "switches": ["a", "b"], "links": links}


# The cause, its place, a word of the evidence or the advice, the flags of `bench`, and the testbed.
PLANTED = {
    "thin uplinks that trim": (
        *("oversubscription", UPLINK, r"4:1.*trimmed \d+ frames", "alltoall --ranks 16 -b 8M"),
        mrc(topology=leaf_spine(2, 2), trim={"at_bytes": 100000}),
    ),
    "a slow uplink": (
        *("oversubscription", THAT_LINK, "50 Gb/s", PAIRS),
        mrc(topology=SQUARE, faults=fault("slow", link=LINK, speed_gbps=50)),
    ),
    "a dead uplink": (
        *("oversubscription", THAT_LINK, "leaves 1 of the 2", f"{HALVING} --ranks 4 -b 16M"),
        mrc(topology=leaf_spine(2, 2), faults=fault("down", link=LINK)),
    ),
    "a single path": (
        *("collision", UPLINK, "single path", PAIRS),
        mrc(settings={"paths": "single"}, topology=SQUARE),
    ),
    "a single path that trims": (
        *("collision", UPLINK, "trimmed", PAIRS),
        mrc(settings={"paths": "single"}, topology=SQUARE, trim={"at_bytes": 50000}),
    ),
    "few entropy values": (
        *("collision", UPLINK, "2 entropy values", PAIRS),
        mrc(settings={"evs": 2}, topology=SQUARE),
    ),
    "most entropy values denied": (
        *("collision", UPLINK, "denied_evs", PAIRS),
        mrc(settings={"denied_evs": list(range(2, 64))}, topology=SQUARE),
    ),
    "a polarised hash": (
        *("collision", FAT_TREE_LINK, "hash alike", "alltoall --ranks 16 -b 8M"),
        mrc(topology=FAT_TREE, hash="polarised"),
    ),
    "a small window": (
        *("congestion_control", QP, "max_window_bdp", "all_reduce --ranks 2 -b 8M"),
        mrc(nscc(max_window_bdp=0.3)),
    ),
    "a wrong base RTT": (
        *("congestion_control", QP, "base_rtt_us=21", "all_reduce --ranks 2 -b 32M"),
        mrc(nscc(base_rtt_us=4), link_delay_ns=5000),
    ),
    "no room for a queue": (
        *("congestion_control", LAST_HOP, "target_delay_us", "gather --ranks 3 -b 32M"),
        mrc(nscc(target_delay_us=0.01), ecn={"kmin_bytes": 1000, "kmax_bytes": 2000}),
    ),
    "an algorithm of RC": (
        *("congestion_control", LAST_HOP, "--cc nscc", "gather --ranks 5 -b 100M --cc dcqcn:paper"),
        mrc(),
    ),
    "a wide incast": (
        *("loss", LAST_HOP, '"kmin_bytes":24000,"kmax_bytes":96000', "gather --ranks 65 -b 33M"),
        mrc(trim={"at_bytes": 120000}),
    ),
    "trims with no window": (
        *("loss", LAST_HOP, "trimmed here", "gather --ranks 9 -b 18M --cc none"),
        mrc(trim={"at_bytes": 100000}),
    ),
    "a shallow buffer that drops": (
        *("loss", LAST_HOP, "fabric.trim", "gather --ranks 9 -b 18M"),
        mrc(buffer_bytes=300000),
    ),
    "a lossy link": (
        *("loss", THAT_LINK, r"left a path \d+ times", "all_reduce --ranks 2 -b 16M"),
        mrc(topology=leaf_spine(2, 4), faults=fault("loss", link=LINK, loss=0.2)),
    ),
    "a link that dies unnoticed": (
        *("loss", THAT_LINK, r"link_down.*left a path", "broadcast --ranks 2 -b 4M"),
        mrc(
            topology=leaf_spine(2, 2),
            faults=[{"at_ns": 20000, "action": "down", "link": LINK}],
            convergence_ns=1e9,
        ),
    ),
    "a late frame that fills the range": (
        *("reordering", "test port port2", "range of 128", "broadcast --ranks 2 -b 32M --cc none"),
        mrc(settings={"mpr": 1, "infer_loss": False}, topology=two_paths(15000)),
    ),
    "a slow receiver": (
        *("slow_receiver", "test port port2", "100 Gb/s", "all_reduce --ranks 4 -b 8M"),
        mrc({"slow_receivers": [{"location": "2", "drain_gbps": 100}]}),
    ),
    "small messages": (
        *("overhead", PORT, "--message-size", "all_reduce --ranks 4 -b 2M --message-size 256"),
        mrc(),
    ),
    "a SACK for each frame": (
        *("overhead", PORT, "sack_bytes", "all_reduce --ranks 4 -b 4M --mtu 512"),
        mrc(settings={"sack_bytes": 1}),
    ),
    "a range shorter than the path": (
        *("latency", QP, "128 PSNs in flight", "all_reduce --ranks 2 -b 32M"),
        mrc(settings={"mpr": 1}, link_delay_ns=5000),
    ),
    "a time-out shorter than the path": (
        *("latency", QP, "nic.mrc.timeout_us", "broadcast --ranks 2 -b 32M"),
        mrc(settings={"timeout_us": 4}, link_delay_ns=2000),
    ),
    "a small size": ("latency", QP, "-b 1M", "all_reduce -b 64K", mrc()),
}


def check_advice_helps(rocemu, words, ideal, row):
    """It wins back a quarter of the lost time, at the least."""
    advised = shlex.split(" ".join(re.findall(r"`([^`]+)`", row["advice"])))
    assert advised
    assert 100 / measure(rocemu, *words, *advised)[0] - 1 < 0.75 * (100 / ideal - 1)


@pytest.mark.parametrize("name", PLANTED)
def test_the_planted_cause_comes_first_and_its_flags_help(rocemu, name):
    cause, place, pattern, flags, testbed = PLANTED[name]
    words = ["bench", *flags.split(), "--testbed", testbed]
    ideal, rows = measure(rocemu, *words)
    check_first(rows, cause, place)
    assert re.search(pattern, f"{rows[0]['evidence']} {rows[0]['advice']}")
    assert not re.search(OF_RC, " ".join(row["advice"] for row in rows))
    check_advice_helps(rocemu, words, ideal, rows[0])


def test_reordering_that_draws_repeats_is_not_loss(rocemu):
    def run(delay_ns):
        testbed = mrc(nscc(base_rtt_us=4, max_window_bdp=20), topology=two_paths(delay_ns))
        return measure(rocemu, *"bench broadcast --ranks 2 -b 8M --testbed".split(), testbed)

    ideal, rows = run(30000)
    assert {row["cause"] for row in rows} == {"reordering", "latency"}
    assert "already had" in next(r for r in rows if r["cause"] == "reordering")["evidence"]
    assert run(500)[0] > 1.1 * ideal


def test_trims_that_come_before_any_mark_leave_nscc_blind(rocemu):
    words = [*"bench gather --ranks 3 -b 12M --testbed".split(), mrc(trim={"at_bytes": 10000})]
    ideal, (first, *_) = measure(rocemu, *words)
    assert (first["cause"], first["place"]) == ("congestion_control", LAST_HOP)
    assert "trims at 10 kB, before it marks" in first["evidence"]
    check_advice_helps(rocemu, words, ideal, first)


def test_pauses_that_spread_are_cured_by_trimming(rocemu):
    testbed = mrc(topology=leaf_spine(2, 1, link_gbps=1600), buffer_bytes=MIB)
    words = ["run", as_victim(rocemu)[0], "--testbed", testbed, "--cc", "none"]
    ideal, rows = measure(rocemu, *words)
    assert rows[0]["cause"] == "pause"
    check_advice_helps(rocemu, words, ideal, rows[0])


@pytest.mark.parametrize(
    ("flags", "testbed"),
    [
        ("alltoall --ranks 16 -b 16M", mrc(topology=SQUARE)),
        ("gather --ranks 9 -b 36M", mrc(trim={"at_bytes": 100000})),
        ("broadcast --ranks 2 -b 64M --cc none", mrc(topology=two_paths(2000))),
    ],
)
def test_reordering_and_trims_that_cost_nothing_name_no_cause(rocemu, flags, testbed):
    assert measure(rocemu, "bench", *flags.split(), "--testbed", testbed)[1] == []


def test_rc_on_a_switch_that_trims(rocemu):
    words = "bench gather --ranks 5 -b 20M --no-pfc --timeout 1ms --testbed".split()
    words.append(fabric(trim={"at_bytes": 200000}))
    ideal, rows = measure(rocemu, *words)
    check_first(rows, "loss", "switch port 1")
    assert "RC discards a trimmed frame" in rows[0]["advice"]
    check_advice_helps(rocemu, words, ideal, rows[0])


def test_open_loop_flows_get_advice_that_mrc_takes(rocemu):
    words = "flows --ranks 8 --sizes 1M --load 0.7 --duration 300us --testbed".split()
    rows = rocemu.tables("diagnosis", *words, mrc(trim={"at_bytes": 100000}))["diagnosis"]
    assert rows
    assert not re.search(OF_RC, " ".join(row["advice"] for row in rows))


def test_real_ports_are_not_told_to_turn_pfc_on(rocemu):
    """A receiver that drains at a tenth of the line drops frames, which the tester sees."""
    nic = {"transport": "mrc", "slow_receivers": [{"location": "2", "drain_gbps": 0.1}]}
    words = "bench broadcast --ranks 2 -b 4M --speed 1 --testbed".split()
    _, rows = measure(rocemu, *words, RING | {"nic": nic})
    assert "slow_receiver" in {row["cause"] for row in rows}
    assert not re.search(OF_RC, " ".join(row["advice"] for row in rows))
