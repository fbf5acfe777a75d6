"""Exact figures, repeatability, loss and impairments, in virtual time."""

import re

import pytest

from harness import fabric, total

MESSAGE = 128 * 1024
FRAMES = 32 * 4  # of the one transfer in impaired()


def one_qp(rocemu, size, **reliable):
    """Rank 1 writes `size` bytes to rank 0."""
    config = rocemu.config("gather", "--ranks", 2, "-b", 2 * size, "--timeout", "1ms")
    for port in config["options"]["per_port_options"]:
        port["protocols"][0]["rocev2"].update(reliable)
    return config


@pytest.mark.unsanitized
def test_one_qp_reaches_the_rate_of_real_nics_across_a_psn_wrap(rocemu):
    size = (2**24 + 32) * 4096
    tables = rocemu.tables("summary,qpairs", "run", one_qp(rocemu, size))
    gbps = size * 8 / (tables["summary"][0]["completion_time"] * 1e6)
    assert gbps == pytest.approx(400 * MESSAGE / (32 * 4178 + 16), rel=1e-4)
    assert [(row["frames_rx"], row["frames_retx"]) for row in tables["qpairs"]] == [(2**24 + 32, 0)]


def test_latency_is_two_links_and_one_store_and_forward(rocemu):
    (row,) = rocemu.tables("qpairs", "run", one_qp(rocemu, 4096))["qpairs"]
    assert row["min_latency_ns"] == pytest.approx(2 * 500 + (4096 + 82 + 16) * 0.02, abs=1)
    assert row["rtt_ns"] == pytest.approx(row["min_latency_ns"] + 2 * 500 + 2 * 86 * 0.02, abs=1)


def test_one_seed_gives_the_same_bytes(rocemu, tmp_path):
    def run(name, seed):
        words = ["bench", "alltoall", "--ranks", 5, "-b", "2M", "-n", 2, "--retries", 254]
        words += ["--testbed", fabric(loss=0.02), "--seed", seed, "--pcap", tmp_path / name]
        done = rocemu(*words, "--json", "--tables", "all")
        return done.stdout, (tmp_path / name).read_bytes()

    first = run("a.pcap", 7)
    assert run("b.pcap", 7) == first
    assert all(a != b for a, b in zip(run("c.pcap", 8), first, strict=True))


def test_total_loss_fails_and_names_the_rank_and_qp(rocemu):
    words = ["bench", "all_reduce", "--ranks", 3, "-b", "1M", "--testbed", fabric(loss=1)]
    result = rocemu.json(*words, "--tables", "qpairs,drops", status=1)
    assert result["status"] == "failure"
    assert re.match(r"rank \d, QP \d+ to rank \d .*step 0: retry limit", result["errors"][0])
    assert total(result["tables"]["qpairs"], "frames_tx") == total(
        result["tables"]["drops"], "frames"
    )


def test_a_loss_with_no_timer_is_an_error_and_not_a_hang(rocemu):
    reliable = {"reliable_connection": {"enable_retransmission_timeout": False}}
    config = one_qp(rocemu, 4096, connection_type=reliable)
    done = rocemu("run", config, "--testbed", fabric(loss=1), status=1, timeout=20)
    assert "rank 1, QP" in done.stderr
    assert "stalled" in done.stderr


def condition(location, opcode):
    def nic(host):
        return {"device_instance_name": "host", "device_index": host, "component_name": "nic"}

    return {
        "location": location,
        "collective": {"src_nic": nic(1), "dst_nic": nic(0)},
        "packet": [{"rdma": {"opcode_list": [{"value": opcode}]}}],
    }


def impaired(rocemu, impairments, **options):
    config = one_qp(rocemu, 4 * MESSAGE, **options)
    config["collective_communications"]["impairments"] = impairments
    tables = rocemu.tables("summary,qpairs,packet_drop,drops", "run", config)
    (qp,) = tables["qpairs"]
    assert qp["messages_sent"] == qp["messages_received"] == 4
    assert qp["frames_tx"] == FRAMES + qp["frames_retx"]
    return qp, tables


def dropping(skip, *conditions):
    return {"packet_drop": {"enabled": True, "skip_count": skip, "match_conditions": [*conditions]}}


@pytest.mark.parametrize("location", ["src", "dst"])
@pytest.mark.parametrize("opcode", ["first", "middle", "last"])
def test_a_dropped_frame_draws_a_nak(rocemu, location, opcode):
    qp, tables = impaired(rocemu, dropping(1, condition(location, opcode)))
    (row,) = tables["packet_drop"]
    assert (qp["nack_tx"], qp["nack_rx"], qp["timeouts"], qp["frames_delta"]) == (1, 1, 0, 1)
    assert qp["frames_retx"] == qp["reordered_rx"] + 1
    assert (row["tx_drop_count"], row["rx_drop_count"]) == ((1, 0) if location == "src" else (0, 1))
    # The next frame reveals the gap, and the NAK crosses two links back.
    links = 4 if location == "src" else 2
    assert links * 500 < row["nack_timer_ns"] < links * 500 + 200
    assert [(drop["reason"], drop["frames"]) for drop in tables["drops"]] == [("impairment", 1)]


def test_the_very_last_frame_is_recovered_by_the_timer(rocemu):
    qp, tables = impaired(rocemu, dropping(3, condition("src", "last")))
    assert (qp["nack_rx"], qp["timeouts"], qp["frames_retx"], qp["duplicate_rx"]) == (0, 1, 32, 31)
    assert 1 < tables["summary"][0]["completion_time"] < 1.1
    assert "nack_timer_ns" not in tables["packet_drop"][0]


@pytest.mark.parametrize(("skip", "resent"), [(0, 0), (3, 32)])
def test_a_dropped_ack_is_covered_by_the_next_or_by_the_timer(rocemu, skip, resent):
    qp, tables = impaired(rocemu, dropping(skip, condition("dst", "ack")))
    assert qp["frames_retx"] == qp["duplicate_rx"] == resent
    assert qp["ack_tx"] - qp["ack_rx"] == tables["packet_drop"][0]["tx_drop_count"] == 1


def test_a_dropped_nak_leaves_it_to_the_timer(rocemu):
    both = dropping(0, condition("src", "middle"), condition("dst", "nack"))
    qp, tables = impaired(rocemu, both)
    assert (qp["nack_tx"], qp["nack_rx"], qp["timeouts"], qp["frames_retx"]) == (1, 0, 1, FRAMES)
    assert [row["tx_drop_count"] for row in tables["packet_drop"]] == [1, 1]


@pytest.mark.parametrize("accepts", [False, True])
def test_reordering(rocemu, accepts):
    rule = {"enabled": True, "skip_count": 25, "hold_count": 3, "reorder_count": 8}
    rule["match_conditions"] = [condition("src", "source_any")]
    qp, _ = impaired(rocemu, {"packet_reorder": rule}, enable_rx_reordering=accepts)
    if accepts:
        assert (qp["reordered_rx"], qp["nack_tx"], qp["frames_retx"]) == (8, 0, 0)
    else:
        assert qp["nack_rx"] >= 1
        assert qp["frames_retx"] >= 8


@pytest.mark.parametrize(("messages", "naks", "timeouts"), [(4, 0, 1), (64, 1, 0)])
def test_a_reordering_receiver_naks_only_when_its_window_overflows(
    rocemu, messages, naks, timeouts
):
    config = one_qp(rocemu, messages * MESSAGE, enable_rx_reordering=True)
    config["collective_communications"]["impairments"] = dropping(0, condition("src", "middle"))
    (qp,) = rocemu.tables("qpairs", "run", config)["qpairs"]
    assert (qp["nack_rx"], qp["timeouts"], qp["messages_received"]) == (naks, timeouts, messages)
