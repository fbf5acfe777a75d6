"""Links that go down during a run: of veths, and of memif ports."""

import json
import os
import signal
import tempfile
import time

import pytest

from harness import RING, needs_root, total
from links import (
    all_reduce,
    assert_failed_by_link,
    assert_recovered,
    for_a_second,
    udp_flow,
    unix_time,
)
from wall import PATIENT, Background, Namespace, bed, soft_switch, wait_until

each_device = pytest.mark.parametrize("kind", ["af_packet", "af_xdp"])
ENDLESS = 1000000
SERVE = ("serve", "--http", "127.0.0.1:8443")
# Python's own client, as the server listens in the tester's namespace.
POST = """
import sys, urllib.request as u
request = u.Request(sys.argv[1], sys.stdin.buffer.read(), {"Content-Type": "application/json"})
print(u.build_opener(u.ProxyHandler({})).open(request).read().decode())
"""


@pytest.fixture
def tester():
    """Its t1 and t2 lead to s1 and s2, which are ports of a bridge."""
    with Namespace() as namespace:
        namespace.shell("ip link add bridge up type bridge mcast_snooping 0")
        for i in (1, 2):
            namespace.cable(f"t{i}", namespace, f"s{i}")
            namespace.shell(f"ip link set s{i} master bridge")
        yield namespace


def veths(kind="af_packet", **settings):
    return ("--testbed", bed(f"{kind}:t1", f"{kind}:t2", **settings))


def wait_for_traffic(tester):
    wait_until(lambda: tester.frames_received("t2") > 300)


@needs_root
@each_device
def test_a_run_reports_a_lost_link_at_once_and_recovers(rocemu, tester, kind):
    with tester.start(rocemu, *all_reduce(60, "--timeout", "400ms", *veths(kind))) as run:
        wait_for_traffic(tester)
        before = time.time()
        tester.shell("ip link set s1 down")
        after = time.time()
        for_a_second(run)
        tester.shell("ip link set s1 up")
        result = run.result()
    down = assert_recovered(result, 60, "port1")
    assert before - 0.001 < unix_time(down) < after + 1
    assert f'port "port1" ({kind}:t1) lost its link at {down["utc"]}' in run.stderr
    assert f'port "port1" ({kind}:t1) has its link again' in run.stderr
    assert "port2" not in run.stderr


@needs_root
@each_device
@pytest.mark.parametrize("fault", ["delete t1", "set t1 down"])
def test_a_run_fails_by_a_link_that_stays_down(rocemu, tester, kind, fault):
    words = all_reduce(ENDLESS, *PATIENT, *veths(kind, link_wait_s=0.3))
    with tester.start(rocemu, *words) as run:
        wait_for_traffic(tester)
        tester.shell(f"ip link {fault}")
        result = run.result(1)
    assert_failed_by_link(result, "port1")
    assert "waited 0.3 s" in result["errors"][1]


@needs_root
def test_the_link_is_named_before_the_qp_that_gave_up(rocemu, tester):
    words = all_reduce(ENDLESS, "--timeout", "150ms", *veths())
    with tester.start(rocemu, *words) as run:
        wait_for_traffic(tester)
        tester.shell("ip link set s1 down")
        result = run.result(1)
    assert_failed_by_link(result, "port1")


@needs_root
def test_counted_flows_wait_for_the_link_and_lose_little(rocemu, tester):
    words = ("run", udp_flow(fixed_packets={"packets": 1000}), *veths(), "--json")
    with tester.start(rocemu, *words, "--tables", "raw_flows") as run:
        wait_for_traffic(tester)
        tester.shell("ip link set t1 down")
        for_a_second(run)
        tester.shell("ip link set t1 up")
        (flow,) = run.result()["tables"]["raw_flows"]
    # A second's worth would be all that was left.
    assert flow["frames_tx"] == 1000
    assert 700 < flow["frames_rx"] <= 1000


@needs_root
def test_open_loop_flows_lay_their_wait_on_the_link(rocemu, tester):
    flows = ("flows", "--ranks", 2, "--sizes", "20K", "--load", 0.02, "--duration", "2s")
    words = (*flows, "--speed", 1, "--timeout", "400ms", *veths(), "--json", "--tables", "all")
    with tester.start(rocemu, *words) as run:
        wait_for_traffic(tester)
        tester.shell("ip link set s1 down")
        for_a_second(run)
        tester.shell("ip link set s1 up")
        tables = run.result()["tables"]
    causes = {row["cause"] for row in tables["diagnosis"]}
    assert causes & {"link_down", "pause", "loss"} == {"link_down"}


@needs_root
def test_open_loop_flows_fail_if_their_time_ends_without_a_link(rocemu, tester):
    flows = ("flows", "--ranks", 2, "--sizes", "20K", "--load", 0.02, "--duration", "1s")
    words = (*flows, "--drain", "100ms", "--speed", 1, *PATIENT, *veths(), "--json")
    with tester.start(rocemu, *words, "--tables", "all") as run:
        wait_for_traffic(tester)
        tester.shell("ip link set s1 down")
        assert_failed_by_link(run.result(1), "port1")


@needs_root
def test_a_renamed_interface_keeps_its_link(rocemu, tester):
    with tester.start(rocemu, *all_reduce(60, *PATIENT, *veths())) as run:
        wait_for_traffic(tester)
        if "busy" in tester.shell("ip link set t1 name renamed 2>&1 || true"):
            pytest.skip("this kernel cannot rename an interface that is up")
        assert run.result()["tables"]["link_events"] == []


@needs_root
def test_qualify_does_not_lay_a_lost_link_on_the_switch(rocemu, tester):
    balance = {"duration_us": 2000000, "load_percent": 3, "flows_per_port": 2}
    profile = {"format": 1, "repetitions": 1, "settle_us": 20000, "tests": {"balance": balance}}
    words = ("qualify", "--tests", "balance", "--speed", 1, "--profile", profile, "--json")
    with tester.start(rocemu, *words, *veths()) as run:
        wait_for_traffic(tester)
        tester.shell("ip link set s1 down")
        run.wait_for("lost its link")
        tester.shell("ip link set s1 up")
        (test,) = run.result(3)["tests"]
    assert 'port "port1" (af_packet:t1) lost its link' in test["message"]


@needs_root
def test_timed_flows_outlast_the_wait_and_fail_at_their_end(rocemu, tester):
    words = ("run", udp_flow(), "--duration", "1500ms", *veths(link_wait_s=0.1), "--json")
    with tester.start(rocemu, *words, "--tables", "all") as run:
        wait_for_traffic(tester)
        tester.shell("ip link set s2 down")
        result = run.result(1)
    assert_failed_by_link(result, "port2")
    assert total(result["tables"]["raw_flows"], "frames_tx") > 1400


@needs_root
def test_a_run_does_not_begin_without_a_link(rocemu, tester):
    tester.shell("ip link set s2 down")
    with tester.start(rocemu, *all_reduce(1, *veths(link_wait_s=0.2))) as run:
        assert "(af_packet:t2): no link after 0.2 s" in run.result(1)["errors"][0]


class Client:
    def __init__(self, tester, server, config=None):
        self.tester = tester
        wait_until(lambda: "8443" in server.stdout)
        self.post("/config", config or udp_flow())

    def start(self):
        self.post(
            "/control/state", {"collective_communications": {"execution": {"state": "start"}}}
        )

    def ending(self):
        """The workload's state once it has stopped, as text."""

        def stopped():
            reply = self.post("/monitor/states", {"choice": "collective_communications"})
            return reply["collective_communications"]["execution"].get("stopped")

        return json.dumps(wait_until(stopped))

    def post(self, path, body):
        command = f"python3 -c '{POST}' http://127.0.0.1:8443{path}"
        return json.loads(self.tester.shell(f"echo '{json.dumps(body)}' | {command}"))

    def port(self):
        return self.post("/monitor/metrics", {"choice": "port"})["port_metrics"][0]

    def set_link(self, state):
        link = {"port_names": ["port1"], "state": state}
        return self.post("/control/state", {"port": {"link": link}}).get("warnings", [])


@needs_root
def test_otg_follows_the_link(rocemu, tester):
    with tester.start(rocemu, *SERVE, *veths()) as server:
        client = Client(tester, server)
        assert client.port()["link"] == "up"
        before = time.time_ns()
        tester.shell("ip link set s1 down")
        wait_until(lambda: client.port()["link"] == "down")
        assert before < int(client.port()["last_change"]) < time.time_ns()
        client.set_link("up")
        assert client.port()["link"] == "down"
        tester.shell("ip link set s1 up")
        wait_until(lambda: client.port()["link"] == "up")
        (warning,) = client.set_link("down")
        assert "the link partner sees no change" in warning
        assert client.port()["link"] == "down"
        assert "state UP" in tester.shell("ip link show t1")


@needs_root
def test_a_served_workload_and_its_links(rocemu, tester):
    config = rocemu.config(
        "all_reduce", "--ranks", 2, "-b", "64K", "--mtu", 1024, "--speed", 1, *PATIENT
    )
    with tester.start(rocemu, *SERVE, *veths(link_wait_s=0.3)) as server:
        client = Client(tester, server, config)
        tester.shell("ip link set s1 down")
        server.wait_for("lost its link")
        tester.shell("ip link set s1 up")
        server.wait_for("has its link again")
        client.start()
        assert "link" not in client.ending()  # it was lost while nothing ran

        client.set_link("down")
        tester.shell("ip link set s1 down")
        client.start()
        client.set_link("up")
        assert "waited 0.3 s for the link of port" in client.ending()
        client.start()
        assert "waited 0.3 s for the link of port" in client.ending()

        tester.shell("ip link set s1 up")
        client.start()
        assert "success" in client.ending()


@needs_root
@pytest.mark.skipif(not os.path.exists("/dev/net/tun"), reason="needs tap devices")
def test_otg_drives_a_device_that_can_set_its_link(rocemu, tester):
    def is_up():
        return "UP" in json.loads(tester.shell("ip --json link show tap1"))[0]["flags"]

    taps = bed("vdev:net_tap1,iface=tap1", "vdev:net_tap2,iface=tap2")
    with tester.start(rocemu, *SERVE, "--testbed", taps) as server:
        client = Client(tester, server)
        assert is_up()
        assert client.set_link("down") == []
        assert (is_up(), client.port()["link"]) == (False, "down")
        client.set_link("up")
        wait_until(lambda: client.port()["link"] == "up")
        assert is_up()
        client.set_link("down")
        client.post("/config", {})
        assert is_up()
        assert "lost its link" not in server.stderr


@needs_root
@pytest.mark.parametrize(
    "traffic",
    [
        ("flows", "--sizes", "100K", "--load", 0.1, "--duration", "2s"),
        ("train", "llama3-8b", "--dp", 2, "--layers", 1),
    ],
    ids=["flows", "train"],
)
def test_other_traffic_fails_by_its_link_too(rocemu, tester, traffic):
    words = (*traffic, "--speed", 1, *PATIENT, *veths(link_wait_s=0.2), "--json", "--tables", "all")
    ranks = ("--ranks", 2) if "flows" in traffic else ("--xpus-per-host", 1)
    with tester.start(rocemu, *words, *ranks) as run:
        wait_for_traffic(tester)
        tester.shell("ip link set s1 down")
        assert_failed_by_link(run.result(1), "port1")


def test_a_memif_peer_that_dies_is_a_lost_link(rocemu):
    with soft_switch(rocemu, 2, 1) as (switch, testbed):
        for port in testbed["ports"]:
            port["link_wait_s"] = 1
        words = all_reduce(ENDLESS, *PATIENT, "--testbed", testbed, "--pcap", "sent.pcap")
        capture = rocemu.directory / "sent.pcap"
        with Background(rocemu.command(*words), rocemu.directory) as run:
            wait_until(lambda: capture.exists() and capture.stat().st_size > 10000)
            switch.process.kill()
            assert_failed_by_link(run.result(1), "port1")


@pytest.mark.parametrize("kind", ["memif-server", "memif"])
def test_the_wait_for_a_link_can_be_interrupted(rocemu, kind):
    with tempfile.TemporaryDirectory() as short:
        testbed = bed(f"{kind}:{short}/1", f"{kind}:{short}/2", link_wait_s=3600)
        with Background(rocemu.command(*all_reduce(1, "--testbed", testbed)), short) as run:
            wait_until(lambda: run.thread("eal-intr-thread") or run.thread("dpdk-intr"))
            run.process.send_signal(signal.SIGINT)
            assert "stopped while waiting" in run.result(130)["errors"][0]


def test_a_virtual_device_keeps_the_configs_speed(rocemu):
    words = ("bench", "all_reduce", "--ranks", 2, "-b", "64K", *PATIENT, "--testbed", RING)
    tables = rocemu.tables("devices,link_events", *words)
    assert [(row["driver"], row.get("speed_gbps")) for row in tables["devices"]] == [
        ("net_ring", None)
    ] * 2
    assert tables["link_events"] == []
