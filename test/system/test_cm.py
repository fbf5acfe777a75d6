"""Collectives whose QPs are connected by the connection manager."""

import shutil
import subprocess
from collections import Counter

import pytest

from harness import RING, fabric, total


def negotiated(rocemu, *words):
    config = rocemu.config(*words)
    (collective,) = find(config, "rdma_message_size")
    collective["qp_negotiation"] = {"choice": "rdma_cm"}
    return config


def find(node, key):
    """The objects within `node` that have `key`."""
    if isinstance(node, dict) and key in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from find(child, key)


@pytest.mark.parametrize("flags", [[], ["--ipv6", "--vlan", 7, "--ports", 2, "--routed"]])
def test_connecting_is_not_part_of_the_result(rocemu, flags):
    words = ["alltoall", "--ranks", 4, "--qps", 3, "-b", "4M", *flags]
    plain = rocemu.tables("summary", "bench", *words)["summary"][0]
    tables = rocemu.tables("summary,drops", "run", negotiated(rocemu, *words))
    assert tables["drops"] == []
    for column in ("completion_time", "total_bytes_rx"):
        assert tables["summary"][0][column] == pytest.approx(plain[column], rel=1e-9)


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_tshark_reads_the_qps_and_psns_that_the_data_uses(rocemu, tmp_path):
    config = negotiated(rocemu, "gather", "--ranks", 3, "-b", "3K")
    rocemu("run", config, "--pcap", "cm.pcap")

    def fields(condition, *names):
        command = ["tshark", "-r", tmp_path / "cm.pcap", "-Y", condition, "-T", "fields"]
        command += ["-eip.src", *(f"-einfiniband.{name}" for name in names)]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        rows = [line.split() for line in lines.splitlines()]
        return [(row[0], *(int(field, 0) for field in row[1:])) for row in rows]

    kinds = Counter(kind for _, kind in fields("infiniband.mad", "mad.attributeid"))
    assert kinds == dict.fromkeys([0x10, 0x13, 0x14, 0x15, 0x16], 2)
    offers = fields("infiniband.cm.req", "cm.req.localqpn", "cm.req.startpsn")
    offers += fields("infiniband.cm.rep", "cm.rep.localqpn", "cm.rep.startpsn")
    writes = fields("infiniband.bth.opcode == 10", "bth.destqp", "bth.psn")
    assert len(writes) == 2
    assert {write[1:] for write in writes} <= {offer[1:] for offer in offers}


def test_lost_messages_are_repeated(rocemu):
    config = negotiated(rocemu, "alltoall", "--ranks", 6, "-b", "6K", "--retries", 50)
    tables = rocemu.tables("qpairs,drops", "run", config, "--testbed", fabric(loss=0.15))
    assert total(tables["qpairs"], "messages_received") == 30
    assert total([row for row in tables["drops"] if row.get("destination_qp_id") == 1], "frames")


def test_a_peer_that_never_answers_is_named(rocemu):
    config = negotiated(rocemu, "gather", "--ranks", 2, "--routed")
    testbed = fabric(faults=[{"action": "loss", "port": "port1", "loss": 1}])
    errors = rocemu.json("run", config, "--testbed", testbed, status=1)["errors"]
    assert any("QP" in error and "connection manager" in error for error in errors)


def test_it_connects_on_the_wall_clock(rocemu):
    words = ["all_reduce", "--ranks", 2, "-b", "1M", "--speed", 1, "--timeout", "1s"]
    tables = rocemu.tables(
        "ports,qpairs,drops", "run", negotiated(rocemu, *words), "--testbed", RING
    )
    assert total(tables["qpairs"], "messages_received") == 16
    assert tables["drops"] == []
