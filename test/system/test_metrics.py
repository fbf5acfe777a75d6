"""The tables agree with each other, with a capture, and with arithmetic."""

import json
import math
import re
import statistics
import subprocess
from collections import Counter, defaultdict
from shlex import split

import pytest

from harness import RING, ROOT, SHARED, fabric, needs_shared, total
from workloads import as_mix, leaf_spine, point_to_point, tenant

MIB = 1 << 20
PAYLOAD_RATE = 50 * 4096 / 4178  # GB/s at 400G


def grouped(rows, *keys):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


@pytest.fixture
def lossy(rocemu):
    """Two uneven sizes on shared ports and several QPs, with every kind of recovery."""
    return rocemu.tables(
        "all",
        *split("bench alltoall --ranks 6 --ports 3 -b 1000003 -e 4M -f 3 -n 3 --qps 2"),
        *split("--message-size 32K --timeout 1ms --pcap run.pcap --testbed"),
        fabric(loss=0.002, ecn={"kmin_bytes": 5000, "kmax_bytes": 50000, "pmax": 0.2}),
    )


def test_flows_add_up_to_chunks(lossy):
    key = ("data_size", "iteration", "data_chunk_transfer_id")
    flows, chunks = grouped(lossy["flows"], *key), grouped(lossy["data_chunk"], *key)
    assert flows.keys() == chunks.keys()
    assert len(chunks) == 2 * 3 * 6 * 5
    for name, (chunk,) in chunks.items():
        assert len({flow["qp_id"] for flow in flows[name]}) == 2
        assert total(flows[name], "flow_size") == chunk["payload_bytes"]
        assert max(flow["end_ms"] for flow in flows[name]) == chunk["end_ms"]
    for row in lossy["summary"]:
        moved = total(grouped(lossy["data_chunk"], "data_size")[row["data_size"],], "payload_bytes")
        assert moved == row["network_bytes"] == 3 * 5 * row["data_size"]
        assert row["interconnect_bytes"] == 0


def test_iterations_add_up_to_the_summary(lossy):
    assert [row["data_size"] for row in lossy["summary"]] == [1000003, 3000009]
    for summary, spread in zip(lossy["summary"], lossy["iterations_summary"], strict=True):
        size = summary["data_size"]
        iterations = grouped(lossy["iteration"], "data_size")[size,]
        times = [row["collective_completion_time_ms"] for row in iterations]
        span = iterations[-1]["collective_end_time_ms"] - iterations[0]["collective_start_time_ms"]
        assert [row["iteration"] for row in iterations] == [0, 1, 2]
        assert summary["completion_time"] == spread["avg_cct"] == pytest.approx(sum(times) / 3)
        assert (spread["min_cct"], spread["max_cct"]) == (min(times), max(times))
        assert summary["total_time"] == pytest.approx(span / 1000)
        assert summary["duty_cycle"] == pytest.approx(100 * sum(times) / span)
        assert summary["algo_bw"] == pytest.approx(size / summary["completion_time"] / 1e6)
        assert summary["bus_bw"] == pytest.approx(summary["algo_bw"] * 5 / 6)
        assert summary["ideal"] == pytest.approx(100 * summary["bus_bw"] / (PAYLOAD_RATE / 2))


def test_percentiles_are_those_of_the_flows(lossy):
    flows = grouped(lossy["flows"], "data_size", "iteration")
    for row in lossy["iteration"]:
        times = sorted(f["completion_time_ms"] for f in flows[row["data_size"], row["iteration"]])
        assert row["min_fct"] == times[0]
        for name, percent in {"p50": 50, "p95": 95, "p99": 99, "p99_99": 99.99, "max": 100}.items():
            assert row[f"{name}_fct"] == times[math.ceil(len(times) * percent / 100) - 1]


def test_qps_add_up_to_ports_and_to_the_summary(lossy):
    sent = grouped(lossy["qpairs"], "source_port")
    received = grouped(lossy["qpairs"], "destination_port")
    for port in lossy["ports"]:
        out, into = sent[port["port_name"],], received[port["port_name"],]
        assert port["roce_v2_data_frames_tx"] == total(out, "frames_tx")
        assert port["roce_v2_data_frames_rx"] == total(into, "frames_rx")
        assert port["roce_v2_ack_tx"] == total(into, "ack_tx")
        assert port["roce_v2_nack_rx"] == total(out, "nack_rx")
        assert port["frames_retx"] == total(out, "frames_retx")
        assert port["cnp_rx"] == total(out, "cnp_rx")
        # The port counts these itself. Data has priority 3, which nothing else uses.
        assert port["bytes_tx_priority_3"] == total(out, "bytes_tx")
        assert port["bytes_rx_priority_3"] == total(into, "bytes_rx")
    for row in lossy["summary"]:
        qps = grouped(lossy["qpairs"], "data_size")[row["data_size"],]
        assert row["total_bytes_tx"] == total(qps, "bytes_tx")
        assert row["frames_retx"] == total(qps, "frames_retx") > 0
        assert row["ecn_ce_rx"] == total(qps, "ecn_ce_rx")
    assert total(lossy["summary"], "pfc_rx") == total(lossy["ports"], "pause_frames_rx")


def test_qps_and_ports_agree_with_the_capture(lossy, tmp_path):
    fields = ["frame.len", "ip.dst", "infiniband.bth.destqp", "infiniband.bth.opcode"]
    lines = subprocess.check_output(
        ["tshark", "-nr", tmp_path / "run.pcap", "-Tfields", *(f"-e{name}" for name in fields)],
        text=True,
    ).splitlines()
    frames, data_bytes, all_bytes = Counter(), Counter(), 0
    for length, address, qp, opcode in (line.split("\t") for line in lines):
        counted = max(int(length), 60) + 4
        all_bytes += counted
        if opcode and int(opcode) <= 11:
            frames[address, int(qp, 16)] += 1
            data_bytes[address, int(qp, 16)] += counted
    qps = grouped(lossy["qpairs"], "destination_ip", "destination_qp_id")
    assert frames == {name: total(rows, "frames_tx") for name, rows in qps.items()}
    assert data_bytes == {name: total(rows, "bytes_tx") for name, rows in qps.items()}
    assert len(lines) == total(lossy["ports"], "frames_tx")
    assert all_bytes == total(lossy["ports"], "bytes_tx")


@pytest.mark.parametrize(
    ("flags", "payload_rate"),
    [
        ("all_reduce --ipv6 --vlan 7 --mtu 1024", 50 * 1024 / (1024 + 82 + 20 + 4)),
        ("all_reduce --ports 2 --speed 100", PAYLOAD_RATE / 4 / 4),
        ("gather --ports 2", PAYLOAD_RATE),
    ],
)
def test_ideal_follows_from_the_line(rocemu, flags, payload_rate):
    (row,) = rocemu.tables("summary", "bench", *flags.split(), "-b", "1M")["summary"]
    assert row["ideal"] == pytest.approx(100 * row["bus_bw"] / payload_rate)


def test_series_add_up_to_the_totals(rocemu):
    tables = rocemu.tables(
        "qp_series,port_series,queue_series,ports,qpairs",
        *split("bench gather --ranks 5 -b 80M --series 20us"),
    )
    interval_bytes = 20e-6 * 50e9
    for port in tables["ports"]:
        samples = grouped(tables["port_series"], "port_name")[port["port_name"],]
        assert 0 <= port["bytes_rx"] - total(samples, "bytes_rx") <= interval_bytes
        assert 0 <= port["bytes_tx"] - total(samples, "bytes_tx") <= interval_bytes
    assert max(row["rx_gbps"] for row in tables["port_series"]) == pytest.approx(398, abs=3)
    for qp in tables["qpairs"]:
        samples = grouped(tables["qp_series"], "source_rank")[qp["source_rank"],]
        assert 0 <= qp["bytes_tx"] - total(samples, "bytes_tx") <= interval_bytes
        assert min(row["rate_gbps"] for row in samples) < 400
        assert all(0 <= row["alpha"] <= 1 for row in samples)
    assert max(row["depth_bytes"] for row in tables["queue_series"]) > 800_000


def test_a_stall_does_not_lift_the_series_above_the_line(rocemu):
    bench = "bench all_reduce --ranks 2 -b 32M --speed 1 --timeout 1s --series 2ms --testbed"
    samples = rocemu.tables("port_series", *bench.split(), RING)["port_series"]
    assert len(samples) > 4
    assert total(samples, "bytes_tx") > 32 * MIB
    assert statistics.median(row["tx_gbps"] for row in samples) < 1.1


def test_only_the_protocols_that_were_used_are_listed(rocemu):
    bench = split("bench all_reduce --ranks 4 -b 4K -e 4M -f 32 --qps 2")
    transfers = 4 * 6  # of each size, each a quarter of it
    used = rocemu.json(*bench, "--proto-info=used")["tables"]["protocols"]
    assert [(r["protocol"], r["min_size"], r["max_size"], r["use_count"]) for r in used] == [
        ("single packet", 1024, 1024, transfers),
        ("segmented", 32768, MIB, 2 * transfers),
        ("striped over QPs", MIB, MIB, transfers),
    ]
    assert used[2]["resources"] == "nic0 100%; qp0-1 50% each"

    everything = rocemu.json(*bench, "--proto-info=all")["tables"]["protocols"]
    unused = [row["protocol"] for row in everything if row["use_count"] == 0]
    assert unused == ["interconnect", "PXN relay", "credit-gated"]

    text = rocemu(*bench, "--proto-info=used", "--proto-threshold", transfers + 1).stdout
    assert re.search(r"min_size +max_size +protocol +resources +use_count", text)
    assert "segmented" in text
    assert "single packet" not in text


def test_each_of_the_most_qps_has_its_share(rocemu):
    bench = split("bench gather --ranks 2 -b 2M --qps 256 --message-size 4K --proto-info=used")
    assert rocemu.json(*bench)["tables"]["protocols"][-1]["resources"].endswith("qp0-255 0.4% each")


def test_hops_add_their_links_delay(rocemu):
    def hops(topology):
        testbed = fabric(topology=topology, link_delay_ns=700)
        rows = rocemu.tables("flows", *split("bench gather --ranks 4 -b 4K --testbed"), testbed)
        return {row["hop_count"]: row.get("hop_latency_us") for row in rows["flows"]}

    assert hops(leaf_spine(2, 1)) == pytest.approx({1: 0.7, 3: 2.1})
    link = {"from": "a", "to": "b", "delay_ns": 5000}
    assert hops({"kind": "graph", "switches": ["a", "b"], "links": [link]}) == {1: 0.7, 2: None}


@pytest.mark.parametrize(("location", "discards"), [("src", (1, 0)), ("dst", (0, 1))])
def test_a_drop_that_was_asked_for_is_not_the_testers_loss(rocemu, location, discards):
    config = rocemu.config(*split("gather --ranks 2 -b 1M"))
    nics = [
        {"device_instance_name": "host", "device_index": host, "component_name": "nic"}
        for host in (0, 1)
    ]
    condition = {
        "location": location,
        "collective": {"src_nic": nics[1], "dst_nic": nics[0]},
        "packet": [{"rdma": {"opcode_list": [{"value": "middle"}]}}],
    }
    config["collective_communications"]["impairments"] = {
        "packet_drop": {"enabled": True, "match_conditions": [condition]}
    }
    result = rocemu.json("run", config, "--tables", "ports,drops")
    ports, (drop,) = result["tables"].values()
    assert (total(ports, "discards_tx"), total(ports, "discards_rx")) == discards
    assert (drop["reason"], drop["side"], drop["frames"]) == ("impairment", "tester", 1)
    assert result["verdict"]["tester_drops"] == 0


def test_an_operation_keeps_its_pauses_while_others_end(rocemu):
    config = as_mix(
        rocemu.config("gather", "--ranks", 5),
        tenant("incast", {"all": range(3)}, point_to_point([(1, 0), (2, 0)], 16 * MIB)),
        tenant("brief", {"all": [3, 4]}, point_to_point([(3, 4)], 4096), repeat_count=6),
    )
    testbed = fabric(ecn=False, buffer_bytes=4 * MIB)
    tables = rocemu.tables("summary,ports", "run", config, "--testbed", testbed)
    pauses = total(tables["ports"], "pause_frames_rx")
    assert pauses > 0
    assert [row["pfc_rx"] for row in tables["summary"]] == [pauses, 0]


def test_a_mix_has_seven_tables_that_span_its_epochs(rocemu):
    config = rocemu.config("all_reduce", "--ranks", 4)
    gather = {
        "collective_algorithm": {
            "algorithm_type": {"choice": "system", "system": "gather_parallel"}
        },
        "data_size": 3 * MIB,
        "process_group": "three",
        "repeat_count": {"choice": "exact_count", "exact_count": 2},
    }
    tenant = {
        "name": "tenant",
        "repeat_count": 3,
        "process_groups": [{"name": "three", "ranks": {"choice": "list", "list": [1, 2, 3]}}],
        "workloads": [{"operations": [{"choice": "collective", "collective": gather}]}],
    }
    config["collective_communications"]["workload"] = {
        "choice": "mix_of_collectives",
        "mix_of_collectives": {"workload_sets": [tenant]},
    }
    tables = rocemu.tables("summary,epoch,qpairs,iterations,ports,flows,chunks", "run", config)
    (summary,) = tables["summary"]
    times = [row["collective_completion_time"] for row in tables["iterations"]]
    assert (summary["workload_set"], summary["process_group"], summary["epochs"]) == (
        "tenant",
        "three",
        3,
    )
    assert summary["collective_time"] == pytest.approx(sum(times) / 6)
    assert summary["ideal_pct"] == pytest.approx(100 * summary["busbw"] / PAYLOAD_RATE)
    assert [(row["epoch"], row["iterations"]) for row in tables["epoch"]] == [
        (0, 2),
        (1, 2),
        (2, 2),
    ]
    assert [
        (row["source_rank"], row["frames_tx"], row["frames_re_tx"]) for row in tables["qpairs"]
    ] == [(rank, 6 * MIB // 4096, 0) for rank in (2, 3)]
    assert (
        total(tables["flows"], "flow_size") == total(tables["chunks"], "payload_bytes") == 12 * MIB
    )
    assert total(tables["ports"], "roce_v2_data_frames_tx") == 12 * MIB // 4096


def test_interconnect_bytes_are_shown_apart(rocemu):
    config = rocemu.config("all_gather", "--ranks", 4, "-b", "4M")
    collective = config["collective_communications"]
    host = {"choice": "generic", "generic": {"name": "host", "xpu_count": 2}}
    parts = {
        "hosts": {"choice": "uniform", "uniform": {"count": 2, "host": host}},
        "fabric": {"choice": "blackbox"},
    }
    collective["infrastructure"] = {"choice": "high_level", "high_level": {"config": parts}}

    def move(value):
        if "device_index" in value:
            host, part = divmod(value["device_index"], 2)
            value.update(device_instance_name="host", device_index=host, component_index=part)
        return value

    config = json.loads(json.dumps(config), object_hook=move)
    tables = rocemu.tables("summary,flows,protocols", "run", config)
    (summary,) = tables["summary"]
    # Two of the ring's four links are inside a host, and each carries three quarters.
    assert summary["network_bytes"] == summary["interconnect_bytes"] == 6 * MIB
    inside = grouped(tables["flows"], "transmit_type")["interconnect",]
    assert total(inside, "flow_size") == 6 * MIB
    assert not {"qp_id", "source_nic", "hop_count"} & inside[0].keys()
    assert tables["protocols"][-1]["resources"] == "interconnect 100%"


def defined_columns(rocemu, table):
    """Each column's name, then its name in a mix."""
    lines = rocemu("report", "--columns", "--tables", table).stdout.splitlines()
    cells = [re.split(" {2,}", line.strip()) for line in lines if line.startswith(" ")]
    return {row[0] for row in cells}, {
        row[1] if row[1:-1] not in ([], ["-"]) else row[0] for row in cells
    }


@needs_shared
@pytest.mark.parametrize("mix", [False, True])
def test_every_otg_column_is_defined(rocemu, mix):
    model = json.loads((SHARED / "otg/openapi-collective.json").read_text())
    schemas = model["components"]["schemas"]
    workload = "MixOfCollectives" if mix else "SingleCollective"
    arms = schemas[f"CollectiveCommunications.{workload}.Metrics.Response"]["properties"]
    del arms["choice"]
    assert len(arms) == (7 if mix else 8)
    for table, arm in arms.items():
        columns = set(schemas[arm["items"]["$ref"].split("/")[-1]]["properties"])
        assert columns <= defined_columns(rocemu, table)[mix]


def test_drop_reasons_are_defined(rocemu):
    text = rocemu("report", "--columns", "--tables", "drops").stdout
    assert re.search(r"hop_limit +network +the frame's TTL ran out", text)


def test_the_manual_lists_every_table(rocemu):
    tables = re.findall(r"^# (\w+): ", rocemu("report", "--columns").stdout, re.MULTILINE)
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.rst"))
    assert "summary" in tables
    assert [table for table in tables if f"``{table}``" not in manual] == []
