import json
import shutil
import subprocess

import pytest

from harness import fabric, total
from workloads import MIB, as_mix, bindings, collective, leaf_spine, on_hosts, tenant

CLOS = ["--testbed", fabric(topology=leaf_spine(2, 2))]


def topo(rocemu, *words):
    return rocemu.json("topo", *words)["tables"]


def test_the_graphs_of_a_ring_on_a_leaf_spine(rocemu):
    config = rocemu.config("all_reduce", "-b", "8M", "-n", 3)
    ethernet = config["devices"][5]["ethernets"][0]
    ethernet["mac"] = "02:00:00:00:ab:cd"
    tables = topo(rocemu, config, *CLOS)
    assert sorted(row["tier"] for row in tables["switches"]) == [1, 1, 2, 2]

    nic = tables["nics"][5]
    assert (nic["rank"], nic["mac"]) == (5, ethernet["mac"])
    assert nic["ip"] == ethernet["ipv4_addresses"][0]["address"]
    assert nic["switch"] == tables["nics"][4]["switch"] != tables["nics"][3]["switch"]
    each = 3 * 14 * MIB
    assert [
        (row["source_rank"], row["destination_rank"], row["bytes"], row["hop_count"])
        for row in tables["pairs"]
    ] == [(r, (r + 1) % 8, each, 3 if r % 4 == 3 else 1) for r in range(8)]
    assert total(tables["load"], "bytes") == each * (6 * 2 + 2 * 4)
    assert len(tables["load"]) == 2 * len(tables["links"])
    assert tables["deadlock"][0]["possible"] is False


@pytest.mark.parametrize("seed", [1, 2])
def test_the_load_is_where_the_packets_go(rocemu, seed):
    config = rocemu.config("alltoall", "-b", "8M", "--qps", 2)
    words = [config, *CLOS, "--seed", seed]
    load = {(row["from"], row["from_port"]): row["bytes"] for row in topo(rocemu, *words)["load"]}
    for row in rocemu.tables("switch_ports", "run", *words)["switch_ports"]:
        payload = load[row["switch_name"], row["port"]]
        assert row["bytes_tx"] == pytest.approx(payload * 4158 / 4096, abs=50_000)


def test_a_route_is_a_chain_and_spray_splits_it(rocemu):
    config = rocemu.config("all_reduce", "--ranks", 16)
    tree = {"kind": "fat_tree", "k": 4}
    route = topo(rocemu, config, "--testbed", fabric(topology=tree), "--route", "3,4")["route"]
    assert [row["hop_count"] for row in route] == [5] * 6
    assert [row["from"] for row in route[1:]] == [row["to"] for row in route[:-1]]
    sprayed = fabric(topology=tree, balance="spray")
    route = topo(rocemu, config, "--testbed", sprayed, "--route", "0,15")["route"]
    assert [row["share"] for row in route] == [1, 0.5, 0.5] + [0.25] * 8 + [0.5, 0.5, 1]


def test_a_ring_of_switches_can_deadlock(rocemu):
    names = [f"s{i}" for i in range(5)]
    ring = {
        "kind": "graph",
        "switches": names,
        "links": [{"from": names[i], "to": names[i - 1]} for i in range(5)],
    }
    config = rocemu.config("alltoall", "--ranks", 5)
    [row] = topo(rocemu, config, "--testbed", fabric(topology=ring))["deadlock"]
    assert row["possible"] is True
    assert all(name in row["cycle"] for name in names)


def test_the_proposed_order_crosses_fewer_upper_links(rocemu):
    def ring_over(ranks):
        ring = collective("all_gather_ring", 8 * MIB)
        return as_mix(rocemu.config("all_reduce"), tenant("t", {"all": ranks}, ring))

    [row] = topo(rocemu, ring_over([0, 4, 1, 5, 2, 6, 3, 7]), *CLOS, "--view", "order")["order"]
    assert (row["upper_bytes"], row["proposed_upper_bytes"]) == (16 * 7 * MIB, 4 * 7 * MIB)
    load = topo(rocemu, ring_over(map(int, row["proposed_ranks"].split(","))), *CLOS)["load"]
    assert total(load, "bytes") == (16 + 4) * 7 * MIB


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is absent")
def test_graphviz_reads_both_graphs_whatever_the_names(rocemu):
    name = 'a"]; b -- c\\'
    config = rocemu.config("gather", "--ranks", 4)
    config = json.loads(
        json.dumps(config).replace(json.dumps(config["ports"][0]["name"]), json.dumps(name))
    )

    def drawn(*words):
        text = rocemu("topo", config, "--dot", *words).stdout
        done = subprocess.run(["dot", "-Tjson"], input=text, capture_output=True, text=True)
        graph = json.loads(done.stdout)
        return len(graph["objects"]), graph["edges"]

    nodes, edges = drawn("--route", "1,0")
    assert (nodes, len(edges)) == (9, 8)
    assert sum(edge.get("color") == "red" for edge in edges) == 2
    nodes, edges = drawn("--view", "logical")
    assert (nodes, [edge["label"].split() for edge in edges]) == (4, [["32.0", "MiB"]] * 3)


def device(bus, kind, vendor="10de", rdma=None):
    child = f'<object type="OSDev" name="{rdma}" osdev_type="3"/>' if rdma else ""
    return bridge(
        f'<object type="PCIDev" pci_busid="0000:{bus:02x}:00.0" '
        f'pci_type="{kind} [{vendor}:0001] [0000:0000] 00">{child}</object>'
    )


def bridge(*children, kind="1-1"):
    return f'<object type="Bridge" bridge_type="{kind}">{"".join(children)}</object>'


def package(index, *root_ports):
    bit = hex(1 << index)
    sets = " ".join(f'{c}{s}set="{bit}"' for c in ("", "complete_") for s in ("cpu", "node"))
    return (
        f'<object type="Package" os_index="{index}" {sets}>'
        f'<object type="NUMANode" os_index="{index}" {sets}/>'
        f'<object type="PU" os_index="{index}" {sets}/>{bridge(*root_ports, kind="0-1")}</object>'
    )


def test_a_port_with_the_name_of_a_switch_is_pointed_out(rocemu):
    testbed = fabric(topology={"kind": "graph", "switches": ["port2"], "links": []})
    [warning] = rocemu.json("topo", rocemu.config("gather"), "--testbed", testbed)["warnings"]
    assert 'both named "port2"' in warning


@pytest.fixture
def host_xml(tmp_path):
    """XPU 0 shares a PCIe switch with the later NIC; XPU 1 shares a socket with the earlier."""
    switch = bridge(bridge(device(0x10, "0302"), device(0x90, "0207", rdma="mlx5_1")))
    bmc, management = device(0x02, "0300", "1a03"), device(0x83, "0200")
    second = [device(0x80, "0302"), management, device(0x84, "0200", rdma="mlx5_0")]
    sets = " ".join(
        f'{c}{s}set="0x3"' for c in ("", "complete_", "allowed_") for s in ("cpu", "node")
    )
    path = tmp_path / "host.xml"
    path.write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
        f'<topology version="2.0"><object type="Machine" os_index="0" {sets}>'
        f"{package(0, bmc, switch)}{package(1, *second)}</object></topology>"
    )
    return path


def test_each_xpu_gets_its_nearest_nic(rocemu, host_xml):
    rows = topo(rocemu, "--lstopo", host_xml)["xpus"]
    assert [(row["xpu_pci"], row["nic"], row["nic_name"], row["path"]) for row in rows] == [
        ("0000:10:00.0", 1, "mlx5_1", "PIX"),
        ("0000:80:00.0", 0, "mlx5_0", "PHB"),
    ]
    config = on_hosts(rocemu.config("all_reduce", "--ranks", 4, "-b", "4K"), 2, 0)
    bound = json.loads(rocemu("topo", config, "--lstopo", host_xml, "--print-config").stdout)
    ranks = bindings(bound)["rank_bindings"]
    assert [rank["nic_refs"][0]["component_index"] for rank in ranks] == [1, 0, 1, 0]
    assert rocemu.json("run", bound)["status"] == "success"
    wide = on_hosts(rocemu.config("all_reduce", "--ranks", 4), 4, 0)
    assert "rank_bindings[2]" in rocemu("topo", wide, "--lstopo", host_xml, status=2).stderr


@pytest.mark.parametrize("spelling", [str, float])
def test_an_xpu_keeps_its_nic_however_its_index_is_written(rocemu, host_xml, spelling):
    config = on_hosts(rocemu.config("all_reduce", "--ranks", 2), 2, 0)
    for rank in bindings(config)["rank_bindings"]:
        xpu = rank["infrastructure_ref"]
        xpu["component_index"] = spelling(xpu["component_index"])
    bound = json.loads(rocemu("topo", config, "--lstopo", host_xml, "--print-config").stdout)
    ranks = bindings(bound)["rank_bindings"]
    assert [rank["nic_refs"][0]["component_index"] for rank in ranks] == [1, 0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--route", "0,8"], 'no rank "8"'),
        (["--route", "0"], "two ranks"),
        (["--view", "astral"], "astral"),
        (["--dot", "--view", "deadlock"], "--dot draws"),
        (["--lstopo", {"not": "xml"}], "not XML"),
        (["--lstopo", "absent.xml"], "No such file"),
    ],
)
def test_bad_input_is_named(rocemu, words, message):
    assert message in rocemu("topo", rocemu.config("gather"), *words, status=2).stderr
