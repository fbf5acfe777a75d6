"""When the faults of a testbed happen, and which are refused."""

import time

import pytest

from harness import fabric, total
from otg_client import Lab, serving
from test_overflow import hosts, raw

TWO_LEAVES = {"kind": "leaf_spine", "leaves": 2, "spines": 1, "link_gbps": 100}
UPLINK = {"link": ["leaf0", "spine0"]}


def test_traffic_meets_a_fault_at_time_zero_and_a_later_one(rocemu):
    faults = [
        {"at_ns": 0, "action": "down", "link": ["leaf0", "spine1"]},
        {"at_ns": 150_000, "action": "down", "link": ["leaf1", "spine2"]},
    ]
    testbed = fabric(topology={"kind": "leaf_spine", "leaves": 2, "spines": 4}, faults=faults)
    words = ("bench", "alltoall", "-b", "16M", "--qps", 4, "--timeout", "1ms", "--testbed", testbed)
    rows = rocemu.tables("faults", *words)["faults"]
    assert [(row["time_ns"], row["repaired_ns"]) for row in rows] == [
        (0, 100_000),
        (150_000, 250_000),
    ]
    assert all(row["frames_lost"] > 100 for row in rows)


def outage(from_us, until_us):
    return fabric(
        faults=[
            {"at_ns": 1000 * from_us, "action": "down", "port": "p0"},
            {"at_ns": 1000 * until_us, "action": "up", "port": "p0"},
        ],
        convergence_ns=0,
    )


@pytest.mark.parametrize(("from_us", "lost"), [(0, 30), (155, 14), (295, 0)])
def test_time_counts_from_the_first_frame(rocemu, from_us, lost):
    """Frame k leaves at 10 k us, and reaches the switch within a microsecond."""
    config = hosts(2) | {"flows": [raw(1, pps=100_000)]}
    words = ("run", config, "--duration", "1ms", "--testbed", outage(from_us, 296))
    (row,) = rocemu.tables("raw_flows", *words)["raw_flows"]
    assert (row["frames_tx"], row["frames_rx"]) == (100, 100 - lost)


def test_a_server_keeps_its_faults_for_the_traffic(rocemu):
    with serving(rocemu, "--testbed", outage(55, 105)) as server:
        lab = Lab(server.api("http"), [100, 100])
        lab.udp("f", 1, 0, frames=20).rate.pps = 100_000
        lab.apply()
        time.sleep(0.05)
        lab.transmit("start")
        assert lab.received("f", 15).frames_tx == 20
        assert lab.flows()["f"].frames_rx == 15


def test_a_fault_without_a_time_is_known_to_the_routes_from_the_first(rocemu):
    testbed = fabric(topology=TWO_LEAVES | {"spines": 2}, faults=[{"action": "down", **UPLINK}])
    words = ("bench", "alltoall", "-b", "1M", "--testbed", testbed)
    tables = rocemu.tables("faults,drops,switch_ports", *words)
    unused = [row for row in tables["switch_ports"] if row["switch_name"] == "spine0"]
    (fault,) = tables["faults"]
    assert total(unused, "frames_rx") == fault["frames_lost"] == 0
    assert tables["drops"] == []
    assert fault.get("time_ns") is None


@pytest.mark.parametrize(("at_ns", "warned"), [(1000, False), (1e9, True)])
def test_a_fault_that_the_traffic_never_meets_is_named(rocemu, at_ns, warned):
    testbed = fabric(faults=[{"at_ns": at_ns, "action": "loss", "loss": 0, "port": "port1"}])
    done = rocemu("bench", "gather", "-b", "1M", "--testbed", testbed)
    assert ("fabric.faults[0] never happened" in done.stderr) == warned


def slow(gbps, **target):
    return {"at_ns": 0, "action": "slow", "speed_gbps": gbps, **target}


def at(time_ns, action, **target):
    return {"at_ns": time_ns, "action": action, **target}


@pytest.mark.parametrize(
    ("topology", "faults", "status", "message"),
    [
        (TWO_LEAVES, [slow(400, **UPLINK)], 2, "[0].speed_gbps: 400 is more than the 100 Gb/s"),
        (TWO_LEAVES, [slow(50, **UPLINK), slow(101, switch="leaf1")], 2, "[1].speed_gbps: 101"),
        ({"kind": "single"}, [slow(10, switch="switch")], 0, "only to links between"),
        (TWO_LEAVES, [at(1e9, "down", **UPLINK), at(5, "up", **UPLINK)], 0, "[1] has no effect"),
    ],
    ids=["faster link", "faster switch", "test ports", "up first"],
)
def test_a_fault_that_cannot_do_what_it_says_is_named(rocemu, topology, faults, status, message):
    testbed = fabric(topology=topology, faults=faults)
    words = ["bench", "gather", "-b", "1M", "--testbed", testbed]
    assert message in rocemu(*words, status=status).stderr


@pytest.mark.parametrize("command", ["topo", "predict"])
def test_commands_that_run_nothing_refuse_it_too(rocemu, command):
    testbed = fabric(topology=TWO_LEAVES, faults=[slow(400, **UPLINK)])
    done = rocemu(command, rocemu.config("gather"), "--testbed", testbed, status=2)
    assert "cannot speed a link up" in done.stderr
