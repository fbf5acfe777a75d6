"""DPDK's own start and end, and memif between processes."""

import socket
import tempfile

import pytest

from harness import RING
from wall import PATIENT, Background, bed, wait_until

BENCH = ("bench", "all_reduce", "--ranks", 2, "-b", "64K", "--speed", 1, *PATIENT)


@pytest.mark.parametrize("argument", ["--no-such-option", "stray"])
def test_an_argument_that_dpdk_does_not_take_is_refused(rocemu, argument):
    testbed = RING | {"dpdk": {"eal_arguments": [argument]}}
    (error,) = rocemu.json(*BENCH, "--testbed", testbed, status=2)["errors"]
    assert "dpdk.eal_arguments" in error
    assert ('"stray" is neither an option' in error) == (argument == "stray")


def test_a_switch_says_how_much_it_forwarded(rocemu):
    with tempfile.TemporaryDirectory() as short:
        sockets = [f"{short}/{i}" for i in range(2)]
        servers = bed(*(f"memif-server:{path}" for path in sockets), speed_gbps=1) | {"fabric": {}}
        with Background(rocemu.command("switch", "--testbed", servers), short) as switch:
            switch.wait_for("forwarding")
            rocemu(*BENCH, "--testbed", bed(*(f"memif:{path}" for path in sockets)))
            switch.process.terminate()
            assert switch.process.wait(60) == 0
            assert "The switch forwarded" in switch.stdout


@pytest.mark.parametrize("gives_up", [False, True])
def test_a_memif_server_ends_cleanly_with_a_client_waiting(rocemu, gives_up):
    with (
        tempfile.TemporaryDirectory() as short,
        socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as late,
    ):
        sockets = [f"{short}/{i}" for i in range(2)]
        servers = bed(*(f"memif-server:{path}" for path in sockets))
        clients = bed(*(f"memif:{path}" for path in sockets), speed_gbps=1) | {"fabric": {}}
        words = (*BENCH, "-n", 1000000, "--testbed", servers, "--json", "--pcap", "sent.pcap")
        capture = rocemu.directory / "sent.pcap"
        with (
            Background(rocemu.command(*words), rocemu.directory) as run,
            Background(rocemu.command("switch", "--testbed", clients), rocemu.directory),
        ):
            wait_until(lambda: capture.exists() and capture.stat().st_size > 10000)
            late.connect(sockets[0])
            if gives_up:
                late.close()
            assert run.interrupt(130)["status"] == "manual"
            assert [line for line in run.stderr.splitlines() if not line.startswith("rocemu")] == []
