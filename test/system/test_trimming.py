"""`fabric.trim`: which frames a switch trims, what is left of them, and how it counts them."""

from collections import Counter

import pytest

from capture_check import frames
from harness import fabric, total
from test_overflow import hosts, incast, raw
from wall import soft_switch

TRIMMED_DSCP, LAST_HOP_DSCP = 47, 46
TAG = b"\xe3\xc5"
# Ports 2 and 3 share one uplink on their way to port 0.
TWO_LEAVES = {"kind": "leaf_spine", "leaves": 2, "spines": 1}
GATHER = ("bench", "gather", "--ranks", 3, "-b", "1M")


def burst(source, count=50, size=1000, **options):
    """A flow of ECN-capable frames to port 0."""
    flow = raw(source, size, **options) | {"duration": {"fixed_packets": {"packets": count}}}
    flow["packet"][1]["ipv4"] = {"priority": {"dscp": {"ecn": {"value": 2}}}}
    return flow


def over_ipv6(config):
    for i, device in enumerate(config["devices"]):
        (ethernet,) = device["ethernets"]
        del ethernet["ipv4_addresses"]
        address = {"name": f"ip{i}", "address": f"2001:db8::{i + 1}", "gateway": "2001:db8::ff"}
        ethernet["ipv6_addresses"] = [address]
    for flow in config["flows"]:
        flow["packet"][1] = {"choice": "ipv6", "ipv6": {"traffic_class": {"value": 2}}}
    return config


def checksum(header):
    words = sum(int.from_bytes(header[at : at + 2]) for at in range(0, len(header), 2))
    return -words % 0xFFFF


def as_trimmed(frame, size, dscp, rewrite_length):
    ip = bytearray(frame[14:size])
    if ip[0] == 0x45:
        ip[1] = dscp << 2 | ip[1] & 3
        ip[2:4] = len(ip).to_bytes(2) if rewrite_length else ip[2:4]
        ip[10:12] = checksum(ip[:10] + ip[12:20]).to_bytes(2)
    else:
        ip[0:2] = (int.from_bytes(ip[0:2]) & 0xF03F | dscp << 6).to_bytes(2)
        ip[4:6] = (len(ip) - 40).to_bytes(2) if rewrite_length else ip[4:6]
    return frame[:14] + bytes(ip)


def tagged(path):
    """Raw frames, by their flow and number."""
    found = {}
    for frame in frames(path):
        at = 42 if frame[14] == 0x45 else 62
        if frame[at : at + 2] == TAG:
            found[frame[at + 2 : at + 8]] = frame
    return found


def exchange(rocemu, config, testbed, *words):
    """The frames that were sent, those that port 0 received, and the tables."""
    config = config | {"captures": [{"name": "c", "port_names": ["p0"]}]}
    files = ("--out", "run.db", "--pcap", "sent.pcap")
    tables = rocemu.tables("all", "run", config, "--testbed", testbed, *files, *words)
    return tagged(rocemu.directory / "sent.pcap"), tagged(rocemu.directory / "run.p0.pcap"), tables


def count_trimmed(sent, received, size, dscp, rewrite_length):
    """Every frame must arrive, whole or trimmed."""
    assert received.keys() == sent.keys()
    changed = [key for key in sent if received[key] != sent[key]]
    for key in changed:
        assert received[key] == as_trimmed(sent[key], size, dscp, rewrite_length)
    return len(changed)


@pytest.mark.parametrize("ipv6", [False, True], ids=["IPv4", "IPv6"])
@pytest.mark.parametrize(
    ("size", "rewrite_length", "payload"),
    [(128, True, "random"), (256, False, "random"), (384, True, "0x55aa1234"), (78, False, None)],
)
def test_a_trimmed_frame_is_the_start_of_the_original(rocemu, ipv6, size, rewrite_length, payload):
    config = incast([burst(1), burst(2)])
    trim = {"at_bytes": 5000, "size_bytes": size, "rewrite_length": rewrite_length}
    testbed = fabric(payload and {"payload": payload}, trim=trim)
    sent, received, tables = exchange(rocemu, over_ipv6(config) if ipv6 else config, testbed)
    trimmed = count_trimmed(sent, received, size, LAST_HOP_DSCP, rewrite_length)
    # The line carries at most 50 frames while the 100 come, and 5 more wait.
    assert 45 <= trimmed < 95
    ports = tables["switch_ports"]
    assert [row["trimmed"] for row in ports] == [trimmed, 0, 0]
    assert [row["trimmed_sent"] for row in ports] == [trimmed, 0, 0]
    assert total(ports, "drops") == total(ports, "trimmed_dropped") == 0


@pytest.mark.parametrize("rewrite_length", [True, False])
def test_later_switches_forward_a_trimmed_frame(rocemu, rewrite_length):
    config = hosts(4) | {"flows": [burst(2), burst(3)]}
    trim = {"at_bytes": 5000, "rewrite_length": rewrite_length}
    sent, received, tables = exchange(rocemu, config, fabric(topology=TWO_LEAVES, trim=trim))
    trimmed = count_trimmed(sent, received, 128, TRIMMED_DSCP, rewrite_length)
    assert trimmed >= 45
    assert [
        (row["switch_name"], row["peer"], row["trimmed_sent"])
        for row in tables["switch_ports"]
        if row["trimmed"]
    ] == [("leaf1", "spine0", trimmed)]


def test_a_trimmed_frame_that_is_lost_later_is_one_drop(rocemu):
    config = hosts(4) | {"flows": [burst(2), burst(3)]}
    fault = {"action": "loss", "loss": 0.5, "link": ["leaf0", "spine0"]}
    testbed = fabric(topology=TWO_LEAVES, trim={"at_bytes": 5000}, faults=[fault])
    sent, received, tables = exchange(rocemu, config, testbed)
    ports = tables["switch_ports"]
    assert len(sent) - len(received) == total(ports, "drops") == total(ports, "drops_loss") > 0
    assert total(ports, "trimmed") == total(ports, "trimmed_sent")


@pytest.mark.parametrize(
    "settings",
    [{"trim": {"at_bytes": 100_000}}, {"trim": True, "buffer_bytes": 200_000}],
    ids=["at a depth", "when full"],
)
def test_the_senders_of_an_incast_share_the_trims(rocemu, settings):
    config = incast([burst(i, count=2000, size=2000) for i in (1, 2, 3, 4)])
    sent, received, _ = exchange(rocemu, config, fabric(**settings))
    assert len(received) == len(sent) == 8000
    whole = Counter(key[:2] for key, frame in received.items() if len(frame) > 128)
    # The line stays busy for 2000 frame times, and then 50 frames wait. The rest take 152 bytes.
    expected = (2000 * 2020 - 8000 * 152) / (2020 - 152) + 50
    assert whole.total() == pytest.approx(expected, rel=0.01)
    assert list(whole.values()) == pytest.approx([expected / 4] * 4, rel=0.12)


@pytest.mark.threaded
def test_threads_and_series_change_no_result(rocemu):
    trim = {"at_bytes": 20_000, "last_hop_at_bytes": 30_000, "rewrite_length": False}
    testbed = fabric(topology={"kind": "fat_tree", "k": 4}, trim=trim)
    config = hosts(32) | {"flows": [burst(i, count=100, size=200 * i) for i in range(1, 21)]}
    words = ("switch_ports,queue_depths,raw_flows,drops", "run", config, "--testbed", testbed)
    plain = rocemu.tables(*words)
    assert total(plain["switch_ports"], "trimmed")
    assert plain == rocemu.tables(*words, "--threads", 2, "--series", "1333ns")


@pytest.mark.parametrize("rewrite_length", [True, False])
def test_the_switch_process_trims(rocemu, rewrite_length):
    """The senders offer 2 Gb/s to a port of 10 Mb/s."""
    config = hosts(3, gbps=1) | {"flows": [burst(1), burst(2)]}
    for i, port in enumerate(config["ports"], 1):
        port["location"] = str(i)
    trim = {"at_bytes": 5000, "size_bytes": 256, "rewrite_length": rewrite_length}
    with soft_switch(rocemu, 3, 0.01, trim=trim, ecn=False) as (switch, testbed):
        testbed["nic"] = {"payload": "random"}
        config["flows"].append(raw(1, size=100, name="keeps the run going", pps=1))
        sent, received, _ = exchange(rocemu, config, testbed, "--duration", "500ms")
        ports = switch.interrupt()["tables"]["switch_ports"]
    trimmed = count_trimmed(sent, received, 256, LAST_HOP_DSCP, rewrite_length)
    assert [row["trimmed_sent"] for row in ports] == [trimmed, 0, 0]
    assert trimmed > 0


@pytest.mark.parametrize(
    ("trim", "complaint"),
    [
        (5, "fabric.trim: must be an object, true or false"),
        ({"at_byte": 5}, "at_bytes"),
        ({"at_bytes": 0}, "fabric.trim.at_bytes: must be"),
        ({"size_bytes": 63}, "fabric.trim.size_bytes: must be"),
        ({"size_bytes": 77}, "fabric.trim.size_bytes: must be at least 78, to keep 24 bytes"),
        ({"dscps": []}, "fabric.trim.dscps: must be a list of one or more DSCPs"),
        ({"dscps": [64]}, "fabric.trim.dscps: must be a list of DSCPs from 0 to 63"),
        ({"dscps": [24, 26]}, "fabric.trim.dscps: all of these DSCPs have lossless"),
        ({"trimmed_dscp": 25}, "fabric.trim.trimmed_dscp: trimmed frames would have priority 3"),
        ({"last_hop_dscp": 25}, "fabric.trim.last_hop_dscp: trimmed frames would have priority 3"),
        ({"priority": 3}, "fabric.trim.priority: trimmed frames would have priority 3"),
    ],
)
def test_bad_settings_are_refused_by_name(rocemu, trim, complaint):
    assert complaint in rocemu(*GATHER, "--ipv6", "--testbed", fabric(trim=trim), status=2).stderr


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"trim": True, "pfc": True}, "priority 3, which is lossless; turn PFC off"),
        ({"trim": {"at_bytes": 1 << 26}}, "at_bytes: has no effect, as buffer_bytes and queue_"),
        ({"trim": {"at_bytes": 1, "last_hop_at_bytes": 1 << 20}}, "follow last_hop_at_bytes"),
        ({"trim": {"trimmed_dscp": 48}}, "trimmed_dscp: has no effect"),
        ({"trim": {"size_bytes": 384}}, "size_bytes: no frame is longer"),
    ],
)
def test_settings_that_do_nothing_are_warned_of(rocemu, settings, warning):
    mtu = 256 if "size_bytes" in warning else 4096
    result = rocemu.json(*GATHER, "--mtu", mtu, "--testbed", fabric(**{"pfc": False} | settings))
    (text,) = result["warnings"]
    assert text.startswith("fabric.trim")
    assert warning in text


@pytest.mark.parametrize("trim", [True, False])
def test_a_prediction_says_that_it_trims_nothing(rocemu, trim):
    result = rocemu.json("predict", rocemu.config(*GATHER[1:]), "--testbed", fabric(trim=trim))
    assert any("fabric.trim" in text for text in result["warnings"]) == trim
