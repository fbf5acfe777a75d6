"""Series, captures, chosen tables, polls, the live view, threads and spare parts change no figure.

ROCEMU_OBSERVATION_SEEDS=FIRST:END chooses the seeds.
"""

import copy
import json
import os
import random
import re
import subprocess

import pytest

from draws import draw_config, draw_flows, draw_mix, draw_testbed
from harness import fabric
from otg_client import serving, wait_for
from workloads import MIB, as_mix, point_to_point, tenant

SEEDS = range(*map(int, os.environ.get("ROCEMU_OBSERVATION_SEEDS", "0:21").split(":")))
SERIES = ("cc_series", "port_series", "qp_series", "queue_series")
SPARE = "spare"  # starts the name of every unused part
API_TABLES = {
    "single_collective": ["summary", "iteration", "data_chunk", "flows", "qpairs", "ports"],
    "mix_of_collectives": ["summary", "epoch", "iterations", "chunks", "flows", "qpairs", "ports"],
}


def draw_run(rocemu, seed):
    """A config, a testbed and flags: for one collective, a mix and flows, in turn."""
    draw = random.Random(seed)
    flags = ["--seed", seed]
    if seed % 3 == 2:
        config = draw_flows(draw)
        flags += ["--duration", f"{draw.randint(20, 400)}us"]
    else:
        config = (draw_mix if seed % 3 else draw_config)(rocemu, draw)
    return config, draw_testbed(draw), flags


def outcome(rocemu, config, testbed, *flags, tables="all"):
    """What a run prints, whether or not it fails."""
    line = rocemu.command("run", config, "--testbed", testbed, *flags, "--json", "--tables", tables)
    done = subprocess.run(line, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def assert_same(expected, got, view):
    """Row by row, so that a failure names the first figure that moved."""
    for name, rows in got["tables"].items():
        for number, (wanted, row) in enumerate(zip(expected["tables"][name], rows, strict=False)):
            assert row == wanted, f"{view}: row {number} of {name}"
        assert len(rows) == len(expected["tables"][name]), f"{view}: {name}"
    assert got | {"tables": None} == expected | {"tables": None}, view


def as_graph(topology, ports):
    """One switch or two tiers, spelled out as docs/reference/topologies.rst describes them."""
    single = topology["kind"] == "single"
    edges = ["switch"] if single else [f"leaf{i}" for i in range(topology["leaves"])]
    spines = [] if single else [f"spine{i}" for i in range(topology["spines"])]
    least, fuller = divmod(len(ports), len(edges))
    places = [edge for i, edge in enumerate(edges) for _ in range(least + (i < fuller))]
    return {
        "kind": "graph",
        "switches": edges + spines,
        "links": [{"from": edge, "to": spine} for spine in spines for edge in edges],
        "attach": {port["name"]: place for port, place in zip(ports, places, strict=True)},
    }


def with_spare_parts(config, testbed):
    """A switch, a short link to it and a test port, each the first of its list."""
    config, testbed = copy.deepcopy((config, testbed))
    graph = as_graph(testbed["fabric"]["topology"], config["ports"])
    graph["links"].insert(0, {"from": SPARE, "to": graph["switches"][0], "delay_ns": 61})
    graph["attach"][SPARE] = graph["switches"][-1]
    graph["switches"].insert(0, SPARE)
    testbed["fabric"]["topology"] = graph
    config["ports"].insert(0, {"name": SPARE, "location": SPARE})
    config["layer1"][0]["port_names"].append(SPARE)
    return config, testbed


def without_spare_parts(result):
    """Their rows go, with the switches' port numbers and tiers, and the count of all routes."""
    tables = {
        name: [row for row in rows if SPARE not in row.values()]
        for name, rows in copy.deepcopy(result["tables"]).items()
    }
    for row in tables["switch_ports"]:
        del row["port"], row["tier"], row["peer_tier"]
    for row in tables["diagnosis"]:
        row.update((key, re.sub(r" port \d+", "", row[key])) for key in ("place", "evidence"))
    for row in tables["drops"]:
        row["place"] = re.sub(r" port \d+$", "", row["place"])
    for row in tables["faults"]:
        row.pop("routes_changed", None)
    return result | {"tables": tables}


def check_views(rocemu, config, testbed, flags, draw):
    """Returns the plain run's outcome."""
    plain = outcome(rocemu, config, testbed, *flags)
    assert plain["tables"]["ports"]
    names = [name for name in plain["tables"] if name not in SERIES]

    def check(view, *more, tables=names):
        got = outcome(rocemu, config, testbed, *flags, *more, tables=",".join(tables))
        assert_same(plain, got, view)

    # A run that waits for ARP to time out lasts seconds.
    unit = "us" if any("ARP" in error for error in plain["errors"]) else "ns"
    series = ["--series", f"{draw.randrange(1001, 9001, 2)}{unit}"]
    first, second = rocemu.directory / "first.pcapng", rocemu.directory / "second.pcapng"
    check("series", *series)
    check("tables", tables=draw.sample(names, 3) + ["ports"])
    check("live view", "--live")
    check("capture", "--pcap", first)
    check("all at once", "--pcap", second, "--threads", draw.randint(2, 4), *series)
    captures_agree = first.read_bytes() == second.read_bytes()
    assert captures_agree
    return plain


def test_a_series_does_not_move_a_gather(rocemu):
    words = "bench gather --ranks 3 -b 96M --qps 2".split()
    names = "summary,flows,qpairs,ports,switch_ports"
    assert rocemu.tables(names, *words, "--series", "1us") == rocemu.tables(names, *words)


def test_a_deadlock_is_found_at_the_same_moment(rocemu):
    """Every flow crosses two links of a ring, all in the same direction."""
    names = [f"r{i}" for i in range(5)]
    links = [{"from": names[i - 1], "to": names[i]} for i in range(5)]
    ring = {"kind": "graph", "switches": names, "links": links}
    sends = point_to_point([(i, (i + 2) % 5) for i in range(5)], 16 * MIB)
    config = as_mix(rocemu.config("gather", "--ranks", 5), tenant("t", {"all": range(5)}, sends))
    testbed = fabric({"cc": "none"}, topology=ring, buffer_bytes=4 * MIB)
    [error] = check_views(rocemu, config, testbed, [], random.Random(1))["errors"]
    assert "PFC deadlock" in error


@pytest.mark.parametrize("seed", SEEDS)
def test_no_view_of_a_run_changes_it(rocemu, seed):
    config, testbed, flags = draw_run(rocemu, seed)
    plain = check_views(rocemu, config, testbed, flags, random.Random(seed))
    if testbed["fabric"]["topology"]["kind"] in ("single", "leaf_spine"):
        larger = outcome(rocemu, *with_spare_parts(config, testbed), *flags)
        assert_same(without_spare_parts(plain), without_spare_parts(larger), "spare parts")


@pytest.mark.threaded
@pytest.mark.parametrize("seed", [seed for seed in SEEDS if seed % 9 < 2])
def test_polls_change_nothing(rocemu, seed):
    config, testbed, flags = draw_run(rocemu, seed)
    workload = config["collective_communications"]["workload"]["choice"]

    def results(server, polled):
        server.execute("start")
        while polled and "stopped" not in server.execution():
            server.post("/monitor/metrics", {"choice": "port"})
            for name in ("ports", "qpairs"):
                server.table(name, workload)
        state = wait_for(lambda: server.execution().get("stopped"))
        tables = {name: server.table(name, workload) for name in API_TABLES[workload]}
        return {"state": state, "tables": tables}

    with serving(rocemu, "--testbed", testbed, *flags) as server:
        server.post("/config", config)
        # Until the first start, the clock follows the wall's. Later starts put it back to zero.
        server.run()
        quiet = results(server, polled=False)
        assert quiet["tables"]["ports"]
        assert_same(quiet, results(server, polled=True), "polls")
