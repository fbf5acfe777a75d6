"""The table `paths`, and what the summaries and reports show of MRC."""

import re
from collections import Counter

import pytest

from harness import RING, fabric, total
from mrc_check import check_capture
from otg_client import Lab, serving, wait_for
from test_cluster import launch, memif  # noqa: F401
from test_cluster import pytestmark as cluster_marks
from workloads import MIB, leaf_spine

MRC = ("--transport", "mrc")
FRAMES_IN_MIB = MIB // 4096
INCAST = ("bench", "gather", "--ranks", 9, "-b", "36M", "--set", "fabric.trim.at_bytes=100000")
# Each of two ranks sends the size to the other, in two halves.
TWO_SIZES = ("bench", "all_reduce", "--ranks", 2, "-b", "1M", "-e", "2M", *MRC)
NEW_TOTALS = {"trimmed_rx", "sack_rx", "probes_tx", "reorder_depth"}


def sums(rows, *keys, column="frames_tx"):
    found = Counter()
    for row in rows:
        found[tuple(row[key] for key in keys)] += row[column]
    return found


def check_two_sizes(tables):
    """Each size is counted afresh, and a QP's shares make up the whole."""
    ends = ("data_size", "source_rank")
    again = sums(tables["qpairs"], *ends, column="frames_retx")
    sizes = [(size * MIB, rank) for size in (1, 2) for rank in (0, 1)]
    assert sums(tables["paths"], *ends) == {key: key[0] // 4096 + again[key] for key in sizes}
    assert sums(tables["paths"], *ends, column="share_pct") == pytest.approx(
        dict.fromkeys(sizes, 100)
    )


def test_an_oblivious_qp_uses_its_entropy_values_in_turn(rocemu):
    testbed = fabric({"mrc": {"paths": "oblivious", "evs": 8}})
    tables = rocemu.tables("paths,qpairs", *TWO_SIZES, "--testbed", testbed)
    check_two_sizes(tables)
    assert [row["ev"] for row in tables["paths"]] == 4 * list(range(8))
    assert {(row["share_pct"], row["route"]) for row in tables["paths"]} == {(12.5, "switch")}


def test_the_frames_of_each_source_port_are_those_of_the_capture(rocemu, tmp_path):
    testbed = fabric(topology=leaf_spine(2, 2), trim={"at_bytes": 30000})
    words = ("bench", "alltoall", "--ranks", 8, "-b", "1M", *MRC, "--testbed", testbed)
    tables = rocemu.tables("paths,qpairs,switch_ports", *words, "--pcap", tmp_path / "sent.pcap")
    seen = check_capture(tmp_path / "sent.pcap")
    for qp in tables["qpairs"]:
        ends = ("source_rank", "destination_rank")
        own = [row for row in tables["paths"] if all(row[end] == qp[end] for end in ends)]
        counted = {row["udp_source_port"]: row["frames_tx"] for row in own}
        assert counted in [dict(captured.source_ports) for captured in seen.qps.values()]
    assert total(tables["paths"], "frames_tx") == seen.total("data_frames")
    uplinks = [port for port in tables["switch_ports"] if port["peer_tier"]]
    assert total(tables["paths"], "trims") == total(uplinks, "trimmed") > 0


@pytest.mark.parametrize("settings", [{}, {"udp_port": 4971}])
def test_routes_give_what_each_spine_carried(rocemu, settings):
    """Only data goes from leaf0 to leaf1, apart from a few short frames of ARP."""
    testbed = fabric({"mrc": settings}, topology=leaf_spine(2, 4))
    words = ("bench", "broadcast", "--ranks", 2, "-b", "4M", *MRC, "--seed", 7)
    tables = rocemu.tables("paths,switch_ports", *words, "--testbed", testbed)
    carried = {
        (f"leaf0,{port['switch_name']},leaf1",): port["bytes_tx"] // 4174
        for port in tables["switch_ports"]
        if port["peer"] == "leaf1"
    }
    assert sums(tables["paths"], "route") == carried


def test_a_dead_link_shows_in_the_paths_that_crossed_it(rocemu):
    link = {"link": ["leaf0", "spine1"]}
    faults = [{"at_ns": 20000, "action": "down"} | link, {"at_ns": 90000, "action": "up"} | link]
    testbed = fabric(topology=leaf_spine(2, 4), faults=faults, convergence_ns=1e9)
    words = ("bench", "broadcast", "--ranks", 2, "-b", "32M", *MRC, "--testbed", testbed)
    rows = rocemu.tables("paths", *words)["paths"]
    crossed = [row for row in rows if "spine1" in row["route"]]
    assert all(row["losses"] and row["times_left"] and row["times_taken_back"] for row in crossed)
    assert total(crossed, "losses") > 0.8 * total(rows, "losses")


def test_switches_that_spray_give_no_route(rocemu):
    testbed = fabric(topology=leaf_spine(2, 2), balance="spray")
    rows = rocemu.tables("paths", *TWO_SIZES, "--testbed", testbed)["paths"]
    assert rows
    assert not any("route" in row for row in rows)


def test_looking_changes_nothing(rocemu):
    others = "summary,qpairs,switch_ports"
    looked = rocemu.tables(f"{others},paths", *INCAST, *MRC)
    assert looked.pop("paths") == rocemu.tables("paths", *INCAST, *MRC, "--threads", 2)["paths"]
    assert looked == rocemu.tables(others, *INCAST, *MRC)


def test_paths_on_the_wall_clock(rocemu):
    tables = rocemu.tables("paths,qpairs", *TWO_SIZES, "--speed", 1, "--testbed", RING)
    check_two_sizes(tables)
    assert not any("route" in row for row in tables["paths"])


@pytest.mark.parametrize("processes", [pytest.param(2, marks=cluster_marks)])
def test_paths_of_several_processes(rocemu, memif, processes):  # noqa: F811
    words = (*TWO_SIZES, "--speed", 1, "--json", "--tables", "paths,qpairs,processes")
    with launch(rocemu, *words, "--testbed", memif) as run:
        tables = run.result()["tables"]
    assert len(tables["processes"]) == processes
    check_two_sizes(tables)


def test_the_table_has_a_limit_and_says_so(rocemu):
    """2^18 counters are enough for 1024 QPs of 256 entropy values. Each QP sends one frame."""
    words = ("bench", "alltoall", "--ranks", 34, "-b", 34 * 4096, *MRC, "--set", "nic.mrc.evs=256")
    result = rocemu.json(*words, "--tables", "paths")
    assert len(result["tables"]["paths"]) == 1024
    assert any(f"the first 1024 of the {34 * 33} QPs" in text for text in result["warnings"])
    assert not rocemu.json(*words)["warnings"]


FLOWS = ("flows", "--ranks", 2, "--sizes", "4M", "--load", 0.05, "--duration", "2ms", *MRC)


def test_open_loop_flows_have_totals_and_refuse_paths(rocemu):
    assert "--tables paths" in rocemu(*FLOWS, "--tables", "paths", status=2).stderr
    tables = rocemu.tables("all", *FLOWS)
    assert not tables.get("paths")
    assert tables["flow_summary"][0].keys() >= NEW_TOTALS


def test_a_flow_is_ideally_sprayed(rocemu):
    """Two paths of 100 Gb/s take 4 MiB, in frames of 4194 bytes on the wire, in 172 us."""
    testbed = fabric(topology=leaf_spine(2, 2, link_gbps=100))
    rows = rocemu.tables("flow_times", *FLOWS, "--testbed", testbed)["flow_times"]
    assert rows
    for row in rows:
        assert row["ideal_fct_us"] == pytest.approx(1024 * 4194 * 8 / 200e3 + 4, rel=0.01)
        assert row["slowdown"] >= 1


def test_trims_take_the_place_of_cnps(rocemu, tmp_path):
    names = ("mrc.db", "rc.db")
    text = rocemu(*INCAST, *MRC, "--out", names[0]).stdout
    tables = rocemu.tables("summary,switch_ports,paths", "report", names[0])
    trims = total(tables["switch_ports"], "trimmed")
    assert tables["summary"][0]["trimmed_rx"] == trims > 0
    assert total(tables["paths"], "frames_tx") == 8 * 4 * FRAMES_IN_MIB + trims
    assert re.search(r"marks +trims +retx", text)
    assert f"despite trims ({trims:,})." in text

    assert re.search(r"marks +CNPs +retx", rocemu(*INCAST, "--out", names[1]).stdout)
    of_rc = rocemu.tables("summary,paths", "report", names[1])
    assert not of_rc["paths"]
    assert not of_rc["summary"][0].keys() & NEW_TOTALS

    compared = rocemu("report", *names).stdout
    assert "trimmed_rx" in compared
    assert "cnp_rx" in compared
    rocemu("report", names[0], "--html", "mrc.html")
    page = (tmp_path / "mrc.html").read_text()
    assert "SACKs" in page
    assert "CNPs" not in page


def test_the_api_counts_the_flows_of_mrc(rocemu):
    with serving(rocemu, "--testbed", fabric({"transport": "mrc"})) as server:
        lab = Lab(server.api("http"), [400] * 2)
        lab.receiver(1)
        lab.peer(0, lab.address(1))
        lab.roce("f", 0)
        lab.senders[0].flows[0].rocev2_verb.write_with_immediate.immediate_data = "bb"
        lab.apply()
        lab.transmit("start")
        wait_for(lambda: lab.qps()["f"].message_complete_rx)
        row = lab.drain()[0]["f"]
    assert row.data_frames_tx == row.data_frames_rx == row.message_tx * FRAMES_IN_MIB
    assert row.ack_tx == row.ack_rx > 0
