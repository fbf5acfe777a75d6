"""The headers of stateless flows, as tshark reads them."""

import ipaddress
import json
from collections import Counter

import pytest

from harness import SHARED, fabric, needs_shared
from raw_flows import (
    TOPOLOGY,
    between,
    config,
    counter,
    device,
    dissect,
    flow,
    packet,
    records,
    send,
    value,
)

PORTS = {"src_port": counter(60000, 7, 11), "dst_port": {"values": [50001, 50002, 50003]}}
RANDOM_V4 = {"random": {"min": "10.0.0.0", "max": "10.255.255.255", "count": 1000}}
V4 = {"identification": counter(65530, 1, 100), "src": RANDOM_V4, "dst": value("192.0.2.1")}
V6 = {"flow_label": {"random": {"count": 9}}, "dst": counter("2001:db8::ffff:fffe", "::1", 5)}
ECHO = {"echo": {"sequence_number": counter(1, 1, 100)}}
VARYING = {
    "ipv4": V4,
    "ipv6": V6,
    "udp": {"src_port": PORTS["src_port"]},
    "tcp": PORTS | {"seq_num": counter(2**32 - 3000, 1460, 50)},
    "icmp": ECHO,
    "icmpv6": ECHO,
    "vlan": {"id": counter(4095, 1, 4, "decrement")},
    "mpls": {"label": counter(100000, 4097, 5)},
    "vxlan": {"vni": counter(2**24 - 2, 1, 4)},
    "gre": {"checksum_present": value(1), "reserved1": counter(0, 257, 9)},
    "arp": {"target_protocol_addr": counter("192.0.2.254", "0.0.0.1", 4)},
}
TSHARK_NAMES = {"ethernet": "eth", "ipv4": "ip"}
STACKS = [
    "ipv4",
    "ipv4 udp",
    "ipv4 tcp",
    "ipv4 icmp",
    "ipv6 udp",
    "ipv6 tcp",
    "ipv6 icmpv6",
    "arp",
    "vlan arp",
    "vlan vlan ipv4 tcp",
    "vlan vlan vlan ipv6 udp",
    "mpls ipv4 udp",
    "vlan mpls mpls mpls ipv6 tcp",
    "ipv4 ipv4 udp",
    "ipv4 ipv6 icmpv6",
    "ipv6 ipv4 tcp",
    "ipv6 ipv6",
    "ipv4 gre ipv4 tcp",
    "ipv6 gre ethernet vlan ipv4 icmp",
    "ipv4 gre mpls ipv4 udp",
    "ipv4 udp mpls ipv4 udp",
    "ipv4 udp vxlan ethernet ipv4",
    "ipv6 udp vxlan ethernet ipv6 tcp",
    "vlan ipv6 udp vxlan ethernet ipv4 gre ipv6 udp vxlan ethernet ipv4 tcp",
]
STATUSES = [f"{protocol}.checksum.status" for protocol in "ip udp tcp icmp icmpv6 gre".split()]
GOOD, BAD, ERROR = "1", "0", 0x800000


def flow_of_stack(index, stack, varies, size):
    headers = [(name, VARYING.get(name, {}) if varies else {}) for name in stack.split()]
    mac = ("ethernet", {"src": value(f"02:00:00:00:00:{index:02x}")})
    return flow(stack, mac, *headers, frames=40, size=size, rate={"percentage": 100})


def check_lengths(stack, frame):
    """Each length field counts to the end of the frame, but for 4 bytes inside VXLAN."""
    sizes = {"ethernet": 14, "vlan": 4, "mpls": 4, "ipv4": 20, "ipv6": 40, "udp": 8, "vxlan": 8}
    places = {"ipv4": (2, 0), "ipv6": (4, 40), "udp": (4, 0)}
    at, end = 14, len(frame)
    for name in stack.split():
        if name in places:
            field, less = places[name]
            assert int.from_bytes(frame[at + field : at + field + 2]) == end - at - less
        end = len(frame) - 4 if name == "vxlan" else end
        at += 4 + 4 * (frame[at] >> 7) if name == "gre" else sizes.get(name, 0)


@pytest.mark.parametrize(
    ("varies", "size", "payload"),
    [
        (False, 333, "zeros"),
        (False, 64, "random"),
        (True, 400, "random"),
        (False, {"random": {"min": 64, "max": 1518}}, "zeros"),
        (True, {"increment": {"start": 64, "end": 330, "step": 1}}, "random"),
    ],
)
def test_every_stack_has_right_lengths_and_checksums(rocemu, varies, size, payload):
    flows = [flow_of_stack(i, stack, varies, size) for i, stack in enumerate(STACKS)]
    testbed = fabric({"payload": payload}, topology=TOPOLOGY)
    run, capture = send(rocemu, config(*flows), testbed=testbed)
    rows = dissect(capture, "frame.protocols", "_ws.expert.severity", *STATUSES)
    assert len(rows) == 40 * len(STACKS)
    for row, (_, frame, _) in zip(rows, records(capture), strict=True):
        stack = STACKS[frame[11]]
        names = [TSHARK_NAMES.get(name, name) for name in ["ethernet", *stack.split()]]
        found = [name for name in row["frame.protocols"].split(":") if name != "ethertype"]
        if "mpls" in names:  # tshark names a stack of labels once
            names = [
                a for a, b in zip(names, [*names[1:], ""], strict=True) if not a == b == "mpls"
            ]
        assert found[: len(names)] == names
        statuses = ",".join(filter(None, (row[status] for status in STATUSES)))
        summed = sum(name in ("ip", "udp", "tcp", "icmp", "icmpv6") for name in names)
        assert statuses == ",".join(GOOD * (summed + varies * names.count("gre"))), stack
        assert str(ERROR) not in row["_ws.expert.severity"], stack
        check_lengths(stack, frame)
    assert [row["frames_rx"] for row in run["tables"]["raw_flows"]] == [40] * len(STACKS)


def test_every_field_is_where_tshark_looks_for_it(rocemu):
    tcp_flags = "ecn_ns ecn_cwr ecn_echo ctl_urg ctl_ack ctl_psh ctl_rst ctl_syn ctl_fin".split()
    one_flag = {
        name: {"values": [int(i == k) for k in range(9)]} for i, name in enumerate(tcp_flags)
    }
    numbers = {"seq_num": value(0x01020304), "ack_num": value(0xF1F2F3F4), "window": value(777)}
    arp = {
        "operation": value(2),
        "sender_hardware_addr": value("02:00:00:00:00:0a"),
        "sender_protocol_addr": value("192.0.2.1"),
        "target_hardware_addr": value("02:00:00:00:00:0b"),
        "target_protocol_addr": value("192.0.2.2"),
    }
    label = {"label": value(0xABCDE), "traffic_class": value(5), "time_to_live": value(9)}
    echo = {"type": value(0), "code": value(3), "identifier": value(4), "sequence_number": value(5)}
    outer = {"tpid": value(0x88A8), "id": value(100), "priority": value(5)}
    stacks = [
        ["ipv4", ("tcp", one_flag | numbers)],
        [("arp", arp)],
        [("mpls", label), "mpls", "ipv4", ("icmp", {"echo": echo})],
        [("vlan", outer), ("vlan", {"id": value(7), "cfi": value(1)}), "ipv4"],
        ["ipv4", "udp", ("vxlan", {"vni": value(0xFEDCBA)}), "ethernet"],
    ]
    flows = [flow(f"f{i}", "ethernet", *s, frames=1 if i else 9) for i, s in enumerate(stacks)]
    expected = {
        "tcp.flags": [f"0x{256 >> i:04x}" for i in range(9)],
        "tcp.seq_raw": ["16909060"] * 9,
        "tcp.ack_raw": ["4059231220"] * 9,
        "tcp.window_size_value": ["777"] * 9,
        "tcp.hdr_len": ["20"] * 9,
        "arp.opcode": ["2"],
        "arp.src.hw_mac": ["02:00:00:00:00:0a"],
        "arp.src.proto_ipv4": ["192.0.2.1"],
        "arp.dst.hw_mac": ["02:00:00:00:00:0b"],
        "arp.dst.proto_ipv4": ["192.0.2.2"],
        "mpls.label": ["703710,16"],
        "mpls.exp": ["5,0"],
        "mpls.bottom": ["0,1"],
        "mpls.ttl": ["9,64"],
        "icmp.type": ["0"],
        "icmp.code": ["3"],
        "icmp.ident": ["4"],
        "icmp.seq": ["5"],
        "ieee8021ad.id": ["100"],
        "ieee8021ad.priority": ["5"],
        "vlan.id": ["7"],
        "vlan.dei": ["1"],
        "vxlan.vni": ["16702650"],
    }
    rows = dissect(send(rocemu, config(*flows))[1], *expected)
    assert {field: [row[field] for row in rows if row[field]] for field in expected} == expected


def test_lengths_and_checksums_can_be_set(rocemu):
    wrong = {"generated": "bad"}
    flows = [
        flow("ip", "ethernet", ("ipv4", {"header_checksum": wrong}), "udp", frames=1),
        flow("tcp", "ethernet", "ipv4", ("tcp", PORTS | {"checksum": wrong}), frames=1),
        flow("udp", "ethernet", "ipv4", ("udp", {"checksum": {"custom": 0}, "length": value(38)})),
    ]
    _, capture = send(rocemu, config(*flows))
    rows = dissect(capture, *STATUSES[:3], "udp.length", "udp.checksum")
    assert [rows[0][status] for status in STATUSES[:2]] == [BAD, GOOD]
    assert [row["tcp.checksum.status"] for row in rows if not row["udp.length"]] == [BAD]
    assert (rows[-1]["udp.length"], rows[-1]["udp.checksum"]) == ("38", "0x0000")


def test_custom_bytes_go_anywhere(rocemu):
    shim, text = ("custom", {"bytes": "0xde:ad be ef"}), ("custom", {"bytes": b"hello".hex()})
    whole = "0180c200000e 020000000001 88cc" + "ab" * 300
    flows = [
        flow("between", "ethernet", shim, "ipv4", "udp", text, frames=1),
        flow("whole", ("custom", {"bytes": whole}), frames=1, size=512),
    ]
    run, capture = send(rocemu, config(*flows))
    first, second = (frame for _, frame, _ in records(capture))
    assert (first[12:19].hex(), first[46:51]) == ("ffffdeadbeef45", b"hello")
    assert second.startswith(bytes.fromhex(whole))
    assert [row["frames_rx"] for row in run["tables"]["raw_flows"]] == [1, 1]


def random_frames(rocemu, frames=4000, **random):
    ports = {"random": {"min": 1000, "max": 1009, "count": 2000} | random}
    addresses = {"random": {"min": "10.0.0.250", "max": "10.0.1.5", "count": 2000}}
    headers = ("ipv4", {"src": addresses}), ("udp", {"src_port": ports, "dst_port": ports})
    _, capture = send(rocemu, config(flow("f", "ethernet", *headers, frames=frames)))
    return [(f[26:30], int.from_bytes(f[34:36]), f[36:38]) for _, f, _ in records(capture)]


def test_random_values_are_uniform_and_repeat_after_their_count(rocemu):
    frames = random_frames(rocemu)
    assert frames[:2000] == frames[2000:]
    first = int(ipaddress.ip_address("10.0.0.250"))
    assert {int.from_bytes(frame[0]) for frame in frames} == set(range(first, first + 12))
    counts = Counter(frame[1] for frame in frames[:2000])
    assert sorted(counts) == list(range(1000, 1010))
    # 27.9 is the 99.9th percentile of chi-squared with 9 degrees of freedom.
    assert sum((count - 200) ** 2 / 200 for count in counts.values()) < 27.9
    assert len({frame[1:] for frame in frames}) == 100  # the two ports are independent


def test_only_a_seed_of_zero_draws_afresh(rocemu):
    once, again, other, unseeded, unseeded_again = (
        random_frames(rocemu, 30, seed=seed) for seed in (5, 5, 6, 0, 0)
    )
    assert once == again != other
    assert unseeded != unseeded_again


@pytest.mark.parametrize("outer", ["", "mpls", "ipv4 udp vxlan ethernet"])
def test_fields_that_look_like_a_tag_do_not_count_for_another_flow(rocemu, outer):
    """The second flow's ports lie where the first has its tag, and spell that tag."""
    headers = ["ethernet", *outer.split(), "ipv4"]
    ports = ("udp", {"src_port": value(0xE3C5)})
    run, _ = send(rocemu, config(flow("bare", *headers, frames=3), flow("udp", *headers, ports)))
    assert [row["frames_rx"] for row in run["tables"]["raw_flows"]] == [3, 10]


def test_custom_bytes_can_be_ipv4_options(rocemu):
    ip = ("ipv4", {"header_length": value(6), "protocol": value(6)})
    router_alert = ("custom", {"bytes": "94040000"})
    _, capture = send(rocemu, config(flow("f", "ethernet", ip, router_alert, "tcp", frames=1)))
    [row] = dissect(capture, "ip.opt.ra", "ip.checksum.status", "tcp.checksum.status")
    assert list(row.values()) == ["0", GOOD, GOOD]


def test_frames_grow_to_hold_their_headers(rocemu):
    run, capture = send(rocemu, config(flow("f", "ethernet", "ipv6", size=64)))
    assert {length + 4 for _, _, length in records(capture)} == {14 + 40 + 14 + 4}
    assert "flows[0].size: shorter frames grow to 72 bytes" in run["warnings"][0]


def test_a_tunnel_between_devices_is_reversed_on_the_way_back(rocemu):
    inner = ("ipv4", {"src": value("10.0.0.1"), "dst": value("10.0.0.2")})
    tcp = ("tcp", {"src_port": value(1), "dst_port": value(2)})
    ends = between([1], [2], bidirectional=True)
    udp = ("udp", {"src_port": value(50000)})
    tunnel = flow("f", "ethernet", "ipv4", udp, "vxlan", "ethernet", inner, tcp, tx_rx=ends)
    _, capture = send(rocemu, config(tunnel, devices=[device(1, "a"), device(2, "b")]))
    rows = dissect(capture, "ip.src", "ip.dst", "udp.dstport", "tcp.srcport")
    assert {tuple(row.values()) for row in rows if row["ip.src"]} == {
        ("198.18.0.1,10.0.0.1", "198.18.0.2,10.0.0.2", "4789", "1"),
        ("198.18.0.2,10.0.0.2", "198.18.0.1,10.0.0.1", "4789", "2"),
    }


def test_a_receiving_port_that_is_named_twice_expects_each_frame_once(rocemu):
    ends = {"port": {"tx_name": "a", "rx_name": "b", "rx_names": ["b", "b"]}}
    twice = flow("f", tx_rx=ends, metrics={"rx_tx_ratio": {"choice": "rx_count"}})
    (row,) = send(rocemu, config(twice))[0]["tables"]["raw_flows"]
    assert (row["port_rx"], row["frames_rx"], row["loss"]) == ("b", 10, 0)


def test_pfc_queue_takes_a_pattern(rocemu):
    """Port b pauses priority 3 before the flow begins, and for longer than it lasts."""
    ethernet = ("ethernet", {"pfc_queue": {"values": [3, 3, 0]}})
    duration = {"fixed_seconds": {"seconds": 30e-6, "delay": {"microseconds": 5}}}
    data = flow("f", ethernet, rate={"pps": 10**6}, duration=duration)
    pause = ("pfcpause", {"class_enable_vector": value(8), "pause_class_3": value(65535)})
    what = config(data, flow("pause", pause, frames=1, tx_rx={"port": {"tx_name": "b"}}))
    what["layer1"][0]["flow_control"] = {"ieee_802_1qbb": {}}
    assert send(rocemu, what)[0]["tables"]["raw_flows"][0]["frames_tx"] == 10


@pytest.mark.parametrize(
    ("headers", "message"),
    [
        (["ipv4"], "packet[0]: ipv4 cannot come first; these can: ethernet, pfcpause"),
        (["ethernet", "tcp"], "packet[1]: tcp cannot follow ethernet; these can: vlan, mpls, arp"),
        (["pfcpause", "vlan"], "vlan cannot follow pfcpause; nothing can"),
        (["ethernet", "gtpv1"], "packet[1].gtpv1: is not supported"),
        (["ethernet", "custom"], "custom.bytes: is required"),
        (["ethernet", ("custom", {"bytes": "abc"})], "bytes: has an odd number of hexadecimal"),
        (["ethernet", ("custom", {"bytes": "ab,c"})], "character 3 is not a hexadecimal digit"),
        (["ethernet", ("custom", {"bytes": "ab"}), "ipv4"], "would begin at an odd offset"),
        (["ethernet", ("custom", {"bytes": "abcd"}), "udp"], "needs an ipv4 or ipv6 header"),
        (["ethernet", ("custom", {"bytes": "00" * 347})], "361 bytes long, and the limit is 360"),
        ([("custom", {"bytes": "00" * 13})], "needs at least the 14 bytes"),
        (["ethernet", *["ipv4"] * 9], "at most 8 generated checksums"),
        (["ethernet", *["mpls"] * 32], "has 33 items, and the limit is 32"),
        (["ethernet", ("mpls", {"label": value(2**20)})], "must be from 0 to 1048575"),
        (
            ["ethernet", "ipv4", ("gre", {"checksum_present": {"values": [0, 1]}})],
            "must have a single value",
        ),
        (
            ["ethernet", "ipv4", ("udp", {"src_port": {"random": {"min": 2, "max": 1}}})],
            "src_port.random: min must not be above max",
        ),
    ],
)
def test_a_bad_packet_is_refused(rocemu, headers, message):
    bad = config(flow("f", packet=packet(*headers)))
    assert message in rocemu("check", bad, status=2).stderr


@needs_shared
@pytest.mark.parametrize(
    ("case", "frames"),
    {
        "burst": 300,
        "capture-filter": 10,
        "custom-bytes": 10,
        "device-mesh": 10,
        "egress-ecn-tag": 10,
        "imix": 10,
        "ipv6-default-size": 10,
        "ipv6-in-ipv6": 10,
        "tcp-header": 10,
        "two-captures-one-port": 10,
        "vxlan": 10,
    }.items(),
)
def test_the_shared_cases_lose_nothing(rocemu, case, frames):
    written = json.loads((SHARED / f"cases/otg/{case}.json").read_text())
    rows = rocemu.tables("raw_flows", "run", written)["raw_flows"]
    assert sum(row["frames_rx"] for row in rows) == sum(row["frames_tx"] for row in rows) == frames
