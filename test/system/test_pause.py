"""Pause and headroom, between RoCE traffic and the built-in switch."""

import shutil
import subprocess

import pytest

from harness import fabric, total

TABLES = "summary,ports,switch_ports,drops,qpairs"
FRAME_BYTES = 4096 + 62


def slow_root(gbps, **settings):
    receivers = [{"location": "1", "drain_gbps": gbps}]
    return fabric(nic={"cc": "none", "slow_receivers": receivers}, **settings)


def mark(config, rank, dscp):
    connection = {"choice": "reliable_connection", "reliable_connection": {"dscp": dscp}}
    peer = {"name": f"peer{rank}", "destination_ip_address": "0.0.0.0"}
    peer["qps"] = [{"qp_name": f"qp{rank}", "connection_type": connection}]
    config["devices"][rank]["rocev2"]["ipv4_interfaces"][0]["peers"] = [peer]


@pytest.mark.parametrize("priority", range(8))
def test_only_the_congested_priority_is_paused(rocemu, priority):
    config = rocemu.config("gather", "--ranks", 2, "-b", "32M")
    mark(config, 1, priority * 8)
    testbed = slow_root(100, buffer_bytes=8 << 20, pfc={"priorities": [priority]})
    tables = rocemu.tables(TABLES, "run", config, "--testbed", testbed)
    sender = tables["ports"][1]
    paused = [p for p in range(8) if sender[f"pause_duration_rx_priority_{p}"]]
    assert paused == [priority]
    assert tables["drops"] == []
    # The receiver's own buffer of 1 MiB may still be draining at the end.
    drain_ms = 4096 * FRAME_BYTES * 8 / 100e6
    assert drain_ms * 15 / 16 <= tables["summary"][0]["completion_time"] <= drain_ms * 1.01


def test_senders_of_two_speeds_both_pause_without_loss(rocemu):
    config = rocemu.config("gather", "--ranks", 3, "-b", "96M")
    fast = config["layer1"][0]
    slow = {**fast, "name": "slow", "speed": "speed_100_gbps"}
    slow["port_names"], fast["port_names"] = fast["port_names"][:2], fast["port_names"][2:]
    config["layer1"].append(slow)
    testbed = fabric(buffer_bytes=8 << 20)
    tables = rocemu.tables(TABLES, "run", config, "--cc", "none", "--testbed", testbed)
    assert tables["drops"] == []
    line_us = 8192 * (FRAME_BYTES + 20) * 8 / 100e3
    assert tables["summary"][0]["completion_time"] * 1000 == pytest.approx(2 * line_us, rel=0.01)
    # Each is either sending or paused until the last of its frames fits in the buffer.
    for port, sending_us in zip(tables["ports"][1:], [line_us, line_us / 4], strict=True):
        assert port["pause_duration_rx_priority_3"] + sending_us == pytest.approx(
            2 * line_us, rel=0.1
        )


@pytest.mark.parametrize("share", [0.95, 1.05])
def test_a_reaction_slower_than_the_headroom_loses_frames(rocemu, share):
    headroom = 200_000
    on_the_cable = 2 * 500e-9 * 100e9 / 8
    wire_bytes = share * headroom * 1106 / 1086
    config = rocemu.config("gather", "--ranks", 2, "-b", "8M", "--speed", 100, "--mtu", 1024)
    root = config["layer1"][0]
    delay = round((wire_bytes - on_the_cable) / 64)
    sender = {**root, "name": "late", "port_names": [root["port_names"].pop()]}
    sender["flow_control"] = {"choice": "ieee_802_1qbb", "ieee_802_1qbb": {"pfc_delay": delay}}
    config["layer1"].append(sender)
    testbed = slow_root(1, buffer_bytes=8 << 20, pfc={"headroom_bytes": headroom})
    tables = rocemu.tables(TABLES, "run", config, "--testbed", testbed)
    peak = tables["switch_ports"][1]["peak_headroom_bytes"]
    assert peak == pytest.approx(min(share, 1) * headroom, abs=3 * 1086)
    assert {row["reason"] for row in tables["drops"]} == ({"headroom"} if share > 1 else set())
    assert total(tables["drops"], "frames") == total(tables["qpairs"], "frames_delta")


def test_global_pause_is_reported_with_its_direction_and_time(rocemu):
    """Back to back through the switch, which obeys the receiver's 802.3x frames."""
    config = rocemu.config("gather", "--ranks", 2, "-b", "32M")
    config["layer1"][0]["flow_control"] = {"choice": "ieee_802_3x", "ieee_802_3x": {}}
    testbed = slow_root(100, pfc={"global_pause": True})
    tables = rocemu.tables(TABLES, "run", config, "--testbed", testbed)
    root, towards_root = tables["ports"][0], tables["switch_ports"][0]
    assert root["pause_frames_tx"] == towards_root["pause_frames_rx"] > 0
    assert root["pause_frames_rx"] == 0
    assert tables["drops"] == []
    completion_ns = tables["summary"][0]["completion_time"] * 1e6
    assert towards_root["paused_ns"] == pytest.approx(0.75 * completion_ns, rel=0.05)


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_tshark_decodes_cnps_and_pause_frames(rocemu, tmp_path):
    testbed = slow_root(100)
    testbed["nic"]["cc"] = "dcqcn"
    words = ["bench", "gather", "--ranks", 2, "-b", "8M", "--testbed", testbed, "--pcap", "a.pcap"]
    tables = rocemu.tables(TABLES, *words)
    fields = ["infiniband.bth.opcode", "ip.dsfield.dscp", "infiniband.bth.destqp", "macc.opcode"]
    fields += ["macc.cbfc.enbv", "macc.cbfc.pause_time.c3", "_ws.malformed"]
    command = ["tshark", "-r", tmp_path / "a.pcap", "-T", "fields", *(f"-e{f}" for f in fields)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    rows = [line.split("\t") for line in lines]
    assert not any(row[6] for row in rows)
    (qp,) = tables["qpairs"]
    cnps = [(row[1], int(row[2], 16)) for row in rows if row[0] == "129"]
    assert cnps == [("48", qp["source_qp_id"])] * qp["cnp_tx"]
    pauses = [tuple(row[3:6]) for row in rows if row[3]]
    assert len(pauses) == tables["ports"][0]["pause_frames_tx"]
    assert cnps
    assert set(pauses) == {("0x0101", "0x0008", "65535"), ("0x0101", "0x0008", "0")}
