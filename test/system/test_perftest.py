"""`rocemu perftest` against itself, over memif."""

import contextlib
import json
import signal
import socket
import subprocess

import pytest

from harness import RING

EMULATED, GUEST = "192.0.2.1", "192.0.2.2"
SERVER, CLIENT = "2001:db8::1", "2001:db8::2"


def side(rocemu, device, address, *words):
    port = {"location": "1", "device": f"{device}:{rocemu.directory}/cable"}
    words = [*words, "--testbed", {"format": 1, "ports": [port]}, "--ip", f"{address}/64", "-R"]
    return ["perftest", *words, "--vlan", 5, "--speed", 1, "--timeout", "1s", "--json"]


def client(rocemu, *words):
    return side(rocemu, "memif", CLIENT, *words, "--connect", SERVER)


@contextlib.contextmanager
def serving(rocemu, *words):
    command = rocemu.command(*side(rocemu, "memif-server", SERVER, *words))
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            assert "polls" in server.stderr.readline()
            yield server
        finally:
            server.kill()


def row_of(output):
    (row,) = json.loads(output)["tables"]["perftest"]
    return row


def test_a_timed_run_agrees_on_the_mtu_and_the_count(rocemu):
    with serving(rocemu, "write", "-q", 3, "-m", 512) as server:
        sent = row_of(rocemu(*client(rocemu, "write", "-q", 3, "--duration", "100ms")).stdout)
        received = row_of(server.communicate(timeout=60)[0])
    assert server.returncode == 0
    assert sent["mtu"] == received["mtu"] == 512
    assert sent["messages"] == received["messages"] > 0
    assert sent["frames_tx"] - sent["frames_retx"] == sent["messages"] * 65536 // 512
    assert sent["seconds"] >= 0.1
    assert sent["gbps"] < 512 / (512 + 106)


def test_sides_that_run_different_tests_both_fail(rocemu):
    with serving(rocemu, "write") as server:
        errors = rocemu(*client(rocemu, "send", "-n", 1), status=1).stderr
        assert "same test" in server.communicate(timeout=60)[1]
    assert "disconnected" in errors
    assert server.returncode == 1


@pytest.mark.parametrize(
    ("served", "asked", "complaint"),
    [("write", "read", "sent READs"), ("read", "write", "sent no READs")],
)
def test_a_server_notices_another_verb(rocemu, served, asked, complaint):
    with serving(rocemu, served) as server:
        rocemu(*client(rocemu, asked, "-n", 1), status=1)
        assert complaint in server.communicate(timeout=60)[1]
    assert server.returncode == 1


def test_a_client_keeps_to_the_servers_read_depth(rocemu):
    """The server would answer one READ too many with a NAK."""
    with serving(rocemu, "read", "-o", 1) as server:
        row = row_of(rocemu(*client(rocemu, "read", "-n", 20)).stdout)
        assert server.wait(timeout=60) == 0
    assert (row["messages"], row["nack_rx"]) == (20, 0)


def receive(connection, count):
    return connection.recv(count, socket.MSG_WAITALL)


@pytest.mark.parametrize(
    ("markers", "srq", "mode"), [("", 5, "-c XRC"), (f"{4096:016x}:", 0, "--data_validation")]
)
def test_a_mode_in_the_peers_keys_is_named(rocemu, markers, srq, mode):
    gid = "00:" * 10 + "ff:ff:c0:00:02:02:"
    keys = f"0000:0001:000011:000001:00000001:{4096:016x}:{markers}{gid}{srq:08x}:\0"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        words = ["perftest", "write", "--testbed", RING, "--ip", f"{EMULATED}/24"]
        words += ["--connect", "127.0.0.1", "-p", listener.getsockname()[1]]
        listener.settimeout(60)
        with subprocess.Popen(rocemu.command(*words), stderr=subprocess.PIPE, text=True) as own:
            with listener.accept()[0] as connection:
                # The version, the page size, the cache line and the MTU.
                for count in (16, 4, 4, 2):
                    connection.sendall(receive(connection, count))
                receive(connection, 108)
                connection.sendall(keys.encode())
            assert f"the peer runs with {mode}" in own.communicate(timeout=60)[1]
    assert own.returncode == 1


def test_a_capture_that_cannot_be_written_fails_the_test(rocemu, tmp_path):
    (tmp_path / "full.pcap").symlink_to("/dev/full")
    words = client(rocemu, "write", "-n", 10, "--pcap", "full.pcap", "--overwrite")
    with serving(rocemu, "write"):
        report = json.loads(rocemu(*words, status=1).stdout)
    assert report["status"] == "failure"
    assert "No space left" in report["errors"][0]


@pytest.mark.parametrize("path", ["kept.db", "absent/new.db", "."])
def test_a_results_file_is_refused_before_the_peer_is_awaited(rocemu, tmp_path, path):
    (tmp_path / "kept.db").touch()
    words = ["perftest", "read", "--testbed", RING, "--ip", f"{EMULATED}/24", "-R", "--wait", "1s"]
    assert f" {path}: " in rocemu(*words, "--out", path, status=2).stderr


def test_a_testbed_of_several_processes_is_refused(rocemu):
    ports = [{"location": str(i), "device": f"memif:{i}", "process": i} for i in range(2)]
    words = ["perftest", "read", "--ip", f"{EMULATED}/24", "-R", "--location", 0]
    done = rocemu(*words, "--testbed", {"format": 1, "ports": ports}, status=2)
    assert "runs in one process" in done.stderr


def test_a_server_gives_up_waiting(rocemu):
    words = ["perftest", "read", "--testbed", RING, "--ip", f"{EMULATED}/24", "-R"]
    assert "--wait" in rocemu(*words, "--wait", "50ms", status=1).stderr


def test_a_waiting_server_can_be_interrupted(rocemu):
    with serving(rocemu, "write") as server:
        server.send_signal(signal.SIGINT)
        assert server.wait(timeout=60) == 130


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["atomic", "-R"], "no atomics; type write, send or read"),
        (["write_lat", "-R"], "no latency tests"),
        (["write", "-R", "-c", "UC"], "only Reliable Connections"),
        (["write", "-b", "-R"], "-b, --bidirectional is not supported"),
        (["write", "-R", "-a"], "-a, --all is not supported"),
        (["write", "-R", "--run_infinitely"], "give --duration"),
        (["write", "-R", "-o", 4], "only the read test"),
        (["read", "-R", "--cc", "dctcp"], "dctcp cannot slow a READ server"),
        (["write", "-R", "--cc", "hpcc"], "hpcc needs feedback that a perftest peer does not send"),
        (["write"], "--connect ADDRESS"),
        (["write", "-R", "-n", 5], "the client decides"),
        (["write", "-R", "--vary", "a=1,2"], "--vary"),
        (["write", "-R", "-m", 1500], "--mtu"),
        (["write", "-R", "--speed", 3], "--speed"),
        (["write", "-R", "--set", "nic.barrier_ns=0"], "nic.barrier_ns"),
        (["write", "-R", "--connect", "198.18.0.1"], "--gateway"),
        (["send", "--connect", GUEST, "--duration", "1s"], "--duration"),
    ],
)
def test_unsound_options_are_refused(rocemu, words, complaint):
    done = rocemu("perftest", *words, "--testbed", RING, "--ip", f"{EMULATED}/24", status=2)
    assert complaint in done.stderr
