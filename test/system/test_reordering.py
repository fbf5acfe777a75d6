"""Frames that come too early to be kept, and frames that an impairment holds back."""

import pytest

from harness import fabric, total
from test_transport import MESSAGE, condition, one_qp


def test_spraying_over_uneven_links_needs_no_time_out(rocemu):
    frames = 4608
    config = one_qp(rocemu, frames * 4096, enable_rx_reordering=True)
    for port in config["options"]["per_port_options"]:
        del port["protocols"][0]["rocev2"]["connection_type"]
    links = [{"from": "a", "to": "b", "speed_gbps": speed} for speed in (100, 50)]
    topology = {"kind": "graph", "switches": ["a", "b"], "links": links}
    words = ["run", config, "--testbed", fabric(balance="spray", topology=topology), "--cc", "none"]
    tables = rocemu.tables("summary,qpairs,ports,drops", *words)
    (qp,), (drop,) = tables["qpairs"], tables["drops"]
    assert (qp["timeouts"], qp["frames_delta"]) == (0, 0)
    assert (drop["place"], drop["reason"]) == ("port1", "reorder_window")
    assert qp["frames_rx"] == frames + qp["duplicate_rx"] + drop["frames"]
    assert total(tables["ports"], "discards_rx") == drop["frames"]
    # Half of what is sent takes the link of 50 Gb/s.
    slow_link_ms = qp["frames_tx"] / 2 * 4178 * 8 / 50e6
    assert tables["summary"][0]["completion_time"] < 1.05 * slow_link_ms


@pytest.mark.parametrize(("messages", "held"), [(1, 10), (4, 4), (4, 2)])
def test_held_acks_leave_after_500_us(rocemu, messages, held):
    config = one_qp(rocemu, messages * MESSAGE)
    (plain,) = rocemu.tables("summary", "run", config)["summary"]
    rule = {"enabled": True, "skip_count": max(messages - held, 0), "hold_count": held}
    rule |= {"reorder_count": 1, "match_conditions": [condition("dst", "ack")]}
    config["collective_communications"]["impairments"] = {"packet_reorder": rule}
    tables = rocemu.tables("summary,qpairs", "run", config)
    (qp,) = tables["qpairs"]
    assert (qp["ack_tx"], qp["ack_rx"], qp["timeouts"]) == (messages, messages, 0)
    delay = tables["summary"][0]["completion_time"] - plain["completion_time"]
    assert delay == pytest.approx(0.5, abs=1e-5)
