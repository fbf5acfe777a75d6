"""Counting a flow's frames by the values of their fields."""

import pytest

from harness import ROOT, fabric
from raw_flows import between, config, counter, device, flow, packet, send, value


def tagged(pattern, name, **bits):
    return pattern | {"metric_tags": [{"name": name} | bits]}


def dscp(**fields):
    return "ipv4", {"priority": {"dscp": fields}}


def counts(rocemu, what, columns=("frames_tx", "frames_rx"), **options):
    rows = send(rocemu, what, **options)[0]["tables"]["metric_tags"]
    return {row["tags"]: tuple(row.get(column) for column in columns) for row in rows}


def test_sent_tags_split_both_ends(rocemu):
    ip = dscp(phb=tagged({"values": [10, 26, 10]}, "dscp"))
    udp = ("udp", {"src_port": tagged(counter(0x1200, 0x100, 2), "high", offset=4, length=4)})
    assert counts(rocemu, config(flow("f", "ethernet", ip, udp, frames=60))) == {
        "dscp=0x0a high=0x2": (20, 20),
        "dscp=0x0a high=0x3": (20, 20),
        "dscp=0x1a high=0x2": (10, 10),
        "dscp=0x1a high=0x3": (10, 10),
    }


def test_wide_fields_and_custom_bytes_can_be_tagged(rocemu):
    ip = ("ipv6", {"dst": tagged(counter("2001:db8::ff", "::1", 2), "to")})
    custom = ("custom", {"bytes": "00c0ffee", "metric_tags": [{"name": "c", "offset": 8}]})
    size = {"increment": {"start": 100, "end": 101}}
    what = config(flow("f", "ethernet", ip, custom, size=size))
    assert counts(rocemu, what, ("bytes_tx", "bytes_rx")) == {
        "to=0x20010db80000000000000000000000ff c=0x1": (500, 500),
        "to=0x20010db8000000000000000000000100 c=0x1": (505, 505),
    }


def test_egress_tags_see_what_the_switch_changed(rocemu):
    """Routing takes one from the TTL. A sent tag still has the value that was sent."""
    devices = [device(1, "a"), device(2, "b")]
    address = devices[1]["ethernets"][0]["ipv4_addresses"][0]
    address |= {"address": "198.18.1.2", "gateway": "198.18.1.1"}
    routed = flow(
        "f",
        "ethernet",
        ("ipv4", {"time_to_live": tagged({"values": [64, 9]}, "sent")}),
        tx_rx=between([1], [2]),
        egress_packet=packet("ethernet", ("ipv4", {"time_to_live": tagged({}, "came")})),
    )
    assert counts(rocemu, config(routed, devices=devices), testbed=fabric()) == {
        "sent=0x09 came=0x08": (None, 5),
        "sent=0x40 came=0x3f": (None, 5),
    }


def test_an_egress_tag_counts_the_marks_that_the_switch_counts(rocemu):
    egress = packet("ethernet", dscp(ecn=tagged({}, "ecn")))
    flows = [
        flow(
            f"from {number}",
            "ethernet",
            dscp(phb=value(24), ecn=value(2)),
            "udp",
            frames=3000,
            size=1024,
            rate={"percentage": 100},
            tx_rx=between([number], [3]),
            egress_packet=egress,
        )
        for number in (1, 2)
    ]
    what = config(*flows, ports="abc", devices=[device(n, p) for n, p in enumerate("abc", 1)])
    what["layer1"][0]["flow_control"] = {"ieee_802_1qbb": {}}
    tables = rocemu.tables("metric_tags,switch_ports", "run", what)
    marked = sum(row["frames_rx"] for row in tables["metric_tags"] if row["tags"] == "ecn=0x3")
    unmarked = sum(row["frames_rx"] for row in tables["metric_tags"] if row["tags"] == "ecn=0x2")
    assert 0 < marked == sum(row["ecn_marks"] for row in tables["switch_ports"]) == 6000 - unmarked


def test_the_pairs_of_a_mesh_add_up_by_their_tags(rocemu):
    devices = [device(n, port) for n, port in enumerate("aabb", 1)]
    ip = ("ipv4", {"dst": tagged({}, "host", offset=24)})
    udp = ("udp", {"src_port": tagged({"values": [1, 1, 2, 3]}, "port")})
    mesh = flow("f", "ethernet", ip, udp, frames=40, tx_rx=between([1, 2], [3, 4]))
    assert counts(rocemu, config(mesh, devices=devices)) == {
        "host=0x03 port=0x0001": (10, 10),
        "host=0x03 port=0x0002": (10, 10),
        "host=0x04 port=0x0001": (10, 10),
        "host=0x04 port=0x0003": (10, 10),
    }


def test_rx_name_splits_by_receiving_port(rocemu):
    macs = ("ethernet", {"dst": {"values": [f"02:00:00:00:00:0{n}" for n in (2, 3, 3, 3)]}})
    metrics = {"predefined_metric_tags": {"rx_name": True}}
    ends = ({"rx_names": ["c", "b"]}, {})
    flows = [
        flow(f"f{i}", macs, frames=8, metrics=metrics, tx_rx={"port": {"tx_name": "a"} | end})
        for i, end in enumerate(ends)
    ]
    what = config(*flows, ports="abc", devices=[device(2, "b"), device(3, "c")])
    rows = rocemu.tables("metric_tags", "run", what)["metric_tags"]
    assert [(row["port_rx"], row["frames_rx"]) for row in rows] == [("b", 2), ("c", 6)] * 2


def test_a_source_mac_can_be_tagged_both_ways(rocemu):
    ends = between([1], [2], bidirectional=True)
    both = flow("f", ("ethernet", {"src": tagged({}, "mac", offset=40)}), tx_rx=ends)
    run, _ = send(rocemu, config(both, devices=[device(1, "a"), device(2, "b")]))
    assert [(row["tags"], row["frames_rx"]) for row in run["tables"]["metric_tags"]] == [
        ("mac=0x01", 10)
    ] * 2


def test_rx_name_beyond_the_limit_is_only_warned_of(rocemu):
    anywhere = {"tx_rx": {"port": {"tx_name": "0"}}}
    metrics = {"metrics": {"predefined_metric_tags": {"rx_name": True}}}
    flows = [flow(f"f{i}") | anywhere | metrics for i in range(513)]
    [warning] = rocemu.json("check", config(*flows, ports=[str(i) for i in range(128)]))["warnings"]
    assert "flows[512].metrics.predefined_metric_tags: no effect" in warning


def udp(pattern):
    return packet("ethernet", "ipv4", ("udp", {"src_port": pattern}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"packet": udp(tagged({}, "t", offset=8, length=9))}, "beyond the field's 16 bits"),
        ({"packet": udp(tagged({}, "t", offset=16))}, "beyond the field's 16 bits"),
        ({"packet": udp({"metric_tags": [{}]})}, "metric_tags[0].name: is required"),
        ({"packet": udp({"metric_tags": [{"name": "t"}] * 2})}, 'another metric tag named "t"'),
        ({"packet": udp({"metric_tags": [{"name": n} for n in range(17)]})}, "at most 16 metric"),
        ({"packet": udp(tagged(counter(0, 1, 65537), "t"))}, "limit of 65536 tagged counters"),
        ({"packet": udp(tagged({"random": {"seed": 0}}, "t"))}, "needs a seed other than 0"),
        ({"egress_packet": udp(tagged({}, "t"))}, "16 bits in all, and the limit is 12"),
        ({"packet": packet(("ethernet", {"dst": tagged({}, "t")}))}, "only in egress_packet"),
        (
            {"packet": packet("ethernet", ("ipv4", {"total_length": tagged({}, "t")}))},
            "only in egress_packet",
        ),
    ],
)
def test_a_bad_tag_is_refused(rocemu, change, message):
    assert message in rocemu("check", config(flow("f") | change), status=2).stderr


def test_values_in_an_egress_packet_draw_a_warning(rocemu):
    run, _ = send(rocemu, config(flow("f", egress_packet=udp(value(5)))))
    assert "egress_packet: the values of its fields have no effect" in run["warnings"][0]


def test_the_tunnels_example(rocemu):
    rows = rocemu.tables("metric_tags", "run", ROOT / "conf/tunnels.json")["metric_tags"]
    each_way = [(f"vni=0x{vni:06x}", 1200 // 3) for vni in (100, 200, 300)]
    expected = each_way * 2 + [("dscp=0x0a", 150), ("dscp=0x1a", 150)]
    assert [(row["tags"], row["frames_rx"]) for row in rows] == expected
