"""`"balance": "adaptive"`: switches choose among equal paths by their ports' loads."""

import pytest

from harness import fabric, total
from test_overflow import hosts, raw
from test_topologies import transfers, with_reordering
from wall import bed
from workloads import MIB, leaf_spine

SPINES = [f"spine{i}" for i in range(4)]
SLOW_UPLINK = {"action": "slow", "link": ["leaf1", "spine0"], "speed_gbps": 10}
GATHER = ("bench", "gather", "--ranks", 2, "-b", "1M")


def adaptive(settings=None, **others):
    """Two leaves under four spines."""
    others = {"topology": leaf_spine(2, 4), "balance": "adaptive"} | others
    return fabric(**others, **({"adaptive": settings} if settings else {}))


def across(count, **options):
    """Flows from `count` of leaf1's four ports, each to a port of its own on leaf0."""
    flows = [raw(4 + i, **options) for i in range(count)]
    for i, flow in enumerate(flows):
        flow["tx_rx"]["device"]["rx_names"] = [f"ip{i}"]
    return hosts(8) | {"flows": flows}


def uplinks(rocemu, config, testbed, *words):
    """Those of leaf1, over 1 ms."""
    words = ("run", config, "--testbed", testbed, "--duration", "1ms", *words)
    rows = rocemu.tables("switch_ports", *words)["switch_ports"]
    return [row for row in rows if row["switch_name"] == "leaf1" and row["peer"] in SPINES]


def shares(rows):
    return [row["bytes_tx"] / total(rows, "bytes_tx") for row in rows]


def test_a_permutation_runs_at_line_rate_where_ecmp_collides(rocemu):
    pairs = [(rank, (rank + 4) % 16) for rank in range(16)]
    config = with_reordering(transfers(rocemu, 16, 16 * MIB, pairs))
    line_ms = 16 * MIB / 4096 * 4178 * 8 / 400e6

    def slowdown(balance):
        testbed = fabric(topology=leaf_spine(4, 4), balance=balance)
        rows = rocemu.tables("flows", "run", config, "--testbed", testbed)["flows"]
        return max(row["completion_time_ms"] for row in rows) / line_ms

    assert slowdown("adaptive") < 1.05
    assert slowdown("ecmp") > 1.9


def test_a_slow_uplink_gets_no_more_than_it_can_carry(rocemu):
    """300G are offered to uplinks of 10G and three times 100G."""
    sprayed = uplinks(rocemu, across(3), adaptive(balance="spray", faults=[SLOW_UPLINK]))
    assert sprayed[0]["peak_queue_bytes"] == pytest.approx((75 - 10) * 1e6 / 8, rel=0.02)
    rows = uplinks(rocemu, across(3), adaptive(faults=[SLOW_UPLINK]))
    assert shares(rows)[0] <= 10.2 / 300
    assert max(row["peak_queue_bytes"] for row in rows) < 50_000
    assert total(rows, "bytes_tx") == total(sprayed, "bytes_tx")


def test_past_load_alone_evens_out_the_share_of_each_link_that_is_used(rocemu):
    """Each of four links, of 50G and three times 100G, is then busy for 100 / 350 of the time."""
    settings = {"future_weight": 0, "sample_ns": 1000, "exponent": 4, "bands": 64}
    testbed = adaptive(settings, faults=[SLOW_UPLINK | {"speed_gbps": 50}])
    busy = [row["busy_ns"] / 1e6 for row in uplinks(rocemu, across(1), testbed)]
    assert busy == pytest.approx([100 / 350] * 4, rel=0.1)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_flowlets_that_begin_together_take_an_uplink_each(rocemu, seed):
    rows = uplinks(rocemu, across(4), adaptive({"per": "flowlet"}), "--seed", seed)
    assert shares(rows) == pytest.approx([1 / 4] * 4, abs=0.001)
    assert max(row["peak_queue_bytes"] for row in rows) == 4096


@pytest.mark.parametrize("future_load", ["current", "averaged"])
def test_new_flowlets_avoid_the_uplink_of_a_long_flow(rocemu, future_load):
    """Each frame of the second flow is a flowlet. The first leaves no queue, only a past load."""
    config = across(2, size=1000)
    config["flows"][1]["rate"] = {"pps": 100_000}
    config["flows"][1]["duration"]["continuous"]["delay"] = {"nanoseconds": 100_000}
    testbed = adaptive({"per": "flowlet", "idle_ns": 5000, "future_load": future_load})
    frames = sorted(row["bytes_tx"] // 1000 for row in uplinks(rocemu, config, testbed))
    assert frames[:3] == [30, 30, 30]


@pytest.mark.parametrize(("exponent", "samples"), [(0, 1), (2, 8), (3, 16)])
def test_past_load_fades_by_the_exponent(rocemu, exponent, samples):
    """A long flow ends after 480 us. Its uplink is back in the best band, and takes a quarter of
    the short flowlets again, once (1 - 2 ** -exponent) ** samples is below 1 / 8."""
    config = across(2, size=980)
    long, short = config["flows"]
    long["duration"] = {"fixed_packets": {"packets": 6000}}
    short["rate"] = {"pps": 1_000_000}
    short["duration"]["continuous"]["delay"] = {"nanoseconds": 100_000}
    settings = {"per": "flowlet", "idle_ns": 500, "future_weight": 0, "exponent": exponent}
    most = max(row["bytes_tx"] // 980 for row in uplinks(rocemu, config, adaptive(settings)))
    assert most - 6000 == pytest.approx((1000 - 480 - 16 * samples) / 4, abs=4)


@pytest.mark.parametrize(("idle_ns", "used"), [(9_999, 4), (10_001, 1)])
def test_a_flowlet_ends_after_the_idle_time(rocemu, idle_ns, used):
    testbed = adaptive({"per": "flowlet", "idle_ns": idle_ns})
    rows = uplinks(rocemu, across(1, pps=100_000), testbed)
    assert sum(row["bytes_tx"] >= 4096 for row in rows) == used


@pytest.mark.parametrize("per", ["frame", "flowlet"])
def test_a_dead_uplink_is_left_before_the_routes_are_repaired(rocemu, per):
    fault = {"at_ns": 100_000, "action": "down", "link": ["leaf1", "spine0"]}
    testbed = adaptive({"per": per}, faults=[fault], convergence_ns=500_000)
    rows = uplinks(rocemu, across(4, percent=25), testbed)
    # Only what waited for it is lost. It had a quarter of the frames for a tenth of the time.
    assert total(rows, "drops") <= 4
    assert shares(rows)[0] == pytest.approx(0.025, abs=0.008)


def test_frames_are_lost_while_every_uplink_is_dead(rocemu):
    faults = [{"at_ns": 505_000, "action": "down", "link": ["leaf1", spine]} for spine in SPINES]
    rows = uplinks(rocemu, across(1, pps=100_000), adaptive(faults=faults, convergence_ns=100_000))
    assert total(rows, "drops_link_down") == 10


@pytest.mark.threaded
@pytest.mark.parametrize("settings", [None, {"per": "flowlet", "idle_ns": 200, "sample_ns": 700}])
def test_threads_and_series_change_no_result(rocemu, settings):
    fault = {"at_ns": 7000, "action": "slow", "switch": "agg1", "speed_gbps": 100}
    testbed = adaptive(settings, topology={"kind": "fat_tree", "k": 4}, faults=[fault])
    words = ("bench", "alltoall", "--ranks", 32, "-b", "2M", "--rx-reordering")
    words = ("summary,switch_ports,qpairs,queue_depths", *words, "--testbed", testbed)
    assert rocemu.tables(*words) == rocemu.tables(*words, "--threads", 2, "--series", "1333ns")


@pytest.mark.parametrize(
    ("testbed", "complaint"),
    [
        (adaptive({"bands": 4}, balance="spray"), 'fabric.adaptive: needs "balance": "adaptive"'),
        (adaptive(flowlet_gap_ns=5), 'fabric.flowlet_gap_ns: needs "balance": "flowlet"'),
        (adaptive({"per": "packet"}), "fabric.adaptive.per"),
        (adaptive({"bands": 0}), "fabric.adaptive.bands: must be"),
        (adaptive({"sample_ns": 0}), "fabric.adaptive.sample_ns: must be"),
        (adaptive({"idle_ns": 5}), 'fabric.adaptive.idle_ns: needs "per": "flowlet"'),
        (adaptive({"past_weight": 0, "future_weight": 0}), "past_weight: needs to be above 0"),
        (adaptive({"past_weight": 0, "exponent": 1}), "exponent: needs a past_weight above 0"),
        (adaptive({"future_weight": 0, "full_queue_ns": 500}), "full_queue_ns: needs a future_"),
    ],
)
def test_bad_settings_are_refused_by_name(rocemu, testbed, complaint):
    assert complaint in rocemu(*GATHER, "--testbed", testbed, status=2).stderr


def test_a_lone_switch_has_no_paths_to_choose_from(rocemu):
    (warning,) = rocemu.json(*GATHER, "--testbed", fabric(balance="adaptive"))["warnings"]
    assert warning.startswith('fabric.balance: "adaptive" has no effect')
    testbed = bed("memif-server:s", speed_gbps=1) | {"fabric": {"balance": "adaptive"}}
    assert "fabric.balance: applies only" in rocemu("switch", "--testbed", testbed, status=2).stderr


@pytest.mark.parametrize("per", ["frame", "flowlet"])
def test_a_prediction_says_that_it_leaves_out_the_load(rocemu, per):
    config = rocemu.config(*GATHER[1:], "--rx-reordering")
    warnings = rocemu.json("predict", config, "--testbed", adaptive({"per": per}))["warnings"]
    assert sorted(text.split(":")[0].split()[-1] for text in warnings) == [
        "fabric.adaptive",
        "fabric.balance",
    ]
