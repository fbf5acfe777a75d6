"""READ flows under congestion and under loss."""

import json

import pytest

from harness import ROOT, fabric, total

FRAMES = 256  # of a message of 1 MiB


def reading_from(count):
    """conf/incast.json, in which the fourth port reads what the others would write."""
    config = json.loads((ROOT / "conf/incast.json").read_text())
    *sources, reader = config["devices"]
    peers, flows = [], []
    for i, source in enumerate(sources[:count]):
        address = source["ethernets"][0]["ipv4_addresses"][0]["address"]
        qps = [{"qp_name": f"qp{i}"}]
        peers.append({"name": f"peer{i}", "destination_ip_address": address, "qps": qps})
        flows.append({"name": f"flow{i}", "tx_endpoint": f"qp{i}", "message_size": 1})
        flows[-1] |= {"message_size_unit": "mb", "rocev2_verb": {"choice": "read"}}
    for source in sources:
        del source["rocev2"]
    reader["rocev2"] = {"ipv4_interfaces": [{"ipv4_name": "ip3", "ib_mtu": 4096, "peers": peers}]}
    load = {"target_line_rate": {"value": 100, "flows": flows}}
    config["stateful_flows"]["rocev2"][0]["tx_ports"] = [
        {"port_name": "port4", "transmit_type": load}
    ]
    return config


@pytest.mark.parametrize("cc", ["none", "dcqcn", "dctcp", "swift", "hpcc"])
def test_congestion_control_spares_a_read_incast_its_pauses(rocemu, cc):
    words = ["run", reading_from(3), "--cc", cc, "--duration", "4ms"]
    tables = rocemu.tables("ports,roce_flows", *words)
    assert (total(tables["ports"], "pause_frames_rx") > 0) == (cc == "none")
    flows = tables["roce_flows"]
    assert all(flow["frames_rx"] == FRAMES * flow["messages_sent"] > 0 for flow in flows)
    # At least 90% of what 400 Gb/s carries in 4 ms.
    assert total(flows, "frames_rx") > 0.9 * 4e-3 * 400e9 / (4178 * 8)


@pytest.mark.parametrize("cc", ["dcqcn", "dctcp"])
def test_every_response_is_new_just_once(rocemu, cc):
    words = ["run", reading_from(1), "--testbed", fabric(loss=0.002), "--cc", cc]
    tables = rocemu.tables("roce_flows,ports", *words, "--duration", "500us")
    (flow,) = tables["roce_flows"]
    assert flow["frames_retx"] == tables["ports"][0]["frames_retx"] > 0
    assert flow["frames_tx"] - flow["frames_retx"] == FRAMES * flow["messages_sent"]
