"""The wall clock on in-process devices: cores, queues, hand-off, the verdict and refusals."""

import pytest

from harness import RING, total
from wall import CPUS, PATIENT, Background, bed, needs_two_cpus, soft_switch

TWO_PORTS = ("bench", "all_reduce", "--ranks", 8, "--ports", 2, *PATIENT)


def ring_frames(ranks, size, mtu=4096):
    """Each rank sends 2 (N - 1) chunks of size / N."""
    return 2 * (ranks - 1) * size // mtu


def assert_nothing_lost(tables, frames):
    qpairs = tables["qpairs"]
    assert total(qpairs, "frames_tx") == total(qpairs, "frames_rx") == frames
    for column in ("frames_retx", "reordered_rx", "duplicate_rx", "frames_seq_error"):
        assert total(qpairs, column) == 0
    assert tables["drops"] == []


@needs_two_cpus
@pytest.mark.parametrize(
    "settings",
    [{}, {"queues": 1}, {"queues": 4}, {"descriptors": 64}],
    ids=["own queues", "one queue", "two queues each", "short rings"],
)
def test_hand_off_between_two_cores_loses_and_reorders_nothing(rocemu, settings):
    testbed = bed("ring:a", "ring:a", cores=CPUS[:2], **settings)
    words = (*TWO_PORTS, "-b", "16M", "--unshaped", "--testbed", testbed, "--json")
    with Background(rocemu.command(*words, "--tables", "all"), rocemu.directory) as run:
        tables = run.result()["tables"]
    assert_nothing_lost(tables, ring_frames(8, 16 << 20))
    assert [row["cpu"] for row in tables["cores"]] == CPUS[:2]
    assert total(tables["cores"], "handed_off") >= ring_frames(8, 16 << 20) // 4
    assert all(row["frames_tx"] and row["frames_rx"] for row in tables["cores"])
    assert f"CPU {CPUS[1]}, on NUMA node" in run.stderr


@needs_two_cpus
def test_cores_that_share_a_port_share_its_line(rocemu):
    testbed = bed("ring:a", "ring:a", cores=CPUS[:2])
    tables = rocemu.tables("summary", *TWO_PORTS, "-b", "4M", "--speed", 1, "--testbed", testbed)
    assert 0 < tables["summary"][0]["ideal"] <= 100.5


def test_a_shaped_port_never_beats_its_line_rate(rocemu):
    words = ("bench", "gather", "--ranks", 2, "-b", "16M", "--speed", 1, *PATIENT)
    tables = rocemu.tables("summary", *words, "--testbed", RING)
    wire_bits = (8 << 20) // 4096 * 4178 * 8
    # A ring delivers a frame when its first bit is due, so the last one takes no time.
    assert tables["summary"][0]["completion_time"] >= (wire_bits - 4178 * 8) / 1e6


def test_more_than_a_core_can_send_is_generator_limited(rocemu):
    words = (*TWO_PORTS, "-b", "16M", "--speed", 800, "--mtu", 256, "--testbed", RING)
    result = rocemu.json(*words, "--tables", "devices")
    assert result["verdict"]["generator_limited"]
    assert result["verdict"]["tester_drops"] == 0
    assert all(row["shortfall_percent"] > 50 for row in result["tables"]["devices"])


def test_a_rate_that_a_core_can_hold_is_not(rocemu):
    config = rocemu.config("gather", "--ranks", 2, "-b", "64K", "--speed", 1, *PATIENT)
    config["layer1"][0]["speed"] = "speed_10_fd_mbps"
    config["collective_communications"]["workload"]["single_collective"]["datasizes"][
        "multiplier"
    ].update(start="2097152", end="2097152")
    testbed = bed("ring:a", "ring:a", catch_up_us=1e6, cores=CPUS[-1:])
    result = rocemu.json("run", config, "--testbed", testbed, "--tables", "cores")
    # The transfer takes 0.86 s. A stall of 1% of that, at its very end, cannot be made up.
    stall_ns = result["tables"]["cores"][0]["longest_stall_ns"]
    assert not result["verdict"]["generator_limited"] or stall_ns > 4e6


def test_a_queue_for_each_priority(rocemu):
    """DPDK's own ring device loops each send queue back to a receive queue."""
    testbed = bed("vdev:net_ring0", pfc="nic")
    words = ("bench", "all_reduce", "--ranks", 4, "--ports", 1, "-b", "8M", *PATIENT)
    tables = rocemu.tables("all", *words, "--unshaped", "--testbed", testbed)
    assert_nothing_lost(tables, ring_frames(4, 8 << 20))
    [device] = tables["devices"]
    # That device has no PFC of its own to turn on.
    assert (device["tx_queues"], device["pfc"]) == (8, "software")


@pytest.mark.parametrize(
    ("words", "testbed", "message"),
    [
        (("alltoall", "--ranks", 4, "--ports", 2), RING, 'both on port "port1"'),
        (("all_reduce", "--ranks", 3), RING, 'no location "3"'),
        (
            ("all_reduce", "--ranks", 4),
            bed("ring:a", "ring:a", "ring:b", "ring:b"),
            "does not lead from",
        ),
        (("gather", "--mtu", 4096), bed("ring:a", "ring:a", max_frame_bytes=2000), "only 2000"),
        (("gather",), bed("ring:a"), "ports[0].device: ring:a has one end"),
        (("gather",), bed("ring:a", "ring:a", "ring:a"), "ports[2].device"),
        (("gather",), bed("eth0"), "is not a PCI address"),
        (("gather",), bed("af_packet:x,qpairs=2"), "only PCI and vdev: devices take arguments"),
        (("gather",), bed("ring:a", "ring:a", pfc="nic"), "ports[0].pfc"),
        (("gather",), bed("ring:a", "ring:a", descriptors=100), "not a power of two"),
        (("gather",), bed("ring:a", "ring:a", speed_gbps=1), "only to `rocemu switch`"),
        (("gather",), bed("ring:a", "ring:a", process=1), "mpirun -n 2"),
        (("gather",), {**RING, "cores": [1023]}, "no CPU 1023"),
        (("gather",), {**RING, "cores": [0, 0]}, "listed twice"),
    ],
)
def test_refusals(rocemu, words, testbed, message):
    ranks = () if "--ranks" in words else ("--ranks", 2)
    assert message in rocemu("bench", *words, *ranks, "--testbed", testbed, status=2).stderr


def test_an_incast_through_the_switch_draws_marks_cnps_and_pauses(rocemu):
    # The buffer is so small, and marking so gentle, that a pause comes before DCQCN can prevent it.
    ecn = {"kmin_bytes": 10000, "kmax_bytes": 200000, "pmax": 0.05}
    with soft_switch(rocemu, 3, 1, ecn=ecn, buffer_bytes=1 << 18) as (switch, testbed):
        words = ("bench", "gather", "--ranks", 3, "-b", "24M", "--speed", 1, *PATIENT)
        tables = rocemu.tables("all", *words, "--testbed", testbed)
        seen = switch.interrupt()["tables"]
    assert_nothing_lost(tables, (16 << 20) // 4096)
    assert seen["drops"] == []
    hosts, ports = tables["ports"], seen["switch_ports"]
    assert total(ports, "ecn_marks") == total(hosts, "ecn_ce_rx") > 0
    assert total(hosts, "cnp_tx") == total(hosts, "cnp_rx") > 0
    assert total(ports, "pause_frames_tx") == total(hosts, "pause_frames_rx") > 0
    paused = [row for row in tables["devices"] if "pause_reaction_max_ns" in row]
    assert paused
    assert all(row["pfc"] == "software" for row in paused)


def test_the_switch_routes_and_outlives_its_peers(rocemu):
    gateways = [f"198.18.0.{4 * rank + 1}" for rank in range(4)]
    words = ("bench", "alltoall", "--ranks", 4, "--ports", 2, "--routed", "-b", "1M", "--speed", 1)
    with soft_switch(rocemu, 2, 1, gateways=gateways) as (switch, testbed):
        endless = rocemu.command(*words, "-n", 10000, "--testbed", testbed)
        with Background(endless, rocemu.directory) as first:
            first.wait_for("polls the port")
            first.process.kill()
        tables = rocemu.tables("qpairs", *words, *PATIENT, "--seed", 2, "--testbed", testbed)
        assert switch.interrupt()["status"] == "success"
    assert total(tables["qpairs"], "messages_received") == 4 * 3 * 2


@pytest.mark.parametrize(
    ("testbed", "message"),
    [
        (bed("memif-server:s", speed_gbps=1), 'both "ports" and "fabric"'),
        ({**bed("memif-server:s"), "fabric": {}}, "ports[0].speed_gbps"),
        ({**bed("ring:a", "ring:a", speed_gbps=1), "fabric": {}}, "to itself"),
    ],
)
def test_switch_refusals(rocemu, testbed, message):
    assert message in rocemu("switch", "--testbed", testbed, status=2).stderr


def test_a_file_in_the_way_of_a_memif_socket_is_kept(rocemu, tmp_path):
    (tmp_path / "s").write_text("precious")
    testbed = {**bed("memif-server:s", speed_gbps=1), "fabric": {}}
    assert "not a socket" in rocemu("switch", "--testbed", testbed, status=1).stderr
    assert (tmp_path / "s").read_text() == "precious"
