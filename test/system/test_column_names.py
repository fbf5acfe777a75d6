"""One quantity has one name and one unit in every table, as docs/reference/metrics.rst sets out."""

import re
from collections import defaultdict

import pytest

from harness import ROOT

TIME_UNIT = re.compile(r"_(s|ms|us|ns)$")
UNIT_OF_MEANING = {"ms": "_ms", "%": "_pct", "seconds": "_s", "GB/s": "_bw", "bytes": "_bytes"}
OTHER_SPELLING = re.compile(
    r"percent|seconds|^pfc_|(^|_)(nak|src|dst|pkts|packets|re_tx|mean_ns)(_|$)"
    r"|^(tx|rx)_(?!gbps|queues)|^(bytes|gbps|link_gbps|link_speed)$"
)

# OTG gives these without a unit, and no table has another name for either.
ONLY_NAMES = {"data_size", "loss"}

# Scripts depend on these, so they stay as they are. Nothing may be added: name a new column well.
KEPT = {
    "cores": "busy_percent",
    "data_chunk": "chunk_size",
    "devices": "pause_reaction_mean_ns shortfall_percent",
    "diagnosis": "share",
    "faults": "time_ns",
    "flow_times": "src dst bytes start_us",
    "flows": "flow_size",
    "iteration": "ideal min_fct p50_fct p95_fct p99_fct p99_99_fct max_fct",
    "iterations_summary": "min_cct avg_cct max_cct min_ideal avg_ideal max_ideal pfc_rx total_time"
    " duty_cycle",
    "operations": "completion_time exposed_time",
    "packet_drop": "tx_drop_count rx_drop_count",
    "perftest": "seconds gbps mtu",
    "ports": "link_speed roce_v2_nak_tx roce_v2_nak_rx",
    "prediction": "completion_time",
    "protocols": "min_size max_size",
    "queue_series": "time_ns",
    "roce_flows": "message_size",
    "slowdown": "size_from size_to",
    "steps": "job_completion_time ideal_time network_cost comp_time comm_time exposed_time",
    "summary": "completion_time ideal pfc_rx total_time duty_cycle",
    "switch_ports": "paused_ns",
}


@pytest.fixture
def columns(rocemu):
    """The meaning of each column, by its table and its name."""
    found = {}
    for block in re.split(r"^(?=# \w+: )", rocemu("report", "--columns").stdout, flags=re.M)[1:]:
        table = re.match(r"# (\w+)", block)[1]
        for line in block.split("# Its reasons")[0].splitlines():
            if line.startswith(" "):
                name, *_, meaning = re.split(" {2,}", line.strip())
                found[table, name] = meaning
    return found


def faults(columns):
    """What is wrong with each column that breaks the convention."""
    found, units = {}, defaultdict(set)
    for (table, name), meaning in columns.items():
        if name in KEPT.get(table, "").split() or name in ONLY_NAMES:
            continue
        stated = UNIT_OF_MEANING.get(re.match(r"[\w%/]*", meaning)[0], "")
        if OTHER_SPELLING.search(name):
            found[table, name] = "another spelling"
        elif stated.strip("_") not in [*name.split("_"), ""]:
            found[table, name] = "no unit"
        if TIME_UNIT.search(name):
            units[TIME_UNIT.sub("", name)].add((table, name))
    for places in units.values():
        if len({name for _, name in places}) > 1:
            found |= dict.fromkeys(places, "two units")
    return found


def test_every_column_follows_the_convention(columns):
    assert columns["qp_series", "rtt_ns"]
    assert faults(columns) == {}


def test_the_rules_find_each_kind_of_fault(columns):
    new = {("new", "paused_ms"): "", ("new", "pfc_tx"): "", ("new", "wait"): "ms for which"}
    found = faults(columns | new)
    assert [found[place] for place in new] == ["two units", "another spelling", "no unit"]


def test_the_manual_explains_each_column_that_was_kept(columns):
    manual = (ROOT / "docs/reference/metrics.rst").read_text()
    section = manual[manual.index("Names and units\n-") : manual.index("Definitions\n-")]
    kept = [(table, name) for table, names in KEPT.items() for name in names.split()]
    assert [place for place in kept if place not in columns] == []
    stems = {re.sub(r"^(min|avg|max|p\d+(_\d+)?)(?=_(fct|cct|ideal))", "", n) for _, n in kept}
    assert [stem for stem in sorted(stems) if f"``{stem}``" not in section] == []
