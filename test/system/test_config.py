"""Configs and testbeds: the examples, what is refused and how, and files as people save them."""

import json

import pytest
from snappi import snappi

from harness import ROOT, SHARED, fabric, needs_shared, total

CONF = ROOT / "conf"
MIB = 1 << 20
# Frames of 4096 bytes take 4178 on the wire, and the first of each 32 takes 16 more.
GOODPUT = 50 * 131072 / (32 * 4178 + 16)

COLLECTIVE = "collective_communications"
SINGLE = f"{COLLECTIVE}.workload.single_collective"
BINDINGS = f"{COLLECTIVE}.bindings.basic_binding"
MATCH = f"{COLLECTIVE}.impairments.packet_drop.match_conditions[0]"
SET = f"{COLLECTIVE}.workload.mix_of_collectives.workload_sets[0]"
HOSTS = f"{COLLECTIVE}.infrastructure.high_level.config.hosts.uniform"
ETHERNET = "devices[1].ethernets[0]"
INTERFACE = "devices[0].rocev2.ipv4_interfaces[0]"
ROCE_FLOW = "stateful_flows.rocev2[0].tx_ports[0].transmit_type.target_line_rate.flows[0]"


def example(name):
    return json.loads((CONF / f"{name}.json").read_text())


def changed(document, path, value):
    """Set the value at a path, making objects on the way. None deletes it."""
    steps = path.replace("[", ".").replace("]", "").split(".")
    *parents, last = [int(step) if step.isdigit() else step for step in steps]
    node = document
    for step in parents:
        node = node[step] if isinstance(step, int) else node.setdefault(step, {})
    if value is None:
        del node[last]
    else:
        node[last] = value
    return document


def ipv4_packet(**fields):
    return [{"ethernet": {}}, {"ipv4": {"header_length": {"value": 5}, **fields}}]


def test_every_example_is_run_by_a_test():
    text = "".join(path.read_text() for path in (ROOT / "test/system").glob("test_*.py"))
    names = [str(path.relative_to(CONF)) for path in CONF.rglob("*.json")]
    assert [name for name in names if not name.startswith("qualify") and name not in text] == []


def test_all_reduce_example(rocemu):
    rows = rocemu.tables("summary", "run", CONF / "all-reduce.json")["summary"]
    assert [row["data_size"] for row in rows] == [MIB, 4 * MIB, 16 * MIB, 64 * MIB]
    assert 0.98 * GOODPUT < rows[-1]["bus_bw"] < GOODPUT


def test_packet_drop_example(rocemu):
    tables = rocemu.tables("packet_drop,qpairs", "run", CONF / "packet-drop.json")
    assert total(tables["packet_drop"], "tx_drop_count") == 1
    assert total(tables["qpairs"], "nack_rx") == 1


def test_ring_testbed_example(rocemu):
    words = ["gather", "--ranks", 2, "-b", "1M", "--timeout", "2s"]
    result = rocemu.json("bench", *words, "--testbed", CONF / "testbeds/ring.json")
    assert (result["status"], result["clock"]) == ("success", "wall")


def test_training_step_example(rocemu):
    rows = rocemu.tables("summary", "run", CONF / "training-step.json")["summary"]
    tensor = [row["busbw"] for row in rows if row["process_group"].startswith("tensor")]
    data = [row["busbw"] for row in rows if row["process_group"].startswith("data")]
    # Tensor groups stay on their host's 1600 Gb/s interconnect.
    assert len(tensor) >= 4
    assert tensor == pytest.approx([200] * len(tensor), rel=0.05)
    assert data == pytest.approx([GOODPUT] * 4, rel=0.02)


def test_noisy_neighbour_example(rocemu):
    def victim(*words):
        rows = rocemu.tables("summary", "run", CONF / "noisy-neighbour.json", *words)["summary"]
        return next(row["busbw"] for row in rows if row["workload_set"] == "victim")

    assert victim() == pytest.approx(GOODPUT, rel=0.02)
    shared = victim("--testbed", CONF / "testbeds/one-uplink.json")
    assert shared == pytest.approx(GOODPUT / 2, rel=0.1)


@pytest.mark.parametrize(
    ("words", "gbps"),
    [(["--cc", "none"], 400), (["--testbed", CONF / "testbeds/slow-receiver.json"], 100)],
)
def test_incast_example(rocemu, words, gbps):
    def received(milliseconds):
        run = ["run", CONF / "incast.json", "--duration", f"{milliseconds}ms", *words]
        tables = rocemu.tables("ports,drops", *run)
        assert tables["drops"] == []
        return tables["ports"][3]["bytes_rx"]

    # The difference leaves out what drains from the switch after the senders stop.
    assert (received(24) - received(4)) * 8 / 20e6 == pytest.approx(gbps, rel=0.05)


def test_a_short_duration_is_kept(rocemu):
    run = ["run", CONF / "incast.json", "--duration", "10us"]
    # A message takes 2.67 us, and the one that has begun is finished.
    for row in rocemu.tables("roce_flows", *run)["roce_flows"]:
        assert row["messages_sent"] == 4


def test_pause_storm_example(rocemu):
    rows = rocemu.tables("raw_flows", "run", CONF / "pause-storm.json")["raw_flows"]
    sent = {row["name"]: row["frames_tx"] for row in rows}
    offered = 0.4 * 400e9 * 0.002 / (8 * 1044)
    assert sent["lossy"] == pytest.approx(offered, abs=1)
    assert sent["lossless"] < offered / 2
    assert sent["storm"] == 150


@needs_shared
def test_the_published_sample_loads_unchanged(rocemu):
    result = rocemu.json("check", SHARED / "otg/sample-32-ranks.json")
    assert len(result["warnings"]) == 2
    assert "signaling, fec_mode: no effect" in result["warnings"][0]
    assert '"keysight_hw" names hardware' in result["warnings"][1]


@pytest.mark.parametrize("name", ["incast", "pause-storm"])
def test_snappi_reads_the_stock_examples_as_we_do(rocemu, name):
    """It writes them back with its own defaults and choices filled in."""
    rewritten = snappi.Config().deserialize(example(name)).serialize("dict")
    assert rewritten != example(name)
    words = ["ports", "run", "--duration", "1ms"]
    assert rocemu.tables(*words, rewritten) == rocemu.tables(*words, example(name))


# The example, the path that is changed, its new value, and the cause. The error must name the path.
REFUSED = [
    ("all-reduce", "ports", {}, "must be a list, not an object"),
    ("all-reduce", "ports[1].name", "port1", '"port1" is already used by ports[0].name'),
    ("all-reduce", "ports[1].name", None, "is required"),
    ("all-reduce", "ports[1].name", "port2 ", "white space"),
    ("all-reduce", "ports[1].location", "1", "already used by ports[0].location"),
    ("all-reduce", "layer1[0].port_names[2]", "prot3", 'named "prot3"; did you mean "port3"?'),
    ("all-reduce", "layer1[0].port_names[2]", "port1", "already used by layer1[0].port_names[0]"),
    ("all-reduce", "layer1[0].port_names[2]", "\x1b[2J\n", r'named "\u001b[2J\u000a"'),
    ("all-reduce", "layer1[0].speed", "speed_400_gbs", 'did you mean "speed_400_gbps"?'),
    ("all-reduce", "layer1[0].mtu", 14001, "must be from 64 to 14000, not 14001"),
    ("all-reduce", "layer1[0].flow_control.ieee_802_1qbb.pfc_class_5", 3, "paused by class 3"),
    ("all-reduce", "layer1[0].flow_control.ieee_802_3x", {}, 'the choice is "ieee_802_1qbb"'),
    ("all-reduce", "devices[2].bgp", {"router_id": "1.1.1.1"}, "is not supported"),
    ("all-reduce", f"{ETHERNET}.mac", "01:00:5e:00:00:01", "multicast"),
    ("all-reduce", f"{ETHERNET}.mac", "02:00:00:00:00", "is not a MAC address"),
    ("all-reduce", f"{ETHERNET}.mac", "2:0:0:0:0:11:7", "is not a MAC address"),
    ("all-reduce", f"{ETHERNET}.mtu", -1, "must be a whole number"),
    ("all-reduce", f"{ETHERNET}.mtu", 1500.5, "not 1500.5"),
    ("all-reduce", f"{ETHERNET}.connection", {"lag_name": "l"}, '"lag_name" is not supported'),
    ("all-reduce", f"{ETHERNET}.vlans", [{"name": "a"}, {"name": "b"}], "the limit is 1"),
    ("all-reduce", f"{ETHERNET}.ipv4_addresses[0].address", "198.18.0.2", 'address of "ip0"'),
    ("all-reduce", f"{ETHERNET}.ipv4_addresses[0].gateway", "::1", "not an IPv4 address"),
    ("all-reduce", f"{ETHERNET}.ipv4_addresses[0].prefix", 33, "from 1 to 32"),
    ("all-reduce", f"{SINGLE}.iterations", "0", "must be from 1 to 4294967295"),
    ("all-reduce", f"{SINGLE}.iterations", "18446744073709551616", "must be a whole number"),
    ("all-reduce", f"{SINGLE}.datasizes.multiplier", {"start": 9, "end": 8}, "is beyond end"),
    ("all-reduce", f"{SINGLE}.transport.choice", "tcp", '"tcp" is not supported'),
    ("all-reduce", f"{COLLECTIVE}.bindings", None, "needs at least one rank"),
    ("all-reduce", f"{BINDINGS}.rank_bindings[3].rank_id", 1, "rank 1 is bound twice"),
    ("all-reduce", f"{BINDINGS}.rank_bindings[3].nic_refs[0]", {}, "in none of the nic_bindings"),
    ("all-reduce", f"{BINDINGS}.nic_bindings[3].ethernet_name", "eth0", "is already used by"),
    ("packet-drop", f"{MATCH}.collective.dst_nic", {"device_index": 7}, "none of the nic_bindings"),
    (
        "training-step",
        f"{BINDINGS}.nic_bindings[0].infrastructure_ref.device_index",
        4,
        "no host 4",
    ),
    ("training-step", f"{SET}.process_groups[1].name", "tensor0", "is already used by"),
    ("training-step", f"{SET}.process_groups[1].ranks.list[1]", 2, 'in group "tensor1" twice'),
    (
        "training-step",
        f"{SET}.process_groups[1].ranks.list[1]",
        8,
        'rank 8 of "tensor1" is in none',
    ),
    ("training-step", f"{SET}.process_groups[1].ranks", {"list": []}, '"tensor1" has no ranks'),
    ("noisy-neighbour", f"{SET}.workloads[0].operations[0].collective.process_group", "x", '"x"'),
    ("incast", f"{INTERFACE}.ipv4_name", "ip9", 'no IP address is named "ip9"'),
    ("incast", f"{INTERFACE}.peers[0].destination_ip_address", "198.18.0.2", "own address"),
    ("incast", f"{ROCE_FLOW}.rx_endpoint", "qp1", "cannot be joined"),
    ("incast", f"{ROCE_FLOW}.rx_endpoint", "port2", 'is not on port "port2"'),
    ("incast", f"{ROCE_FLOW}.rocev2_verb.send_with_immediate.immediate_data", "g", "hexadecimal"),
    ("pause-storm", "flows[1].name", "lossless", "already used by flows[0].name"),
    ("pause-storm", "flows[0].packet[1]", {"choice": "vxlan"}, "vxlan cannot follow ethernet"),
    ("pause-storm", "flows[0].packet[1].ipv4.priority.dscp.phb.value", 64, "from 0 to 63"),
    ("pause-storm", "flows[0].rate", {"percentage": 0}, "below the minimum of 0.001"),
    ("pause-storm", "flows[0].rate.percentage", 100.1, "from 0 to 100, not 100.1\n"),
]

# The error is at a place within the changed value, which the message gives.
REFUSED_WITHIN = [
    ("all-reduce", f"{SINGLE}.iteratons", 1, 'key "iteratons"; did you mean "iterations"?'),
    ("all-reduce", f"{COLLECTIVE}.workload", {"choice": "workload_replay"}, "replay: is not supp"),
    (
        "all-reduce",
        f"{SINGLE}.collective_algorithm.algorithm_type",
        {"custom": "a.B"},
        'no algorithm "a.B"',
    ),
    (
        "pause-storm",
        "flows[0].packet[2]",
        {"choice": "igmpv1"},
        "flows[0].packet[2].igmpv1: is not supported",
    ),
    (
        "noisy-neighbour",
        f"{SET}.process_groups[0].ranks",
        {"ranges": [{"start": 0, "length": 2, "end": 2}]},
        'ranges[0]: length, end and end_exclusive disagree on the size of group "pair"',
    ),
    (
        "noisy-neighbour",
        f"{SET}.process_groups[0].ranks",
        {"ranges": [{"start": 0, "end": 2}, {"start": 2, "end": 3}]},
        'ranges[1]: rank 2 is in group "pair" twice',
    ),
    (
        "all-reduce",
        f"{BINDINGS}.physical_bindings",
        [{"infrastructure_ref": {"component_name": "nic"}, "port_name": "port2"}],
        'physical_bindings[0].port_name: the NIC\'s interface "eth0" is on port "port1"',
    ),
]


@pytest.mark.parametrize(("name", "path", "value", "cause"), REFUSED)
def test_a_fault_is_named_with_its_place(rocemu, name, path, value, cause):
    message = rocemu("check", changed(example(name), path, value), status=2).stderr
    assert f".json: {path}: " in message
    assert cause in message


@pytest.mark.parametrize(("name", "path", "value", "message"), REFUSED_WITHIN)
def test_a_fault_within_a_value_is_named(rocemu, name, path, value, message):
    assert message in rocemu("check", changed(example(name), path, value), status=2).stderr


@pytest.mark.parametrize(
    ("name", "path", "value", "cause"),
    [
        ("incast", f"{INTERFACE}.ib_mtu", 1500, "not a standard IB MTU"),
        ("incast", f"{INTERFACE}.ib_mtu", 1027, "so 1024 is used"),
        ("incast", "devices[0].ethernets[0].mtu", 4096, "overflow the Ethernet MTU"),
        ("all-reduce", f"{SINGLE}.transport.rocev2.qp_negotiation", {"choice": "tcp"}, "automatic"),
        ("all-reduce", "layer1[0].mtu", 1500, "(and 3 more like it)"),
        ("pause-storm", "flows[0].rate", {"gbps": 401}, "the flow sends only 47892720"),
        ("pause-storm", "flows[0].packet", ipv4_packet(version={"value": 5}), "count as lost"),
        ("pause-storm", "flows[0].packet", ipv4_packet(version={"values": [4, 5]}), "as lost"),
    ],
)
def test_a_setting_that_is_bent_draws_a_warning(rocemu, name, path, value, cause):
    [warning] = rocemu.json("check", changed(example(name), path, value))["warnings"]
    assert warning.startswith(f"{path}: ")
    assert cause in warning


@pytest.mark.parametrize(
    ("testbed", "message"),
    [
        ({}, "format: is required"),
        ({"format": 2}, "reads format 1, not 2"),
        ({"format": 1, "fabirc": {}}, 'unknown key "fabirc"; did you mean "fabric"?'),
        ({"format": 1, "cores": [1]}, 'cores: applies only to a testbed that has "ports"'),
        (
            fabric({"icrc_check": "ful"}),
            'nic.icrc_check: unknown value "ful"; did you mean "full"?',
        ),
        (fabric({"cc": "dcqnc"}), "nic.cc: "),
        (fabric({"cc_params": {"cnp_interval_us": "x"}}), "nic.cc_params.cnp_interval_us: must be"),
        (
            fabric({"dscp_to_priority": {"64": 1}}),
            "nic.dscp_to_priority.64: the key must be a DSCP",
        ),
        (
            fabric({"slow_receivers": [{"location": "1"}]}),
            "slow_receivers[0].drain_gbps: is required",
        ),
    ],
)
def test_a_fault_in_a_testbed_is_named(rocemu, testbed, message):
    words = ["check", CONF / "all-reduce.json", "--testbed", testbed]
    assert message in rocemu(*words, status=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["allreduce"], 'did you mean "all_reduce"?'),
        (["gather", "-b", "2M", "-e", "1M"], "-e: 1M is less than the first size"),
        (["gather", "--ports", 9], "--ports: 9 is more than the 8 ranks"),
        (["gather", "--speed", 300], '--speed: "300" is not 1, 10, 25,'),
        (["gather", "--timeout", "1500us"], "to 5369ms, in whole milliseconds"),
        (["gather", "--verb", "read"], '--verb: "read" is not write or send'),
    ],
)
def test_a_fault_in_bench_flags_is_named(rocemu, words, message):
    assert message in rocemu("bench", *words, status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "line 1, column 0"),
        (b"[]", "top level: must be an object, not a list"),
        (b'{"ports": [],\r\n"ports": []}', "line 2, column 7: duplicate object key"),
        (b'{"ports": [\n{"name": "a"},\n]}', "line 3"),
        ('{"ports": [{"name": "é"}]}'.encode("latin-1"), "save it as UTF-8"),
        ("{}".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_text_that_is_not_a_config_is_located(rocemu, tmp_path, text, message):
    (tmp_path / "bad.json").write_bytes(text)
    said = rocemu("check", "bad.json", status=2).stderr
    assert "bad.json: " in said
    assert message in said


def test_files_as_people_save_them_give_the_same_result(rocemu, tmp_path):
    def run(save):
        for name, document in [("config", example("packet-drop")), ("testbed", fabric(loss=0.01))]:
            (tmp_path / f"{name} é.json").write_bytes(save(document).encode())
        return rocemu.tables("summary", "run", "config é.json", "--testbed", "testbed é.json")

    def numbers_as(spell):
        return lambda document: json.dumps(json.loads(json.dumps(document), parse_int=spell))

    clean = run(json.dumps)
    assert clean["summary"][0]["frames_retx"] > 0
    for save in [
        lambda document: "\ufeff" + json.dumps(document, indent="\t").replace("\n", "\r\n"),
        lambda document: json.dumps(document, sort_keys=True),
        lambda document: json.dumps(document).replace('"port1"', '"端口 \\"1\\" 🚀"'),
        numbers_as(str),
        numbers_as(float),
    ]:
        assert run(save) == clean
