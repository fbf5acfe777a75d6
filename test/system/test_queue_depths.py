"""The distribution of queue depths, against arithmetic."""

import collections
import itertools

import pytest

from harness import fabric, total

TABLES = "queue_depths,switch_ports"
EDGES = sorted(steps << shift for shift in range(30) for steps in (5, 6, 7, 8))


def test_two_senders_in_step_add_a_frame_to_the_queue_for_each_one_sent(rocemu):
    # Each message is one frame of 4,174 bytes. Pair n finds n frames waiting, and then n + 1.
    words = ["bench", "gather", "--ranks", 3, "--message-size", 4096, "--cc", "none"]
    tables = rocemu.tables(TABLES, *words, "-b", 3 * 100 * 4096)
    depths = [4174 * (pair + second) for pair in range(100) for second in (0, 1)]
    expected = collections.Counter(
        next(edge for edge in EDGES if edge >= depth) for depth in depths if depth
    )
    rows = tables["queue_depths"]
    # Below these are the few frames of ARP, and ACKs that found nothing.
    assert {
        row["depth_bytes"]: row["frames"] for row in rows if row["depth_bytes"] > 4096
    } == expected
    assert rows[0]["depth_bytes"] == 0
    frames = total(tables["switch_ports"], "frames_tx")
    sums = itertools.accumulate(row["frames"] for row in rows)
    assert [row["cumulative_pct"] for row in rows] == pytest.approx(
        [100 * n / frames for n in sums]
    )
    assert rows[-1]["cumulative_pct"] == 100


def test_threads_and_series_change_nothing(rocemu):
    testbed = fabric(topology={"kind": "fat_tree", "k": 4}, buffer_bytes=1 << 20)
    words = ["bench", "alltoall", "--ranks", 16, "-b", "4M", "--testbed", testbed]
    tables = rocemu.tables(TABLES, *words, "--threads", 1)
    assert total(tables["switch_ports"], "pause_frames_tx") > 0
    assert total(tables["queue_depths"], "frames") == total(tables["switch_ports"], "frames_tx")
    assert rocemu.tables(TABLES, *words, "--threads", 2, "--series", "1333ns") == tables
