"""What a run must say of a link that went down, on any kind of device."""

import time
from datetime import datetime

from harness import total


def all_reduce(megabytes, *words):
    """At 1 Gb/s it takes at least 8.4 ms a megabyte."""
    size = ("-b", "1M", "-n", megabytes, "--mtu", 1024, "--speed", 1)
    return ("bench", "all_reduce", "--ranks", 2, *size, *words, "--json", "--tables", "all")


def udp_flow(**duration):
    flow = {
        "name": "udp",
        "tx_rx": {"port": {"tx_name": "port1", "rx_names": ["port2"]}},
        "packet": [
            {
                "ethernet": {
                    "src": {"value": "02:00:00:00:00:01"},
                    "dst": {"value": "02:00:00:00:00:02"},
                }
            },
            {"choice": "ipv4"},
            {"choice": "udp"},
        ],
        "rate": {"pps": 1000},
    }
    return {
        "ports": [{"name": "port1", "location": "1"}, {"name": "port2", "location": "2"}],
        "layer1": [{"name": "l", "port_names": ["port1", "port2"], "speed": "speed_1_gbps"}],
        "flows": [flow | ({"duration": duration} if duration else {})],
    }


def events_of(result, port):
    return [row for row in result["tables"]["link_events"] if row["port_name"] == port]


def unix_time(event):
    return datetime.fromisoformat(event["utc"]).timestamp()


def assert_recovered(result, megabytes, port):
    """From a second or more without the link. Returns the event of its loss."""
    tables = result["tables"]
    down, up = events_of(result, port)
    row = next(row for row in tables["ports"] if row["port_name"] == port)
    outage_ms = up["time_ms"] - down["time_ms"]
    assert result["status"] == "success"
    assert (down["link_state"], up["link_state"]) == ("DOWN", "UP")
    assert outage_ms > 900
    assert abs(1000 * (unix_time(up) - unix_time(down)) - outage_ms) < 100
    assert (row["link_state"], row["link_down_events"]) == ("UP", 1)
    assert len(tables["iteration"]) == megabytes
    first_time = total(tables["qpairs"], "frames_tx") - total(tables["qpairs"], "frames_retx")
    assert first_time == 2 * 1024 * megabytes
    assert any(f'"{port}"' in text and "lost its link" in text for text in result["warnings"])
    causes = {row["cause"]: row["lost_ms"] for row in tables["diagnosis"]}
    assert causes["link_down"] > 0.8 * outage_ms
    assert "loss" not in causes
    return down


def assert_failed_by_link(result, port):
    row = next(row for row in result["tables"]["ports"] if row["port_name"] == port)
    assert result["status"] == "failure"
    assert result["errors"][0].startswith(f'port "{port}"')
    assert "lost its link at" in result["errors"][0]
    assert "still without it" in result["errors"][0]
    assert (row["link_state"], row["link_down_events"]) == ("DOWN", 1)
    assert [row["link_state"] for row in events_of(result, port)] == ["DOWN"]


def for_a_second(run):
    """Once the run has said that it lost a link."""
    run.wait_for("lost its link at")
    time.sleep(1)
