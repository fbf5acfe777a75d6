"""Topologies from the files of HPCC, SimAI, htsim and InfraGraph."""

import json
import sqlite3
from collections import Counter

import pytest

from harness import SHARED, fabric, needs_shared, total

# The switches are nodes 0 and 3, so hosts 1, 2, 4 and 5 are ports 1 to 4.
HPCC = """6 2 5
3 0
0 2 100Gbps 0.001ms 0
1 0 100Gbps 0.001ms 0
0 3 400Gbps 2us 0
3 4 100Gbps 1000ns 0
3 5 25Gbps 0.5us 0

First line: total node #, switch node #, link #
"""
SIMAI = """7 2 2 1 8 A100
4 5 6
0 4 2400Gbps 0.000025ms 0
1 4 2400Gbps 0.000025ms 0
2 5 2400Gbps 0.000025ms 0
3 5 2400Gbps 0.000025ms 0
0 6 200Gbps 0.0005ms 0
1 6 200Gbps 0.0005ms 0
2 6 200Gbps 0.0005ms 0
3 6 200Gbps 0.0005ms 0
"""
HTSIM = """Nodes 8
Tiers 3
Podsize 4

Tier 0
Downlink_speed_Gbps 200
Radix_Down 2
Radix_Up 2
Downlink_Latency_ns 1000
Switch_Latency_ns 100

Tier 1
Downlink_speed_Gbps 200
Radix_Down 2
Radix_Up 4
Downlink_Latency_ns 1000
Switch_Latency_ns 300

# Two links to each core switch.
Tier 2
Downlink_speed_Gbps 100
Radix_Down 4
Downlink_Latency_ns 2000
Bundle 2
"""
INFRAGRAPH = """devices:
- name: card
  components: [{name: port, count: 2, choice: port}]
- name: server
  components: [{name: gpu, count: 2, choice: xpu}, {name: card, count: 1, choice: device}]
- name: box
  components: [{name: asic, count: 1, choice: cpu}, {name: port, count: 8, choice: port}]
instances:
- {name: host, device: server, count: 2}
- {name: leaf, device: box, count: 2}
links:
- {name: down, physical: {bandwidth: {gigabytes_per_second: 25}, latency: {us: 1.5}}}
- {name: across}
edges:
- {ep1: {instance: "leaf[-1]", component: "port[::-2]"}, scheme: one2one, link: down,
   ep2: {instance: host, component: "card[0].port[1]"}}
- {ep1: {instance: "host[0:2]", component: "card.port[0]"}, scheme: one2one, link: down,
   ep2: {instance: "leaf[0]", component: "port[1:]"}}
- {ep1: {instance: "leaf[0]", component: "port[0]"}, scheme: many2many, link: across,
   ep2: {instance: "leaf[1]", component: "port[0]"}}
"""
NAMES = {HPCC: "net.txt", SIMAI: "net", HTSIM: "net.topo", INFRAGRAPH: "net.yaml"}


def save(rocemu, text, name=None, **settings):
    """A testbed in a folder of its own, beside its topology file."""
    folder = rocemu.directory / "lab"
    folder.mkdir(exist_ok=True)
    name = name or NAMES[text]
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    testbed = fabric(topology={"kind": "file", "path": name}, **settings)
    (folder / "t.json").write_text(json.dumps(testbed))
    return "lab/t.json"


def view(rocemu, testbed, ranks):
    config = rocemu.config("all_reduce", "--ranks", ranks, "--testbed", testbed)
    return rocemu.json("topo", config, "--testbed", testbed, "--view", "physical")


def cables(answer):
    keys = "from", "to", "to_port", "gbps", "delay_ns"
    return [tuple(link[key] for key in keys) for link in answer["tables"]["links"]]


def test_hpcc_hosts_become_ports_by_rising_id(rocemu):
    answer = view(rocemu, save(rocemu, HPCC), 4)
    assert cables(answer) == [
        ("switch0", "switch3", 1, 400, 2000),
        ("port1", "switch0", 2, 100, 1000),
        ("port2", "switch0", 1, 100, 1000),
        ("port3", "switch3", 2, 100, 1000),
        ("port4", "switch3", 3, 25, 500),
    ]
    assert [nic["file_node"] for nic in answer["tables"]["nics"]] == ["1", "2", "4", "5"]
    assert not answer["warnings"]


def test_a_frame_takes_the_speeds_and_delays_of_the_file(rocemu):
    testbed = save(rocemu, HPCC)
    words = "gather", "--ranks", 3, "-b", 3 * 1024, "--testbed", testbed
    flows = rocemu.tables("flows", "bench", *words)["flows"]
    far = next(flow for flow in flows if flow["source_rank"] == 2)
    # A WRITE Only and its ACK, each stored and forwarded over 100G, 400G and 100G.
    wire_bits = 8 * ((1024 + 98) + 86)
    expected_ns = 2 * (1000 + 2000 + 1000) + wire_bits * (1 / 100 + 1 / 400 + 1 / 100)
    assert far["completion_time_ms"] * 1e6 == pytest.approx(expected_ns, abs=0.01)


def test_a_stated_speed_must_be_the_files(rocemu):
    words = "bench", "broadcast", "--ranks", 2, "-b", "4K", "--testbed", save(rocemu, HPCC)
    assert rocemu(*words, "--speed", 100).stdout == rocemu(*words).stdout
    refusal = rocemu(*words, "--speed", 400, status=2).stderr
    assert "port port1 runs at 400 Gb/s, but its link in lab/net.txt at 100" in refusal
    assert "--speed 100" in refusal


def test_error_rates_lose_frames_and_outlast_a_repair(rocemu):
    repair = [{"action": action, "link": ["switch0", "switch3"]} for action in ("down", "up")]
    testbed = save(rocemu, HPCC.replace("2us 0", "2us 0.02"), "lossy", faults=repair)
    words = "broadcast", "--ranks", 3, "-b", "128K", "--mtu", 256, "--testbed", testbed
    tables = rocemu.tables("drops,switch_ports,faults", "bench", *words, "--timeout", "1ms")
    trunk = [port for port in tables["switch_ports"] if port["peer"].startswith("switch")]
    assert {drop["reason"] for drop in tables["drops"] if drop["side"] == "network"} == {"loss"}
    lost = sum(drop["frames"] for drop in tables["drops"] if drop["reason"] == "loss")
    assert lost / total(trunk, "frames_tx") == pytest.approx(0.02, rel=0.2)
    assert total(tables["faults"], "frames_lost") == 0
    prediction = rocemu("predict", rocemu.config(*words), "--testbed", testbed)
    assert "leaves out the error rates of lab/lossy" in prediction.stderr


def test_a_sweep_varies_the_file_and_results_need_no_file(rocemu):
    testbed = save(rocemu, HPCC)
    (rocemu.directory / "slow").write_text(HPCC.replace("100Gbps", "50Gbps"))
    words = "bench", "broadcast", "--ranks", 2, "-b", "4M", "--testbed", testbed, "--out", "runs"
    vary = "--vary", "fabric.topology.path=lab/net.txt,slow"
    fast, slow = rocemu.tables("summary", *words, *vary)["summary"]
    assert fast["bus_bw"] == pytest.approx(2 * slow["bus_bw"], rel=0.02)
    (rocemu.directory / "slow").unlink()
    rocemu("report", "runs/point-0001.db", "--html", "slow.html")
    database = sqlite3.connect(rocemu.directory / "runs/point-0001.db")
    (stored,) = database.execute("SELECT value FROM run WHERE key = 'testbed'").fetchone()
    assert json.loads(stored)["fabric"]["topology"]["path"] == "slow"


def test_simai_keeps_its_nvlinks_out_of_the_fabric(rocemu):
    answer = view(rocemu, save(rocemu, SIMAI), 4)
    assert cables(answer) == [(f"port{n}", "switch6", n, 200, 500) for n in (1, 2, 3, 4)]
    (warning,) = answer["warnings"]
    assert "NVLinks (4 in all)" in warning
    assert "--xpus-per-host 2 --interconnect 2400" in warning


def test_htsim_gives_its_tiers_bundles_and_latencies(rocemu):
    answer = view(rocemu, save(rocemu, HTSIM), 8)
    found = Counter((a, b, gbps, delay) for a, b, _, gbps, delay in cables(answer))
    # A link takes half the latency of each switch that it joins.
    due = Counter((f"port{n + 1}", f"tor{n // 2}", 200, 1050) for n in range(8))
    for n in range(4):
        due.update((f"tor{n}", f"agg{n // 2 * 2 + up}", 200, 1200) for up in (0, 1))
        due.update((f"agg{n}", f"core{n % 2 + up}", 100, 2150) for up in (0, 0, 2, 2))
    assert found == due
    assert [row["tier"] for row in answer["tables"]["switches"]] == [1] * 4 + [2] * 4 + [3] * 4


def test_infragraph_follows_slices_into_nested_devices(rocemu):
    answer = view(rocemu, save(rocemu, INFRAGRAPH, link_delay_ns=70), 4)
    assert cables(answer) == [
        ("leaf.0", "leaf.1", 1, 200, 70),
        ("port1", "leaf.0", 2, 200, 1500),
        ("port2", "leaf.1", 8, 200, 1500),
        ("port3", "leaf.0", 3, 200, 1500),
        ("port4", "leaf.1", 6, 200, 1500),
    ]
    assert answer["tables"]["nics"][2]["file_node"] == "host.1.card.0.port.0"


@needs_shared
def test_infragraphs_clos_blueprint(rocemu):
    text = (SHARED / "workloads/other/infragraph-clos.json").read_text()
    answer = view(rocemu, save(rocemu, text, "clos.json"), 8)
    assert Counter(row["tier"] for row in answer["tables"]["switches"]) == {1: 4, 2: 3}
    assert Counter(link["gbps"] for link in answer["tables"]["links"]) == {100: 8, 400: 12}


@pytest.mark.parametrize("text", NAMES, ids=NAMES.values())
def test_a_file_as_windows_saves_it(rocemu, text):
    clean = cables(view(rocemu, save(rocemu, text), 4))
    saved = "\ufeff" + text.replace("\n", " \r\n").replace("Gbps ", "Gbps\t")
    assert cables(view(rocemu, save(rocemu, saved, NAMES[text]), 4)) == clean


def test_links_beyond_the_count_are_warned_of(rocemu):
    spare = HPCC.replace("\n\n", "\n3 6 25Gbps 1us 0\n")
    (warning,) = view(rocemu, save(rocemu, spare, "spare"), 2)["warnings"]
    assert warning.startswith("lab/spare: line 8: this link and any after it are left out")


FLAWS = [
    (HPCC, "6 2 5", "6 2 6", "line 9: the links end after 5, but line 1 counts 6"),
    (
        HPCC,
        "6 2 5",
        "6 2 4",
        "line 1: this line counts 6 nodes and 4 links, but none of those links joins",
    ),
    (
        HPCC,
        "6 2 5",
        "6 3 5",
        "line 2: the number of switches listed here is 2, but line 1 counts 3",
    ),
    (HPCC, "3 5 25", "3 6 25", "line 7: there is no node 6"),
    (HPCC, "3 5 25", "3 1 25", "line 7: host 1 already has a link, on line 4"),
    (HPCC, "3 5 25", "4 5 25", "line 7: the link joins two hosts"),
    (HPCC, "3 5 25", "3 3 25", "line 7: the link joins node 3 to itself"),
    (HPCC, "25Gbps", "25", 'line 7: the rate must be from 1Mbps to 100000Gbps, not "25"'),
    (HPCC, "0.5us", "0us", "line 7: the delay must be from 1ns to 1s"),
    (HPCC, "0.5us 0", "0.5us nan", "line 7: the error rate must be from 0 to 1"),
    (HPCC, "0.5us 0", "0.5us", "line 7: a link needs 5 words, not 4"),
    (HPCC, "6 2 5", "links:", "line 1: unless `format` is given"),
    (HPCC, "6 2 5", "6\0", "has a zero byte"),
    (HPCC, HPCC, "", "the file is empty"),
    (HTSIM, "Radix_Up 4", "Radix_Up 2", "line 15: Radix_Up is 2, but Radix_Down, the speeds"),
    (HTSIM, "Radix_Down 4", "Radix_Down 8", "line 22: Radix_Down is 8, but the pods and Bundle"),
    (HTSIM, "Podsize 4", "Podsize 3", "line 1: Nodes is 8, which is not a multiple of Podsize"),
    (HTSIM, "Tiers 3", "Tiers 2", "line 2: Tiers is 2, but there is a Tier 2"),
    (HTSIM, "Bundle", "Bundles", 'line 24: unknown key "Bundles"'),
    (HTSIM, "Radix_Down 4", "", "line 20: Tier 2 lacks Radix_Down"),
    (INFRAGRAPH, "instance: host,", "instance: hots,", "edges[0].ep2: there is no instance"),
    (INFRAGRAPH, "leaf[-1]", "leaf[2]", 'edges[0].ep1: "leaf[2]" must choose among 2 items'),
    (INFRAGRAPH, "port[1:]", "port", "edges[2]: leaf.0.port.0 already has a cable"),
    (INFRAGRAPH, "card.port[0]", "gpu", 'edges[1].ep1: "gpu" is not a NIC or a port'),
    (
        INFRAGRAPH,
        "gigabytes",
        "gigatransfers",
        "edges[0]: the edge's link needs a bandwidth in gigabits",
    ),
    (
        INFRAGRAPH,
        "port, count: 2, choice: port",
        "server, count: 2, choice: device",
        "instances[0]",
    ),
]


@pytest.mark.parametrize(("text", "old", "new", "cause"), FLAWS, ids=[flaw[3] for flaw in FLAWS])
def test_a_bad_file_gets_the_place_and_the_cause(rocemu, text, old, new, cause):
    testbed = save(rocemu, text.replace(old, new), NAMES[text])
    refusal = rocemu("bench", "broadcast", "--testbed", testbed, status=2).stderr
    assert f"lab/{NAMES[text]}: {cause}" in refusal


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("ranks=5", "lab/net.txt has 4 hosts, too few for 5 ports"),
        ("fabric.link_delay_ns=9", "lab/net.txt gives the delay of every link"),
        ("fabric.topology.format=simai", "line 1: SimAI's topology must begin with 6 words"),
        ("fabric.topology.path=net.txt", "net.txt: No such file"),
        ("fabric.topology.path=lab", "lab: the topology must be a regular file"),
    ],
)
def test_settings_that_do_not_fit_the_file(rocemu, change, cause):
    words = "bench", "broadcast", "--testbed", save(rocemu, HPCC), "--set", change
    assert cause in rocemu(*words, status=2).stderr
