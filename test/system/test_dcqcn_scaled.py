"""`dcqcn:scaled` fills a link of any speed, fairly, and does not sink as a job goes on."""

import pytest

from harness import fabric, total

# A MiB is 8 messages of 32 frames.
WIRE_BITS_PER_MIB = 8 * (32 * 4178 + 16) * 8


def incast(rocemu, senders, mib, gbps, seed):
    """How busy the link was, the Jain index of the flows' rates, and the pause frames."""
    words = ["bench", "gather", "--ranks", senders + 1, "-b", f"{(senders + 1) * mib}M"]
    words += ["--speed", gbps, "--seed", seed, "--cc", "dcqcn:scaled"]
    tables = rocemu.tables("summary,flows,switch_ports", *words)
    ideal_ms = senders * mib * WIRE_BITS_PER_MIB / (gbps * 1e6)
    rates = [flow["flow_size"] / flow["completion_time_ms"] for flow in tables["flows"]]
    jain = sum(rates) ** 2 / (senders * sum(rate**2 for rate in rates))
    pauses = total(tables["switch_ports"], "pause_frames_tx")
    return ideal_ms / tables["summary"][0]["completion_time"], jain, pauses


@pytest.mark.parametrize(
    ("senders", "mib", "gbps", "seed"),
    [(16, 64, 400, 1), (16, 64, 400, 2), (16, 16, 100, 3), (16, 64, 800, 4), (2, 256, 400, 5)],
)
def test_an_incast_fills_the_link_fairly_without_pauses(rocemu, senders, mib, gbps, seed):
    busy, jain, pauses = incast(rocemu, senders, mib, gbps, seed)
    assert 0.9 <= busy <= 1
    assert jain >= 0.95
    assert pauses == 0


def test_a_wide_incast_pauses_only_at_its_start(rocemu):
    (_, _, early), (busy, jain, pauses) = (incast(rocemu, 64, mib, 400, 1) for mib in (4, 16))
    assert 0.9 <= busy <= 1
    assert jain >= 0.95
    assert pauses <= 1.1 * early


def test_the_fifth_all_to_all_is_as_fast_as_the_first(rocemu):
    words = ["bench", "alltoall", "--ranks", 16, "-b", "128M", "-n", 5, "--cc", "dcqcn:scaled"]
    testbed = fabric(topology={"kind": "fat_tree", "k": 4})
    rows = rocemu.tables("iteration", *words, "--testbed", testbed, timeout=500)["iteration"]
    times = [row["collective_end_time_ms"] - row["collective_start_time_ms"] for row in rows]
    assert times[4] == pytest.approx(times[0], rel=0.1)
