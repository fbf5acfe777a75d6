"""Every algorithm and way of sending."""

from collections import Counter

import pytest

from harness import RING, fabric, total
from workloads import ALGORITHMS, MIB, bindings, on_hosts, single, with_credits, with_two_nics

SIZE = 1_000_003
LINE_GBPS = 400 * 131072 / (32 * 4178 + 16)


def run(rocemu, config, tables):
    return rocemu.tables(tables, "run", config)


def closed_form(algorithm, ranks, size):
    """The payload that all ranks send, and bus_bw / algo_bw."""
    if algorithm.startswith("all_reduce"):
        return 2 * (ranks - 1) * size, 2 * (ranks - 1) / ranks
    if algorithm == "broadcast_parallel":
        return (ranks - 1) * size, 1
    if algorithm == "gather_parallel":
        return size - -(-size // ranks), (ranks - 1) / ranks
    return (ranks - 1) * size, (ranks - 1) / ranks


def wire_counts(transfer, message=131072, mtu=4096):
    """The messages, frames and frame bytes of WRITEs over IPv4."""
    sizes = [min(message, transfer - start) for start in range(0, transfer, message)] or [0]
    frames = sum(max(1, -(-size // mtu)) for size in sizes)
    return len(sizes), frames, sum(16 + size + -size % 4 for size in sizes) + 62 * frames


@pytest.mark.parametrize("ranks", [2, 7])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_bytes_on_the_wire_match_the_closed_form(rocemu, algorithm, ranks):
    words = ["bench", algorithm, "--ranks", ranks, "-b", SIZE]
    tables = rocemu.tables("summary,data_chunk,qpairs", *words)
    payload, factor = closed_form(algorithm, ranks, SIZE)
    [summary] = tables["summary"]
    assert summary["bus_bw"] == pytest.approx(factor * summary["algo_bw"])
    assert total(tables["data_chunk"], "payload_bytes") == payload
    counts = [wire_counts(row["payload_bytes"]) for row in tables["data_chunk"]]
    for side in ("tx", "rx"):
        assert total(tables["qpairs"], f"frames_{side}") == sum(c[1] for c in counts)
        assert total(tables["qpairs"], f"bytes_{side}") == sum(c[2] for c in counts)
    assert total(tables["qpairs"], "messages_received") == sum(c[0] for c in counts)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_fewer_bytes_than_ranks(rocemu, algorithm):
    rows = rocemu.tables("data_chunk", "bench", algorithm, "--ranks", 5, "-b", 3)["data_chunk"]
    assert total(rows, "payload_bytes") == closed_form(algorithm, 5, 3)[0]


@pytest.mark.parametrize(("verb", "first_header"), [("write", 16), ("send", 0)])
def test_the_verb_carries_the_data(rocemu, verb, first_header):
    words = ["bench", "broadcast", "--ranks", 2, "-b", "1M", "--verb", verb]
    [row] = rocemu.tables("qpairs", *words)["qpairs"]
    assert row["bytes_rx"] == MIB + 256 * 62 + 8 * first_header


@pytest.mark.parametrize("qps", [3, 128])
def test_messages_are_spread_evenly_over_the_qps(rocemu, qps):
    words = ["--ranks", 3, "-b", 3 * 384 * 1024, "--message-size", "1K", "--qps", qps]
    rows = rocemu.tables("qpairs", "bench", "all_gather", *words)["qpairs"]
    assert [row["messages_received"] for row in rows] == [2 * 384 // qps] * 3 * qps


def test_fresh_qps_keep_the_line_busy(rocemu):
    config = rocemu.config("broadcast", "--ranks", 2, "-b", "32M")
    single(config)["transport"]["rocev2"]["reuse_qps"] = False
    tables = run(rocemu, config, "summary,qpairs")
    assert [row["messages_received"] for row in tables["qpairs"]] == [64] * 4
    assert tables["summary"][0]["ideal"] > 98


def test_two_nics_carry_twice_as_much(rocemu):
    config = with_two_nics(rocemu.config("all_gather", "--ranks", 6, "-b", "96M"))
    tables = run(rocemu, config, "summary,qpairs")
    assert len({row["source_nic"] for row in tables["qpairs"]}) == 6
    assert 8 * tables["summary"][0]["bus_bw"] == pytest.approx(2 * LINE_GBPS, rel=0.01)
    assert 99 < tables["summary"][0]["ideal"] <= 100


def test_ranks_on_one_host_use_its_interconnect(rocemu):
    config = on_hosts(rocemu.config("all_reduce", "--ranks", 4, "-b", "64M"), 4, 1600)
    tables = run(rocemu, config, "summary,data_chunk,qpairs")
    assert tables["summary"][0]["bus_bw"] == pytest.approx(1600 / 8)
    assert {row["transmit_type"] for row in tables["data_chunk"]} == {"interconnect"}
    assert tables["qpairs"] == []


def test_a_host_without_an_interconnect_uses_the_network(rocemu):
    config = on_hosts(rocemu.config("all_to_all_pxn", "--ranks", 4, "-b", "1M"), 2, 0)
    rows = run(rocemu, config, "data_chunk")["data_chunk"]
    assert [row["transmit_type"] for row in rows] == ["network"] * 12


def test_pxn_sends_batches_along_rails(rocemu):
    config = on_hosts(rocemu.config("all_to_all_pxn", "--ranks", 12, "-b", "12M"), 4, 1600)
    tables = run(rocemu, config, "data_chunk,protocols")
    crossing = Counter()
    for row in tables["data_chunk"]:
        if row["transmit_type"] == "network":
            crossing[row["source_rank"], row["destination_rank"]] += row["payload_bytes"]
    assert crossing == {(a, b): 4 * MIB for a in range(12) for b in range(a % 4, 12, 4) if a != b}
    assert "PXN relay" in {row["protocol"] for row in tables["protocols"]}


@pytest.mark.parametrize(("distribution", "credits"), [("all_streams", 16), ("single_stream", 32)])
def test_credits_are_real_writes_that_pace_the_sender(rocemu, distribution, credits):
    config = rocemu.config("broadcast", "--ranks", 2, "-b", "4M", "--qps", 2)
    tables = run(rocemu, with_credits(config, 2, 500, distribution), "summary,qpairs")
    [control] = [row for row in tables["qpairs"] if row["source_rank"] == 1]
    assert (control["frames_rx"], control["bytes_rx"]) == (credits, credits * (64 + 16 + 62))
    waits = credits // 2 - 1
    assert 0.5 * waits < tables["summary"][0]["completion_time"] < 0.52 * waits


def test_a_wide_credit_window_costs_one_trip(rocemu):
    config = rocemu.config("all_reduce", "--ranks", 3, "-b", "96M")
    assert run(rocemu, with_credits(config, 8), "summary")["summary"][0]["ideal"] > 99


def test_ranks_may_share_their_hosts_nics(rocemu):
    config = on_hosts(rocemu.config("alltoall", "--ranks", 4, "-b", "4M"), 2, 0)
    ranks = bindings(config)["rank_bindings"]
    for first, second in zip(ranks[::2], ranks[1::2], strict=True):
        first["nic_refs"] = second["nic_refs"] = first["nic_refs"] + second["nic_refs"]
    rows = run(rocemu, config, "flows")["flows"]
    assert [row["flow_size"] for row in rows] == [MIB // 2] * 24
    assert all(row["source_nic"] != row["destination_nic"] for row in rows)


def test_pxn_crosses_no_spine_of_a_rail_fabric(rocemu):
    def hops(algorithm):
        config = on_hosts(rocemu.config(algorithm, "--ranks", 8, "-b", "1M"), 4, 1600)
        testbed = fabric(topology={"kind": "rail", "rails": 4, "spines": 1})
        rows = rocemu.tables("flows", "run", config, "--testbed", testbed)["flows"]
        return {row["hop_count"] for row in rows if row["transmit_type"] == "network"}

    assert (hops("all_to_all_pxn"), hops("all_to_all_parallel")) == ({1}, {1, 3})


def test_credits_and_the_interconnect_on_the_wall_clock(rocemu):
    words = ["--ranks", 4, "--ports", 2, "-b", "4M", "-n", 2, "--speed", 10, "--timeout", "2s"]
    config = rocemu.config("all_to_all_pxn", *words)
    for rank, device in enumerate(config["devices"]):
        device["ethernets"][0]["connection"]["port_name"] = config["ports"][rank // 2]["name"]
    config = with_credits(on_hosts(config, 2, 1600), 2, 20)
    rows = rocemu.tables("qpairs", "run", config, "--testbed", RING)["qpairs"]
    assert [row["messages_received"] for row in rows] == [2 * 16] * 8
    assert sorted(row["frames_rx"] for row in rows) == [2 * 16] * 4 + [2 * 512] * 4
