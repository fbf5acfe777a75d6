"""Senders that overflow a lossy queue share its loss, whatever their phases, sizes and paths."""

import pytest

from harness import fabric, total

LINE_BPS = 100e9
SMALL_BUFFER = 1 << 20


def hosts(count, gbps=100):
    """Port i has the address ip<i>. Without flow control, every priority is lossy."""
    names = [f"p{i}" for i in range(count)]
    return {
        "ports": [{"name": name, "location": name} for name in names],
        "layer1": [{"name": "l", "port_names": names, "speed": f"speed_{gbps}_gbps", "mtu": 4200}],
        "devices": [device(i) for i in range(count)],
    }


def device(i):
    address = {"name": f"ip{i}", "address": f"198.18.0.{i + 1}", "gateway": "198.18.0.254"}
    ethernet = {"name": f"e{i}", "mtu": 4200, "connection": {"port_name": f"p{i}"}}
    return {"name": f"d{i}", "ethernets": [ethernet | {"ipv4_addresses": [address]}]}


def raw(source, size=4096, percent=100, delay_ns=0, name=None, **rate):
    """A flow to port 0."""
    return {
        "name": name or f"f{source}",
        "tx_rx": {"device": {"tx_names": [f"ip{source}"], "rx_names": ["ip0"]}},
        "packet": [{"choice": "ethernet"}, {"choice": "ipv4"}, {"choice": "udp"}],
        "size": {"fixed": size},
        "rate": rate or {"percentage": percent},
        "duration": {"continuous": {"delay": {"nanoseconds": delay_ns}}},
    }


def with_roce(config, sources, percent=100, qps=1):
    """Each source writes to port 0 on `qps` QPs."""
    tx_ports = []
    for i in sources:
        names = [f"q{i}-{k}" for k in range(qps)]
        peer = {
            "name": f"peer{i}",
            "destination_ip_address": "198.18.0.1",
            "qps": [{"qp_name": name} for name in names],
        }
        interface = {"ipv4_name": f"ip{i}", "ib_mtu": 4096, "peers": [peer]}
        config["devices"][i]["rocev2"] = {"ipv4_interfaces": [interface]}
        size = {"message_size": 64, "message_size_unit": "kb"}
        flows = [{"name": f"w{name}", "tx_endpoint": name} | size for name in names]
        target = {"target_line_rate": {"value": percent, "flows": flows}}
        tx_ports.append({"port_name": f"p{i}", "transmit_type": target})
    return config | {"stateful_flows": {"rocev2": [{"tx_ports": tx_ports}]}}


def run(rocemu, table, config, duration, *words, **settings):
    testbed = fabric(**{"buffer_bytes": SMALL_BUFFER} | settings)
    words = ("run", config, "--testbed", testbed, "--duration", duration, *words)
    return rocemu.tables(table, *words)[table]


def delivered(rows):
    return [row["frames_rx"] / row["frames_tx"] for row in rows]


def incast(flows):
    return hosts(len(flows) + 1) | {"flows": flows}


@pytest.mark.parametrize(
    ("flows", "share"),
    [
        ([raw(i) for i in (1, 2)], 1 / 2),
        ([raw(i) for i in (1, 2, 3, 4)], 1 / 4),
        ([raw(i, delay_ns=delay) for i, delay in enumerate((0, 3, 10, 200), 1)], 1 / 4),
        ([raw(i, percent=50) for i in (1, 2, 3)], 2 / 3),
        ([raw(1), raw(2, percent=50), raw(3, percent=10)], 1 / 1.6),
        ([raw(1, size=4096), raw(2, size=2038), raw(3, size=512)], 1 / 3),
    ],
    ids=["two", "four", "phases", "below line rate", "rates", "sizes"],
)
def test_raw_flows_lose_the_same_share(rocemu, flows, share):
    rows = run(rocemu, "raw_flows", incast(flows), "5ms")
    assert delivered(rows) == pytest.approx([share] * len(flows), rel=0.07)


def test_none_of_64_senders_starves(rocemu):
    """Together they offer twice the line, and each about 470 frames."""
    rows = run(rocemu, "raw_flows", incast([raw(i, percent=3.125) for i in range(1, 65)]), "5ms")
    assert delivered(rows) == pytest.approx([0.5] * 64, abs=0.1)


def test_senders_that_burst_together_share_what_the_queue_holds(rocemu):
    """64 frames arrive at once, 300 times, at an empty queue with room for 40."""
    flows = [raw(i, pps=10_000) for i in range(1, 65)]
    rows = run(rocemu, "raw_flows", incast(flows), "30ms", buffer_bytes=2 * 40 * 4096)
    assert total(rows, "frames_rx") == pytest.approx(300 * 40, abs=300)
    assert delivered(rows) == pytest.approx([40 / 64] * 64, abs=0.12)


@pytest.mark.parametrize("frames", [1, 2, 5])
def test_a_queue_of_a_few_frames_is_shared_too(rocemu, frames):
    config = incast([raw(i) for i in (1, 2, 3, 4)])
    rows = run(rocemu, "raw_flows", config, "2ms", buffer_bytes=2 * frames * 4096 + 100)
    assert delivered(rows) == pytest.approx([1 / 4] * 4, rel=0.12)


def test_flows_that_come_in_by_one_link_share_the_next(rocemu):
    """Two leaves send two flows each. They merge without loss, and meet again at the last hop."""
    topology = {"kind": "leaf_spine", "leaves": 3, "spines": 1, "link_gbps": 400}
    config = hosts(6) | {"flows": [raw(i) for i in (2, 3, 4, 5)]}
    rows = run(rocemu, "raw_flows", config, "5ms", topology=topology)
    assert delivered(rows) == pytest.approx([1 / 4] * 4, rel=0.07)


def test_the_seed_chooses_who_loses_but_not_how_many(rocemu):
    config = incast([raw(i) for i in (1, 2, 3, 4)])
    first, second = (run(rocemu, "raw_flows", config, "1ms", "--seed", seed) for seed in (1, 2))
    assert delivered(first) != delivered(second)
    # The line is busy throughout, and then the queue drains: half the buffer.
    expected = 1e-3 * LINE_BPS / 8 / (4096 + 20) + SMALL_BUFFER / 2 / 4096
    assert total(first, "frames_rx") == total(second, "frames_rx") == pytest.approx(expected, abs=2)


@pytest.mark.parametrize(
    ("senders", "qps", "percent"), [(2, 1, 100), (4, 1, 100), (2, 4, 100), (3, 1, 50)]
)
def test_roce_senders_all_advance(rocemu, senders, qps, percent):
    """A starved sender would send all its messages again after the end, and a stuck one too."""
    config = with_roce(hosts(senders + 1), range(1, senders + 1), percent, qps)
    rows = run(rocemu, "roce_flows", config, "10ms", "--cc", "none")
    line_frames = 10e-3 * LINE_BPS / 8 / (4096 + 82)
    fair = line_frames / len(rows)
    for row in rows:
        assert row["frames_rx"] == pytest.approx(fair, rel=0.25)
        assert row["messages_sent"] * 16 > 0.4 * fair
        assert row["frames_retx"] > 0


@pytest.mark.parametrize("sizes", [(4096, 4096), (4096, 512)])
def test_flows_share_what_a_slow_receiver_loses(rocemu, sizes):
    config = incast([raw(i, size, percent=50) for i, size in enumerate(sizes, 1)])
    receiver = {"location": "p0", "drain_gbps": 50, "buffer_bytes": 100_000}
    words = (
        "run",
        config,
        "--testbed",
        fabric({"slow_receivers": [receiver]}),
        "--duration",
        "5ms",
    )
    rows = rocemu.tables("raw_flows", *words)["raw_flows"]
    assert delivered(rows) == pytest.approx([0.5, 0.5], abs=0.1)


def slow_link(config):
    """Port 0 runs at 1G."""
    config["layer1"][0]["port_names"].remove("p0")
    config["layer1"].append(
        {"name": "slow", "port_names": ["p0"], "speed": "speed_1_gbps", "mtu": 4200}
    )
    return config


def test_equal_flows_of_a_port_start_spread_over_their_interval(rocemu):
    flows = [raw(1, size=1000, name=f"f{k}", pps=1000) for k in range(100)]
    config = slow_link(hosts(2)) | {"flows": flows}
    rows = run(rocemu, "raw_flows", config, "20ms", buffer_bytes=32_000)
    assert [(row["frames_tx"], row["frames_rx"]) for row in rows] == [(20, 20)] * 100
    starts = [row["first_rx_ms"] - rows[0]["first_rx_ms"] for row in rows]
    assert starts == pytest.approx([k / 100 for k in range(100)], abs=1e-6)


def test_equal_flows_of_a_port_share_any_loss(rocemu):
    """Together they offer twice what the receiver takes, 500 frames each."""
    flows = [raw(1, size=980, name=f"f{k}", pps=2500) for k in range(100)]
    config = slow_link(hosts(2)) | {"flows": flows}
    rows = run(rocemu, "raw_flows", config, "200ms", buffer_bytes=32_000)
    assert delivered(rows) == pytest.approx([0.5] * 100, abs=0.1)


def test_flows_with_delays_of_their_own_keep_them(rocemu):
    flows = [raw(1, name=f"f{k}", delay_ns=1000 * k, pps=1000) for k in range(3)]
    rows = run(rocemu, "raw_flows", hosts(2) | {"flows": flows}, "1ms")
    starts = [row["first_rx_ms"] - rows[0]["first_rx_ms"] for row in rows]
    assert starts == pytest.approx([0, 0.001, 0.002], abs=1e-9)


def test_rate_limited_roce_flows_of_a_port_are_spread_too(rocemu):
    """Together they take 1% of 100G, which just fits. In one burst they would not."""
    config = with_roce(slow_link(hosts(2)), [1], percent=1, qps=50)
    rows = run(rocemu, "roce_flows", config, "20ms", "--cc", "none", buffer_bytes=64_000)
    assert total(rows, "frames_retx") == 0
    assert [row["messages_received"] for row in rows] == [1] * 50


def test_displaced_frames_count_among_those_that_found_a_depth(rocemu):
    rows = run(rocemu, "queue_depths", incast([raw(i) for i in (1, 2, 3, 4)]), "1ms")
    assert all(row["frames"] > 0 and row["cumulative_pct"] <= 100 for row in rows)
