"""The sizes, bursts and meshes of stateless flows."""

import itertools
from collections import Counter

import pytest

from harness import RING, fabric
from raw_flows import (
    LINE_GBPS,
    between,
    config,
    counter,
    device,
    flow,
    records,
    send,
)

IMIX = {"weight_pairs": {"predefined": "imix"}}
SWITCH = fabric()


def line_ns(size):
    return (size + 20) * 8 / LINE_GBPS


def sent(rocemu, what, **options):
    """When each frame but ARP's began, its size and its bytes."""
    frames = [record for record in records(send(rocemu, what, **options)[1]) if record[1][13] != 6]
    return [(end - line_ns(length + 4), length + 4, frame) for end, frame, length in frames]


def gaps(frames):
    return [b[0] - a[0] for a, b in itertools.pairwise(frames)]


def test_sizes_increment_and_wrap(rocemu):
    size = {"increment": {"start": 100, "end": 135, "step": 10}}
    frames = sent(rocemu, config(flow("f", size=size, rate={"pps": 10**6})))
    assert [frame[1] for frame in frames] == [100, 110, 120, 130] * 2 + [100, 110]
    assert gaps(frames) == pytest.approx([1000] * 9, abs=1)


def test_only_the_short_sizes_of_a_range_grow(rocemu):
    size = {"increment": {"start": 64, "end": 256, "step": 64}}
    frames = sent(rocemu, config(flow("f", "ethernet", "ipv4", "tcp", size=size, frames=5)))
    assert [frame[1] for frame in frames] == [72, 128, 192, 256, 72]
    assert gaps(frames) == pytest.approx([100 * line_ns(f[1]) for f in frames[:-1]], abs=1.01)


def test_mixed_sizes_keep_the_least_gap(rocemu):
    duration = {"fixed_packets": {"packets": 30, "gap": 1000}}
    frames = sent(rocemu, config(flow("f", size=IMIX, duration=duration, rate={"percentage": 100})))
    assert gaps(frames) == pytest.approx([line_ns(f[1] + 988) for f in frames[:-1]], abs=1.01)


def test_random_sizes_cover_their_range(rocemu):
    frames = sent(rocemu, config(flow("f", size={"random": {"min": 70, "max": 79}}, frames=2000)))
    counts = Counter(frame[1] for frame in frames)
    assert sorted(counts) == list(range(70, 80))
    assert sum((count - 200) ** 2 / 200 for count in counts.values()) < 27.9  # chi-squared, 99.9%


@pytest.mark.parametrize(
    ("pairs", "weights"),
    [
        ({"predefined": "imix"}, {64: 7, 570: 4, 1518: 1}),
        ({"predefined": "standard_imix"}, {64: 60.67, 594: 23.66, 1518: 15.67}),
        (
            {"custom": [{"size": 99, "weight": 0}, {"size": 128, "weight": 0.5}, {"size": 9000}]},
            {128: 1, 9000: 2},
        ),
    ],
)
def test_weighted_sizes_keep_their_weights_and_the_bit_rate(rocemu, pairs, weights):
    mixed = flow("f", size={"weight_pairs": pairs}, frames=1200, rate={"percentage": 25})
    frames = sent(rocemu, config(mixed))
    shares = {size: 1200 * weight / sum(weights.values()) for size, weight in weights.items()}
    assert Counter(frame[1] for frame in frames) == pytest.approx(shares, abs=3)
    assert gaps(frames) == pytest.approx([4 * line_ns(frame[1]) for frame in frames[:-1]], abs=1.01)


@pytest.mark.parametrize(
    ("gap", "gap_ns"),
    [({"microseconds": 50}, 50000), ({"nanoseconds": 700}, 700), ({"bytes": 1250}, 100)],
)
def test_bursts_are_a_gap_apart(rocemu, gap, gap_ns):
    bursts = {"burst": {"bursts": 3, "packets": 4, "inter_burst_gap": gap}}
    frames = sent(rocemu, config(flow("f", duration=bursts, rate={"pps": 10**6})))
    across = (128 + 8) * 8 / LINE_GBPS + gap_ns
    assert gaps(frames) == pytest.approx(([1000] * 3 + [across]) * 2 + [1000] * 3, abs=1)


def test_endless_bursts_need_a_duration(rocemu):
    bursts = {"burst": {"packets": 5, "inter_burst_gap": {"microseconds": 96}}}
    what = config(flow("f", duration=bursts, rate={"pps": 10**6}))
    assert "does not end by itself" in rocemu("run", what, status=2).stderr
    run, _ = send(rocemu, what, "--duration", "950us")
    assert run["tables"]["raw_flows"][0]["frames_tx"] == 10 * 5


def rows_of(rocemu, what):
    rows = send(rocemu, what, testbed=SWITCH)[0]["tables"]["raw_flows"]
    return [(row["port_tx"], row["port_rx"], row["frames_tx"], row["frames_rx"]) for row in rows]


def test_the_pairs_of_a_mesh_take_turns(rocemu):
    devices = [device(1, "a"), device(2, "a"), device(3, "b"), device(4, "c"), device(5, "b")]
    udp = ("udp", {"src_port": counter(0, 1, 4)})
    mesh = flow("f", "ethernet", "ipv4", udp, frames=14, tx_rx=between([1, 2], [3, 4, 5]))
    what = config(mesh | {"rate": {"pps": 10**6}}, ports="abc", devices=devices)
    frames = sent(rocemu, what, testbed=SWITCH)
    pairs = (list(itertools.product([1, 2], [3, 4, 5])) * 3)[:14]
    assert [(frame[29], frame[33]) for _, _, frame in frames] == pairs
    assert [(frame[11], frame[5]) for _, _, frame in frames] == pairs
    assert [frame[35] for _, _, frame in frames] == [k % 4 for k in range(14)]
    assert gaps(frames) == pytest.approx([1000] * 13, abs=1)
    assert rows_of(rocemu, what) == [("a", "b", 9, 9), ("a", "c", 5, 5)]


def test_each_port_of_a_mesh_sends_the_whole_flow_in_each_direction(rocemu):
    devices = [device(n, port) for n, port in enumerate("abcd", 1)]
    mesh = flow("f", frames=7, size=IMIX, tx_rx=between([1, 2], [3, 4], bidirectional=True))
    rows = rows_of(rocemu, config(mesh, ports="abcd", devices=devices))
    ways = "ac ad bc bd ca cb da db".split()
    assert rows == [(*way, n, n) for way, n in zip(ways, [4, 3] * 4, strict=True)]


def test_one_to_one_pairs_by_place_and_may_leave_a_pair_without_frames(rocemu):
    devices = [device(n, port) for n, port in enumerate("abc", 1)]
    ends = between([1, 1, 2], [2, 3, 1], mode="one_to_one")
    rows = rows_of(rocemu, config(flow("f", frames=1, tx_rx=ends), ports="abc", devices=devices))
    assert rows == [("a", "b", 1, 1), ("a", "c", 0, 0), ("b", "a", 1, 1)]


def test_a_mesh_keeps_its_bursts(rocemu):
    bursts = {"burst": {"bursts": 2, "packets": 4, "inter_burst_gap": {"microseconds": 20}}}
    mesh = flow("f", tx_rx=between([1], [2, 3, 4]), duration=bursts, rate={"pps": 10**6})
    devices = [device(n, port) for n, port in enumerate("abbb", 1)]
    frames = sent(rocemu, config(mesh, devices=devices))
    assert gaps(frames) == pytest.approx([1000] * 3 + [20010.88] + [1000] * 3, abs=1)


def test_a_mesh_of_mixed_sizes_stays_in_turn(rocemu):
    bursts = {"burst": {"bursts": 300, "packets": 2, "inter_burst_gap": {"microseconds": 10}}}
    size = {"increment": {"start": 64, "end": 1500, "step": 1436}}
    mesh = flow("f", tx_rx=between([1], [2, 3]), duration=bursts, size=size)
    frames = sent(rocemu, config(mesh, devices=[device(n, p) for n, p in enumerate("abb", 1)]))
    assert [frame[33] for _, _, frame in frames] == [2, 3] * 300
    assert gaps(frames)[-1] == pytest.approx(gaps(frames)[0], abs=1.01)


def test_loss_follows_the_ratio_of_frames_expected(rocemu):
    """The switch floods these frames to ports b and c."""
    ends = {"port": {"tx_name": "a", "rx_names": ["b", "c"]}}
    ratios = [{"choice": "rx_count"}, {"value": 2.5}]
    flows = [flow(str(r), tx_rx=ends, metrics={"rx_tx_ratio": r}) for r in ratios]
    rows = rocemu.tables("raw_flows", "run", config(*flows, ports="abc"))["raw_flows"]
    assert [(row["frames_rx"], row["loss"]) for row in rows] == [(20, 0), (20, 20)]


@pytest.mark.threaded
def test_long_headers_and_changing_sizes_cross_a_ring(rocemu):
    tunnel = "ethernet ipv6 udp vxlan ethernet ipv6 tcp".split()
    flows = flow("long", *tunnel, size=IMIX, frames=3000), flow("short", size=IMIX, frames=3000)
    what = config(*flows)
    for number, port in enumerate(what["ports"], 1):
        port["location"] = str(number)
    run, capture = send(rocemu, what, testbed=RING | {"nic": {"payload": "random"}})
    assert [row["frames_rx"] for row in run["tables"]["raw_flows"]] == [3000, 3000]
    for _, frame, _ in records(capture):
        is_v6 = frame[12] == 0x86
        addresses, udp = (22, 54) if is_v6 else (26, 34)
        summed = frame[addresses:] + bytes(len(frame) % 2)
        assert (int.from_bytes(summed) + 17 + len(frame) - udp) % 0xFFFF == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": {"random": {"min": 200, "max": 100}}}, "size: runs from 200 down to 100"),
        ({"size": {"increment": {"step": 0}}}, "step: must be from 1 to"),
        ({"size": {"increment": {"end": 20000}}}, "end: must be from 64 to 14022"),
        ({"size": {"weight_pairs": {"choice": "custom"}}}, "needs a size with a weight above 0"),
        ({"size": {"weight_pairs": {"custom": [{}] * 33}}}, "has 33 items, and the limit is 32"),
        ({"tx_rx": between([1, 2], [2])}, 'rx_names[0]: "ip2" would send to itself'),
        ({"tx_rx": between([1], [2, 2], mode="one_to_one")}, "as many rx_names as tx_names"),
        ({"tx_rx": between([1] * 300, [2] * 300)}, "more flows than the limit of 65536"),
        (
            {
                "tx_rx": between([1] * 12, [2] * 12),
                "packet": [{"ethernet": {"pfc_queue": counter(0, 1, 1048573)}}],
            },
            "must repeat within 4194304 frames in all",
        ),
        ({"metrics": {"rx_tx_ratio": {"value": 0}}}, "rx_tx_ratio.value: must be above 0"),
    ],
)
def test_a_bad_load_is_refused(rocemu, change, message):
    bad = config(flow("f") | change, devices=[device(1, "a"), device(2, "b")])
    assert message in rocemu("check", bad, status=2).stderr
