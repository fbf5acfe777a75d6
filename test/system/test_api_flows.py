"""Tagged metrics, updates and captures of stateless flows, through released snappi."""

import itertools
import zlib

import pytest

from harness import Rocemu
from otg_client import Lab, both_transports, refusal, serving, wait_for
from raw_flows import (
    CABLE,
    LINE_GBPS,
    between,
    config,
    counter,
    device,
    dissect,
    flow,
    packet,
    records,
    value,
)

pytestmark = pytest.mark.threaded


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(Rocemu(tmp_path_factory.mktemp("server")), "--testbed", CABLE) as running:
        yield running


def load(server, what, transport="grpc"):
    server.post("/config", what)
    return Lab(server.api(transport), [])


def run(lab, frames):
    lab.set_port("capture", "start")
    lab.transmit("start")
    wait_for(lambda: sum(row.frames_rx for row in lab.flows().values()) == frames)


def tagged_rows(lab, *filters, **options):
    request = lab.api.metrics_request()
    request.flow.flow_names = []
    for name, option in options.items():
        setattr(request.flow.tagged_metrics, name, option)
    for name, values in filters:
        request.flow.tagged_metrics.filters.add(name=name, values=values)
    rows = lab.api.get_metrics(request).flow_metrics[0].tagged_metrics
    return {tuple(tag.value.hex or tag.value.str for tag in row.tags): row for row in rows}


@both_transports
def test_tagged_metrics_can_be_filtered(server, transport):
    ecn = {"priority": {"dscp": {"ecn": {"values": [1, 3, 3]}}}}
    tag = {"priority": {"dscp": {"ecn": {"metric_tags": [{"name": "ecn"}]}}}}
    marked = flow("f", "ethernet", ("ipv4", ecn), frames=30)
    marked["egress_packet"] = packet("ethernet", ("ipv4", tag))
    marked["metrics"] = {"predefined_metric_tags": {"rx_name": True}}
    lab = load(server, config(marked), transport)
    for _ in range(2):  # a start clears them
        run(lab, 30)
        counts = {tags: (row.frames_tx, row.frames_rx) for tags, row in tagged_rows(lab).items()}
        assert counts == {("0x1", "b"): (None, 10), ("0x3", "b"): (None, 20)}
    assert len(tagged_rows(lab, include_empty_metrics=True)) == 4
    assert not tagged_rows(lab, include=False)
    assert list(tagged_rows(lab, ("ecn", ["03"]), ("rx_name", ["b"]))) == [("0x3", "b")]
    assert not tagged_rows(lab, ("rx_name", ["a"]))
    row = tagged_rows(lab, metric_names=["bytes_rx"])["0x1", "b"]
    assert (row.frames_rx, row.bytes_rx) == (None, 1280)
    assert 'has a metric tag "enc"' in refusal(tagged_rows, lab, ("enc", [])).errors[0]
    assert "must be hexadecimal" in refusal(tagged_rows, lab, ("ecn", ["marked"])).errors[0]


def test_tagged_rows_have_rates(server):
    udp = ("udp", {"src_port": {"values": [1, 2, 2, 2], "metric_tags": [{"name": "port"}]}})
    endless = flow("f", "ethernet", "ipv4", udp, rate={"pps": 40000}, duration={})
    lab = load(server, config(endless))
    lab.transmit("start")
    lab.settle()
    rates = [(row.frames_tx_rate, row.frames_rx_rate) for row in tagged_rows(lab).values()]
    assert rates == [pytest.approx((rate, rate), rel=0.05) for rate in (10000, 30000)]


@pytest.mark.parametrize("mode", ["store_forward", "cut_through"])
def test_latency_takes_account_of_each_frames_length(server, mode):
    """On a cable, last bits are as far apart as first bits: by its 500 ns."""
    size = {"increment": {"start": 100, "end": 1100, "step": 500}}
    lab = load(server, config(flow("f", size=size, frames=9, metrics={"latency": {"mode": mode}})))
    run(lab, 9)
    latency = lab.flows()["f"].latency
    expected = [500 - (mode == "store_forward") * n * 8 / LINE_GBPS for n in (1100, 600, 100)]
    assert [latency.minimum_ns, latency.average_ns, latency.maximum_ns] == pytest.approx(expected)


def test_a_flow_goes_without_the_metrics_that_only_others_turn_on(server):
    timed = {"enable": True, "latency": {"enable": True}}
    flows = flow("timed", metrics=timed), flow("counted", metrics={"enable": True}), flow("quiet")
    lab = load(server, config(*flows))
    run(lab, 20)
    rows = lab.flows()
    assert {name: row.latency.average_ns is None for name, row in rows.items()} == {
        "timed": False,
        "counted": True,
    }
    assert all(row.timestamps.last_timestamp_ns for row in rows.values())
    assert lab.received("quiet", 10).frames_tx == 10


def test_ports_count_a_flows_arp_but_not_their_own(server):
    named = {"device": {"tx_names": ["d1"], "rx_names": ["e2"]}}
    flows = flow("tcp", "ethernet", "vlan", "tcp", tx_rx=named), flow("arp", "ethernet", "arp")
    lab = load(server, config(*flows, devices=[device(1, "a"), device(2, "b")]))
    run(lab, 20)
    counts = [(row.frames_tx, row.bytes_tx, row.frames_rx, row.bytes_rx) for row in lab.ports()]
    assert counts == [(20, 20 * 128, 0, 0), (0, 0, 20, 20 * 128)]


@both_transports
def test_flows_are_appended_and_deleted(server, transport):
    lab = load(server, config(flow("old")), transport)
    append, delete = lab.api.config_append(), lab.api.config_delete()
    added = append.config_append_list.add().flows.add(name="new")
    added.tx_rx.port.tx_name = "a"
    added.duration.fixed_packets.packets = 5
    delete.config_delete_list.add().flows = ["old"]
    assert not lab.api.append_config(append).warnings
    assert "already used by flows[1].name" in refusal(lab.api.append_config, append).errors[0]
    run(lab, 15)
    assert "all counters are cleared" in lab.api.delete_config(delete).warnings[0]
    assert 'the config has no raw flow "old"' in refusal(lab.api.delete_config, delete).errors[0]
    run(lab, 5)
    assert [kept["name"] for kept in server.config()["flows"]] == list(lab.flows()) == ["new"]


def update(lab, *properties, name="f", pps=10000, size=200):
    change = lab.api.config_update()
    change.flows.property_names = list(properties)
    changed = change.flows.flows.add(name=name)
    changed.tx_rx.port.tx_name = "a"
    changed.rate.pps = pps
    changed.size.fixed = size
    return lab.api.update_config(change)


def captured(lab, **wanted):
    request = lab.api.capture_request()
    request.port_name = "b"
    for name, number in wanted.items():
        setattr(request.packets.slice.initial, name, number)
    return lab.api.get_capture(request).read()


def capture(name="c", **more):
    return {"name": name, "port_names": ["b"]} | more


@both_transports
def test_rate_and_size_change_while_a_flow_runs(server, transport):
    udp = ("udp", {"src_port": counter(0, 1, 1000)})
    slow = flow("f", "ethernet", "ipv4", udp, frames=50, rate={"pps": 1}, size=100)
    lab = load(server, config(slow, captures=[capture()]), transport)
    lab.set_port("capture", "start")
    lab.transmit("start")
    lab.received("f", 1)
    update(lab, "size")
    assert server.config()["flows"][0]["rate"]["pps"] == "1"
    assert not update(lab, "rate").warnings
    assert lab.received("f", 50).transmit == "stopped"

    times, frames, sizes = zip(*records(captured(lab)), strict=True)
    assert [frame[35] for frame in frames] == list(range(50))
    assert (sizes[0], sizes[-1], times[-1] - times[-2]) == (100, 200, 100_000)
    assert int.from_bytes(frames[-1][16:18]) == 200 - 18
    assert lab.flows()["f"].bytes_tx == sum(sizes)
    assert server.config()["flows"][0]["size"]["fixed"] == 200


def test_an_update_in_a_gap_keeps_the_bursts_of_a_mesh_whole(server):
    bursts = {"burst": {"bursts": 2, "packets": 4, "inter_burst_gap": {"microseconds": 600e6}}}
    mesh = flow("f", tx_rx=between([1], [2, 3]), duration=bursts, rate={"pps": 1000})
    devices = [device(n, port) for n, port in enumerate("abb", 1)]
    lab = load(server, config(mesh, devices=devices, captures=[capture(filters=packet("ipv4"))]))
    run(lab, 4)
    update(lab, "rate")
    server.post("/rocemu/clock/advance", {"duration_ns": 601 * 10**9})
    lab.received("f", 8)
    times = [time for time, _, _ in records(captured(lab))]
    gaps = [b - a for a, b in itertools.pairwise(times)]
    assert gaps == pytest.approx([10**6] * 3 + [600e9 + 136 * 8 / LINE_GBPS] + [10**5] * 3, abs=1)


def test_a_refused_update_changes_nothing(server):
    lab = load(server, config(flow("f")))
    too_long = refusal(lambda: update(lab, "size", size=20000))
    assert "size.fixed: must be from 1 to 14022" in too_long.errors[0]
    unknown = refusal(lambda: update(lab, "size", name="g"))
    assert 'flows[0].name: the config has no raw flow "g"' in unknown.errors[0]
    run(lab, 10)
    assert lab.flows()["f"].bytes_rx == 1280


def test_a_paused_flow_takes_an_update_and_goes_on_where_it_was(server):
    lab = load(server, config(flow("f", frames=100, rate={"pps": 1})))
    lab.transmit("start")
    lab.received("f", 1)
    lab.transmit("pause")
    update(lab, "rate")
    assert lab.flows()["f"].transmit == "paused"
    lab.transmit("resume")
    assert lab.received("f", 100).frames_tx == 100


@pytest.mark.parametrize("kind", ["pcap", "pcapng"])
def test_captured_frames_end_with_their_fcs(server, kind):
    lab = load(server, config(flow("f", frames=3), captures=[capture(format=kind)]))
    run(lab, 3)
    file = captured(lab)
    # Only pcapng can say that its frames have an FCS.
    options = ["-oeth.check_fcs:TRUE"] + ["-oeth.fcs:always"] * (kind == "pcap")
    rows = dissect(file, "frame.len", "eth.fcs.status", options=options)
    assert [list(row.values()) for row in rows] == [["128", "1"]] * 3
    for _, frame, _ in records(file if kind == "pcap" else b""):
        assert frame[-4:] == zlib.crc32(frame[:-4]).to_bytes(4, "little")


@both_transports
def test_a_slice_of_a_capture(server, transport):
    udp = ("udp", {"src_port": counter(1, 1, 100)})
    lab = load(server, config(flow("f", "ethernet", "ipv4", udp), captures=[capture()]), transport)
    run(lab, 10)
    for start, count, ports in ((3, 2, [3, 4]), (9, 100, [9, 10]), (11, 1, [])):
        assert [f[35] for _, f, _ in records(captured(lab, start=start, count=count))] == ports


def source(number):
    return "ethernet", {"src": value(f"02:00:00:00:00:0{number}")}


def hexadecimal(digits, **more):
    return {"value": digits} | more


V4 = ("ipv4", {"src": value("10.1.2.3"), "dont_fragment": value(1)})
OUTER, INNER = ("vlan", {"id": value(5), "cfi": value(1)}), ("vlan", {"id": value(6)})
KINDS = [
    flow("1", source(1), V4, ("udp", {"dst_port": value(0x1234)}), frames=1),
    flow("2", source(2), OUTER, V4, "tcp", frames=1),
    flow("3", source(3), OUTER, INNER, ("ipv6", {"flow_label": value(0xABCDE)}), frames=1),
    flow("4", source(4), "ipv4", frames=1),
]


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ([("ethernet", {"src": hexadecimal("020000000003")})], [3]),
        ([("ethernet", {"src": hexadecimal("0x020000000002", mask="01")})], [2, 3]),
        ([("ethernet", {"ether_type": hexadecimal("8100", negate=True)})], [1, 4]),
        ([("ethernet", {"ether_type": hexadecimal("8808")})], []),
        ([("vlan", {"cfi": hexadecimal("1"), "protocol": hexadecimal("0800")})], [2]),
        ([("vlan", {}), ("vlan", {"id": hexadecimal("006")})], [3]),
        ([("ipv4", {"src": hexadecimal("0a010000", mask="0000ffff")})], [1, 2]),
        ([("ipv4", {"dont_fragment": hexadecimal("1", negate=True)})], [4]),
        (
            [("vlan", {"id": hexadecimal("5", mask="f000"), "cfi": hexadecimal("1", mask="1")})],
            [2, 3],
        ),
        ([("ipv6", {"flow_label": hexadecimal("abcde")})], [3]),
        ([("custom", hexadecimal("04", offset=88))], [4]),
        ([("ethernet", {}), ("ipv4", {}), ("custom", hexadecimal("1234", offset=16))], [1]),
    ],
)
def test_filters_choose_the_frames(server, filters, kept):
    lab = load(server, config(*KINDS, captures=[capture(filters=packet(*filters))]))
    run(lab, 4)
    assert sorted(frame[11] for _, frame, _ in records(captured(lab))) == kept


def test_a_port_keeps_what_any_of_its_captures_wants(server):
    tagged = capture("tagged", filters=packet("vlan"), packet_size=30)
    ipv4 = capture("ipv4", filters=packet(("ipv4", {"protocol": hexadecimal("06")})))
    lab = load(server, config(*KINDS, captures=[tagged, ipv4]))
    run(lab, 4)
    kept = sorted((frame[11], len(frame), size) for _, frame, size in records(captured(lab)))
    assert kept == [(2, 128, 128), (3, 30, 128)]


@pytest.mark.parametrize(
    ("captures", "message"),
    [
        ([capture(), capture("d", format="pcapng")], "in an earlier capture with another format"),
        ([capture(filters=packet(("vlan", {"cfi": hexadecimal("2")})))], "fit the field's 1 bit"),
        ([capture(filters=packet(("ipv4", {"src": hexadecimal("10.0.0.1")})))], "character 3"),
        ([capture(filters=packet(("ipv6", {"src": hexadecimal("2001:db8::1")})))], "between bytes"),
        ([capture(filters=packet(*["vlan"] * 65))], "has 65 items, and the limit is 64"),
        ([capture(str(n)) for n in range(257)], "more captures than the limit of 256"),
    ],
)
def test_a_bad_capture_is_refused(server, captures, message):
    assert message in server.post("/config", config(captures=captures), 400)["errors"][0]
