"""Whole fabrics: balancing, congestion spreading, faults, deadlock and threads."""

import subprocess

import pytest

from harness import fabric, total
from workloads import MIB, as_mix, leaf_spine, point_to_point, tenant

HALVING = "all_reduce_vector_halving_doubling"
FRAME_NS = 4178 * 8 / 400


def with_reordering(config):
    for port in config["options"]["per_port_options"]:
        port["protocols"][0]["rocev2"]["enable_rx_reordering"] = True
    return config


def transfers(rocemu, ranks, size, *groups):
    """A config with a job for each group of (sender, receiver) pairs, all starting at once."""
    config = rocemu.config("all_reduce", "--ranks", ranks)
    jobs = [
        tenant(f"job{i}", {"all": range(ranks)}, point_to_point(pairs, size))
        for i, pairs in enumerate(groups)
    ]
    return as_mix(config, *jobs)


def graph(names, cables, **settings):
    links = [{"from": a, "to": b} for a, b in cables]
    return {"kind": "graph", "switches": list(names), "links": links, **settings}


def ring(count):
    names = [f"r{i}" for i in range(count)]
    return graph(names, zip(names, names[1:] + names[:1], strict=True))


def test_collisions_cost_bandwidth_and_more_qps_or_spray_win_it_back(rocemu):
    def summary(qps=1, balance="ecmp"):
        config = rocemu.config(HALVING, "--ranks", 16, "-b", "64M", "--qps", qps)
        testbed = fabric(topology=leaf_spine(4, 4), balance=balance)
        config = with_reordering(config) if balance == "spray" else config
        return rocemu.tables("summary", "run", config, "--testbed", testbed)["summary"][0]

    assert summary()["ideal"] < 80
    assert summary(qps=16)["bus_bw"] > 1.1 * summary()["bus_bw"]
    sprayed = summary(balance="spray")
    assert sprayed["ideal"] >= 95
    assert sprayed["frames_retx"] == 0


@pytest.mark.parametrize(
    ("settings", "spines"),
    [
        ({"balance": "ecmp"}, 1),
        ({"balance": "flowlet", "flowlet_gap_ns": 1e6}, 1),
        ({"balance": "flowlet", "flowlet_gap_ns": 1000}, 4),
        ({"balance": "spray"}, 4),
    ],
)
def test_how_many_spines_one_flow_uses(rocemu, settings, spines):
    testbed = fabric(topology=leaf_spine(2, 4), **settings)
    words = ("bench", "gather", "--ranks", 2, "-b", "16K", "-n", 100, "--testbed", testbed)
    rows = rocemu.tables("switch_ports", *words)["switch_ports"]
    uplinks = [row for row in rows if row["switch_name"] == "leaf1" and "spine" in row["peer"]]
    assert sum(row["bytes_tx"] > 4096 for row in uplinks) == spines


def test_a_paused_incast_slows_a_bystander_and_dcqcn_relieves_it(rocemu):
    """Ranks 0 and 1 share the uplink with rank 2, whose receiver has nothing else to do."""
    incast = [(sender, 8) for sender in (0, 1, 9, 10, 11, 12, 13, 14)]
    testbed = fabric(topology=leaf_spine(2, 1, link_gbps=1200))

    def bystander_time(cc, *others):
        config = transfers(rocemu, 16, 128 * MIB, [(2, 15)], *others)
        tables = rocemu.tables("flows,drops", "run", config, "--testbed", testbed, "--cc", cc)
        assert tables["drops"] == []
        (row,) = (row for row in tables["flows"] if row["source_rank"] == 2)
        return row["completion_time_ms"]

    alone = bystander_time("none")
    assert bystander_time("none", incast) > 3 * alone
    assert bystander_time("dcqcn", incast) < 1.5 * alone


@pytest.mark.parametrize(
    ("topology", "hops"),
    [
        ({"kind": "single"}, [1] * 7),
        (leaf_spine(2, 2), [1, 1, 1, 3, 3, 3, 3]),
        ({"kind": "rail", "rails": 2}, [3, 1, 3, 1, 3, 1, 3]),
        ({"kind": "fat_tree", "k": 4}, [3, 5, 5, 5, 5, 5, 5]),
        ({"kind": "hypercube", "dimensions": 3}, [2, 2, 3, 2, 3, 3, 4]),
        (graph("abc", ["ab", "bc"], edge=["a", "c"]), [1, 1, 1, 3, 3, 3, 3]),
    ],
)
@pytest.mark.parametrize("addressing", [(), ("--routed",), ("--routed", "--ipv6", "--vlan", 5)])
def test_hop_counts_are_the_switches_that_frames_cross(rocemu, topology, hops, addressing):
    words = ("bench", "gather", "-b", "8M", *addressing, "--testbed", fabric(topology=topology))
    tables = rocemu.tables("flows,switch_ports,drops", *words)
    flows = sorted(tables["flows"], key=lambda row: row["source_rank"])
    assert [row["hop_count"] for row in flows] == hops
    assert tables["drops"] == []
    crossings = total(tables["switch_ports"], "bytes_tx") / MIB
    assert crossings == pytest.approx(sum(hops) * 4158 / 4096, rel=0.01)


def test_an_oversubscribed_uplink_sets_the_pace(rocemu):
    config = transfers(rocemu, 4, 16 * MIB, [(0, 2), (1, 3)])
    testbed = fabric(topology=leaf_spine(2, 1, oversubscription=4))
    words = ("run", config, "--testbed", testbed, "--cc", "none")
    last_ms = max(row["completion_time_ms"] for row in rocemu.tables("flows", *words)["flows"])
    frames = 2 * 16 * MIB / 4096
    assert last_ms * 1e6 == pytest.approx(frames * 2 * FRAME_NS, rel=0.01)


def test_two_swapped_hypercube_cables_are_named(rocemu):
    links = [
        {"from": f"s{a}", "from_port": d + 1, "to": f"s{a | 1 << d}", "to_port": d + 1}
        for d in range(3)
        for a in range(8)
        if not a & 1 << d
    ]
    cube = {**graph((f"s{i}" for i in range(8)), []), "links": links, "routing": "hypercube"}
    words = ("bench", "alltoall", "-b", "1M", "--testbed")
    rocemu(*words, fabric(topology=cube))

    links[4]["to"], links[7]["to"] = links[7]["to"], links[4]["to"]
    message = rocemu(*words, fabric(topology=cube), status=2).stderr
    assert "s0 port 2 is cabled to s7 port 2" in message
    assert "s5 port 2 is cabled to s2 port 2" in message
    assert message.count("is cabled to") == 2


def run_with_faults(rocemu, *faults, status=0, size="64M"):
    testbed = fabric(topology=leaf_spine(2, 2), faults=faults, convergence_ns=50_000)
    words = ("bench", "alltoall", "-b", size, "--qps", 4, "--timeout", "1ms", "--testbed", testbed)
    return rocemu.tables("faults,drops,ports,switch_ports,summary", *words, status=status)


@pytest.mark.parametrize("target", [{"link": ["leaf0", "spine1"]}, {"switch": "spine1"}])
def test_a_run_survives_a_failure_and_counts_what_it_cost(rocemu, target):
    tables = run_with_faults(rocemu, {"at_ns": 200_000, "action": "down", **target})
    (fault,) = tables["faults"]
    ports = tables["ports"]
    arrived = total(ports, "frames_rx") - total(ports, "pause_frames_rx")
    missing = total(ports, "frames_tx") - arrived
    assert fault["frames_lost"] == total(tables["drops"], "frames") == missing > 0
    assert {row["reason"] for row in tables["drops"]} <= {"link_down", "no_route"}
    assert fault["repaired_ns"] == 250_000
    assert fault["routes_changed"] >= 2
    assert fault["recovery_ns"] == pytest.approx(50_000, rel=0.2)
    assert tables["summary"][0]["frames_retx"] > 0


def test_a_link_that_comes_back_carries_traffic_again(rocemu):
    link = {"link": ["leaf0", "spine1"]}
    down = {"action": "down", **link}

    def carried(*faults):
        rows = run_with_faults(rocemu, *faults)["switch_ports"]
        return total([row for row in rows if row["switch_name"] == "spine1"], "frames_tx")

    assert carried(down) == 0
    assert carried({"at_ns": 300_000, "action": "up", **link}, down) > 1000


def test_lossy_and_slow_links(rocemu):
    tables = run_with_faults(
        rocemu,
        {"action": "loss", "loss": 0.01, "link": ["leaf0", "spine0"]},
        {"action": "slow", "speed_gbps": 100, "link": ["leaf1", "spine1"]},
        size="8M",
    )
    rows = {(row["switch_name"], row["peer"]): row for row in tables["switch_ports"]}
    exposed = total([rows["leaf0", "spine0"], rows["spine0", "leaf0"]], "frames_rx")
    assert tables["faults"][0]["frames_lost"] == total(tables["drops"], "frames")
    assert tables["faults"][0]["frames_lost"] == pytest.approx(
        exposed / 100, abs=0.4 * exposed**0.5
    )
    slow = rows["leaf1", "spine1"]
    wire_bytes = slow["bytes_tx"] + 20 * slow["frames_tx"] + 84 * slow["pause_frames_tx"]
    assert slow["busy_ns"] == pytest.approx(wire_bytes * 8 / 100)


def test_a_partition_fails_the_run(rocemu):
    faults = ({"at_ns": 100_000, "action": "down", "switch": f"spine{i}"} for i in range(2))
    assert "no_route" in {
        row["reason"] for row in run_with_faults(rocemu, *faults, status=1)["drops"]
    }


def round_the_ring(rocemu, **pfc):
    """Every flow crosses two links of a ring, all in the same direction."""
    config = transfers(rocemu, 5, 16 * MIB, [(i, (i + 2) % 5) for i in range(5)])
    testbed = fabric(topology=ring(5), buffer_bytes=4 * MIB, pfc=pfc)
    return ("run", config, "--testbed", testbed, "--cc", "none")


def test_a_deadlock_ends_the_run_and_its_cycle_is_named(rocemu):
    (error,) = rocemu.json(*round_the_ring(rocemu), status=1)["errors"]
    assert "PFC deadlock on priority 3" in error
    assert "r0 port 1 to r1, r1 port 2 to r2, r2 port 2 to r3, r3 port 2 to r4" in error


def test_the_watchdog_breaks_a_deadlock(rocemu):
    words = round_the_ring(rocemu, watchdog={"detect_ns": 500_000, "restore_ns": 10_000})
    tables = rocemu.tables("switch_ports,drops", *words)
    assert total(tables["switch_ports"], "watchdog_storms") > 0
    assert {row["reason"] for row in tables["drops"]} == {"pfc_watchdog"}


@pytest.mark.threaded
@pytest.mark.parametrize("balance", ["ecmp", "flowlet", "spray"])
def test_threads_change_no_result(rocemu, balance):
    testbed = fabric(
        topology={"kind": "fat_tree", "k": 4},
        balance=balance,
        buffer_bytes=1_000_000,
        ecn={"kmin_bytes": 20_000, "kmax_bytes": 200_000},
        loss=1e-4,
        faults=[{"at_ns": 20_000, "action": "down", "switch": "core1"}],
    )
    config = with_reordering(
        rocemu.config("alltoall", "--ranks", 48, "-b", "1M", "--timeout", "1ms")
    )
    words = ("run", config, "--testbed", testbed, "--json", "--tables", "all", "--series", "1ms")
    one, *others = (rocemu(*words, "--threads", threads).stdout for threads in (1, 2, 5))
    assert others == [one, one]


@pytest.mark.unsanitized
def test_a_thousand_ranks_fit_in_a_gibibyte(rocemu):
    testbed = fabric(topology={"kind": "fat_tree", "k": 16})
    line = rocemu.command("bench", HALVING, "--ranks", 1024, "-b", "1M", "--testbed", testbed)
    # A child of this process would report the memory of the tests, if that were larger.
    done = subprocess.run(["time", "--format=%M", *line], capture_output=True, check=True)
    assert int(done.stderr.split()[-1]) * 1024 < 1024 * MIB


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"topology": {"kind": "fattree"}}, 'did you mean "fat_tree"'),
        ({"topology": {"kind": "fat_tree", "k": 5}}, "fabric.topology.k: must be even"),
        ({"topology": {"kind": "fat_tree", "k": 4, "spines": 2}}, 'unknown key "spines"'),
        ({"topology": leaf_spine(8000, 8000)}, "16000 switches"),
        ({"topology": graph("ab", ["ac"])}, "fabric.topology.links[0].to"),
        ({"topology": graph("aa", [])}, "fabric.topology.switches[1]"),
        ({"topology": graph("ab", ["ab"], attach={"port1": "a"})}, 'lacks the port "port2"'),
        ({"topology": graph("abc", [], routing="hypercube")}, "power of two"),
        ({"ecn": {"kmin_bytes": 2, "kmax_bytes": 1}}, "fabric.ecn: kmin_bytes"),
        ({"pfc": {"priorities": [8]}}, "fabric.pfc.priorities"),
        ({"link_delay_ns": 0}, "fabric.link_delay_ns"),
        ({"flowlet_gap_ns": 5}, "fabric.flowlet_gap_ns"),
        ({"faults": [{"at_ns": 0, "action": "down"}]}, "fabric.faults[0]: needs exactly one"),
        ({"faults": [{"at_ns": 0, "action": "down", "switch": "x"}]}, 'no switch "x"'),
        ({"faults": [{"at_ns": 0, "action": "loss", "port": "port1"}]}, "go together"),
    ],
)
def test_bad_settings_are_refused_by_name(rocemu, settings, message):
    assert message in rocemu("bench", "gather", "--testbed", fabric(**settings), status=2).stderr
