"""rocemu against Linux Soft-RoCE, in a guest on a bridge in a network namespace of its own."""

import json
import os
import subprocess
import time

import pytest

from harness import SHARED, needs_root, needs_shared

pytestmark = pytest.mark.soft_roce

GUEST, HOST, EMULATED = "192.0.2.2", "192.0.2.254", "192.0.2.1"
PORT = {"format": 1, "ports": [{"location": "1", "device": "af_packet:port"}]}
COUNTERS = "/sys/class/infiniband/rxe0/ports/1/hw_counters"
MESSAGES, FRAMES = 12, 5
SETUP = f"""
link add bridge up type bridge mcast_snooping 0
address add {HOST}/24 dev bridge
tuntap add guest mode tap
link set guest mtu 4200 master bridge up
link add port mtu 4200 type veth peer name cable mtu 4200
link set cable master bridge up
link set port up arp off
"""
# The seventh RoCE frame with a full payload is lost, whichever way it goes.
LOSS = """
table bridge loss {
    chain forward {
        type filter hook forward priority 0;
        udp dport 4791 udp length > 1000 numgen inc mod 1000000 == 6 counter drop
    }
}
"""
# Each TCP connection to the guest is a shell.
SHELL = """
nc -ll -p 23 -e sh &
until netstat -ltn | grep -q ':23 '; do usleep 20000; done
echo ready
wait
"""


class Lab:
    def __init__(self):
        self.name = f"rocemu-interop-{os.getpid()}"
        self.processes = []

    def start(self, *words):
        command = ["ip", "netns", "exec", self.name, *map(str, words)]
        pipe = subprocess.PIPE
        self.processes.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))
        return self.processes[-1]

    def run(self, *words, script=""):
        process = self.start(*words)
        output, _ = process.communicate(script, timeout=60)
        assert process.returncode == 0
        return output

    def start_in_guest(self, script):
        process = self.start("bash", "-c", f"exec 3<>/dev/tcp/{GUEST}/23; head -1 >&3; cat <&3")
        process.stdin.write(f"exec 2>&1; {script}; exit\n")
        process.stdin.flush()
        return process

    def counters(self):
        output, _ = self.start_in_guest(f"cd {COUNTERS}; grep . *").communicate(timeout=60)
        return {name: int(count) for name, count in (line.split(":") for line in output.split())}

    def wait_for_listener(self):
        deadline = time.monotonic() + 60
        while not self.run("ss", "-Hltn"):
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture(scope="module")
def lab():
    tool = SHARED / "tools/rxe-guest"
    if subprocess.run([tool, "-b"], check=False).returncode:
        pytest.skip("the Soft-RoCE guest cannot be built")
    lab = Lab()
    subprocess.run(["ip", "netns", "add", lab.name], check=True)
    try:
        lab.run("ip", "-batch", "-", script=SETUP)
        guest = lab.start(tool, "-t", 900, "guest", f"{GUEST}/24", SHELL)
        assert guest.stdout.readline() == "ready\n"
        yield lab
    finally:
        for process in lab.processes:
            process.terminate()
            process.wait()
        subprocess.run(["ip", "netns", "delete", lab.name], check=True)


def perftest(lab, rocemu, verb, role, mtu, *flags, stock_flags=""):
    """Returns rocemu's row, and by how much the guest's counters rose."""
    traffic = ["-s", FRAMES * mtu - 3, "-n", MESSAGES]
    words = ["perftest", verb, "--testbed", PORT, "--ip", f"{EMULATED}/24", "--speed", 1, "-m", mtu]
    words += ["--timeout", "1s", "--json", *flags]
    stock = " ".join(map(str, [f"ib_{verb}_bw -F -u 18", *traffic, *flags, stock_flags]))
    stock += "" if "-R" in flags else " -x $GID"
    before = lab.counters()
    if role == "client":
        listening = "rdma resource show cm_id" if "-R" in flags else "netstat -ltn"
        ready = f"until {listening} | grep -q 18515; do usleep 20000; done; echo ready"
        peer = lab.start_in_guest(f"{stock} &>log & {ready}; wait $!; echo exit $?; cat log")
        assert peer.stdout.readline() == "ready\n"
        own = lab.start(*rocemu.command(*words, *traffic, "--connect", GUEST))
    elif "-R" in flags:
        own = lab.start(*rocemu.command(*words))
        ready = f"until arping -qf -w1 {EMULATED}; do :; done"
        peer = lab.start_in_guest(f"{ready}; {stock} {EMULATED}; echo exit $?")
    else:
        own = lab.start(*rocemu.command(*words, "--listen", HOST))
        lab.wait_for_listener()
        peer = lab.start_in_guest(f"{stock} {HOST}; echo exit $?")
    output, _ = own.communicate(timeout=120)
    assert "exit 0\n" in peer.communicate(timeout=60)[0]
    assert own.returncode == 0
    (row,) = json.loads(output)["tables"]["perftest"]
    assert (row["mtu"], row["peer"]) == (mtu, GUEST)
    return row, {name: count - before[name] for name, count in lab.counters().items()}


@needs_root
@needs_shared
@pytest.mark.parametrize("lossy", [False, True], ids=["lossless", "lossy"])
@pytest.mark.parametrize("mtu", [1024, 4096])
@pytest.mark.parametrize("role", ["client", "server"])
@pytest.mark.parametrize("verb", ["write", "send", "read"])
def test_messages_cross(lab, rocemu, verb, role, mtu, lossy):
    lab.run("nft", "-f", "-", script="flush ruleset\n" + (LOSS if lossy else ""))
    row, guest = perftest(lab, rocemu, verb, role, mtu)
    assert row["messages"] == MESSAGES
    if lossy:
        assert "packets 1 " in lab.run("nft", "list", "ruleset")
        if verb == "read":
            repeats = guest["duplicate_request"] if role == "client" else row["frames_retx"]
            assert repeats > 0
        elif role == "client":
            assert row["nack_rx"] == 1
            assert guest["out_of_seq_request"] > 0
        else:
            assert row["nack_tx"] == guest["rcvd_seq_err"] == 1
    else:
        sends_data = (role == "client") != (verb == "read")
        assert row["frames_tx" if sends_data else "frames_rx"] == MESSAGES * FRAMES
        assert guest["rcvd_pkts" if sends_data else "sent_pkts"] == MESSAGES * FRAMES
        assert guest["out_of_seq_request"] == guest["duplicate_request"] == 0
    assert guest["retry_exceeded_err"] == 0


@needs_root
@needs_shared
@pytest.mark.parametrize(
    ("verb", "role", "flags"),
    [
        ("write", "client", ["-R"]),
        ("read", "server", ["-R"]),
        ("read", "client", ["-R", "-q", 2]),
        ("send", "server", ["-R", "-q", 2]),
        ("send", "client", ["-q", 2]),
    ],
)
def test_the_connection_manager_and_several_qps(lab, rocemu, verb, role, flags):
    lab.run("nft", "flush", "ruleset")
    row, guest = perftest(lab, rocemu, verb, role, 4096, *flags)
    assert row["messages"] == MESSAGES * (2 if "-q" in flags else 1)
    assert guest["out_of_seq_request"] == guest["retry_exceeded_err"] == 0


@needs_root
@needs_shared
def test_a_request_for_a_closed_port_is_rejected(lab, rocemu):
    words = ["perftest", "write", "--testbed", PORT, "--ip", f"{EMULATED}/24", "-R", "-p", 7]
    command = ["ip", "netns", "exec", lab.name, *rocemu.command(*words, "--connect", GUEST)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 1
    assert f"nothing listens at {GUEST} port 7" in done.stderr


def as_server_of(lab, rocemu, verb, stock):
    """Returns what rocemu, which must fail, and the stock client wrote."""
    words = ["perftest", verb, "--testbed", PORT, "--ip", f"{EMULATED}/24", "--speed", 1]
    own = lab.start(*rocemu.command(*words, "--listen", HOST, "--json"))
    lab.wait_for_listener()
    peer = lab.start_in_guest(f"{stock} -F -u 18 -n 5 -x $GID {HOST}")
    output, _ = own.communicate(timeout=120)
    assert own.returncode == 1
    return json.loads(output)["errors"][0], peer.communicate(timeout=60)[0]


@needs_root
@needs_shared
def test_an_atomic_draws_a_nak(lab, rocemu):
    error, stock = as_server_of(lab, rocemu, "write", "ib_atomic_bw")
    assert "atomic" in error
    # IBV_WC_REM_INV_REQ_ERR
    assert "Failed status 9:" in stock


@needs_root
@needs_shared
@pytest.mark.parametrize(("verb", "mode"), [("write", "-b"), ("send", "-c UC")])
def test_a_clients_mode_is_named(lab, rocemu, verb, mode):
    error, _ = as_server_of(lab, rocemu, verb, f"ib_{verb}_bw -s 64 {mode}")
    assert mode in error


@needs_root
@needs_shared
def test_a_server_that_allows_one_read_gets_one_at_a_time(lab, rocemu):
    """Soft-RoCE can repeat only as many READs as it allows, so a loss would be fatal otherwise."""
    lab.run("nft", "-f", "-", script="flush ruleset\n" + LOSS)
    row, guest = perftest(lab, rocemu, "read", "client", 4096, stock_flags="-o 1")
    assert (row["messages"], row["frames_retx"], guest["duplicate_request"]) == (MESSAGES, 1, 1)


def config_with_one_qp():
    address = {"name": "ip", "address": EMULATED, "gateway": HOST}
    ethernet = {"name": "eth", "mac": "02:00:00:00:00:01", "mtu": 4200, "ipv4_addresses": [address]}
    ethernet["connection"] = {"port_name": "port"}
    peer = {"name": "guest", "destination_ip_address": GUEST, "qps": [{"qp_name": "qp"}]}
    rocev2 = {"ipv4_interfaces": [{"ipv4_name": "ip", "ib_mtu": 4096, "peers": [peer]}]}
    timeout = {"reliable_connection": {"retransmission_timeout_value": 1000}}
    protocol = {"choice": "rocev2", "rocev2": {"connection_type": timeout}}
    return {
        "ports": [{"name": "port", "location": "1"}],
        "layer1": [{"name": "link", "port_names": ["port"], "speed": "speed_1_gbps"}],
        "devices": [{"name": "nic", "ethernets": [ethernet], "rocev2": rocev2}],
        "options": {"per_port_options": [{"port_name": "port", "protocols": [protocol]}]},
    }


def config_that_sends():
    config = config_with_one_qp()
    flow = {"name": "flow", "tx_endpoint": "qp", "rocev2_verb": {"choice": "send"}}
    flow |= {"message_size": 5000, "message_size_unit": "bytes"}
    rate = {"target_line_rate": {"value": 1, "flows": [flow]}}
    config["stateful_flows"] = {"rocev2": [{"tx_ports": [{"port_name": "port"}]}]}
    config["stateful_flows"]["rocev2"][0]["tx_ports"][0]["transmit_type"] = rate
    return config


@needs_root
@needs_shared
def test_a_peer_that_disconnects_ends_the_flow(lab, rocemu):
    """The server leaves once it has received two messages."""
    lab.run("nft", "flush", "ruleset")
    ready = "until rdma resource show cm_id | grep -q 7002; do usleep 20000; done; echo ready"
    peer = lab.start_in_guest(f"ucmatose -p 7002 -C 2 -S 5000 &>log & {ready}; wait")
    assert peer.stdout.readline() == "ready\n"
    words = ["run", config_that_sends(), "--testbed", {**PORT, "nic": {"cm_port": 7002}}]
    own = lab.start(
        *rocemu.command(*words, "--duration", "60s", "--json", "--tables", "roce_flows")
    )
    result = json.loads(own.communicate(timeout=120)[0])
    (row,) = result["tables"]["roce_flows"]
    assert row["messages_sent"] <= 2
    assert result["errors"] == [f"QP 2 (qp) to {GUEST}: the peer closed the connection (DREQ)"]


@needs_root
@needs_shared
def test_a_configured_qp_connects_and_sends(lab, rocemu):
    config = config_that_sends()
    before = lab.counters()
    ready = "until rdma resource show cm_id | grep -q 7000; do usleep 20000; done; echo ready"
    peer = lab.start_in_guest(f"ucmatose -p 7000 -C 99 -S 5000 &>log & echo $! >pid; {ready}")
    assert peer.stdout.readline() == "ready\n"
    words = ["run", config, "--testbed", {**PORT, "nic": {"cm_port": 7000}}, "--duration", "200ms"]
    output = lab.run(*rocemu.command(*words, "--json", "--tables", "roce_flows"))
    lab.start_in_guest("kill $(cat pid)").communicate(timeout=60)
    (row,) = json.loads(output)["tables"]["roce_flows"]
    assert row["messages_sent"] > 0
    # The guest counts the REQ and the RTU too, which a busy machine may see repeated.
    assert 2 <= lab.counters()["rdma_recvs"] - before["rdma_recvs"] - row["messages_sent"] <= 6


@needs_root
@needs_shared
def test_a_configured_qp_without_a_flow_listens(lab, rocemu):
    config = config_with_one_qp()
    config["flows"] = [{"name": "lasts", "tx_rx": {"port": {"tx_name": "port"}}}]
    config["flows"][0]["rate"] = {"choice": "pps", "pps": 1}
    words = ["run", config, "--testbed", {**PORT, "nic": {"cm_port": 7001}}, "--duration", "60s"]
    own = lab.start(*rocemu.command(*words))
    ready = f"until arping -qf -w1 {EMULATED}; do :; done"
    client = f"ucmatose -s {EMULATED} -p 7001 -C 0 &>log"
    state = "until rdma resource show qp | grep -q 'RC state RTS'; do usleep 20000; done"
    peer = lab.start_in_guest(f"{ready}; {client} & {state}; rdma resource show qp; kill $!")
    output, _ = peer.communicate(timeout=60)
    own.terminate()
    own.wait()
    assert " rqpn 2 type RC state RTS " in output
