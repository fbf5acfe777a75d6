"""PCI ports, on the NICs that QEMU emulates. Only `scripts/test --pci` runs these."""

import json
import re
import subprocess
import time

import pytest

from capture_check import check_capture
from guest import NICS, booted
from harness import total
from links import all_reduce, assert_failed_by_link, assert_recovered, for_a_second, udp_flow
from wall import bed, wait_until

pytestmark = pytest.mark.pci

DRIVERS = {"e1000e": "net_e1000_em", "virtio-net-pci,speed=1000,duplex=full": "net_virtio"}
PATIENT = ("--timeout", "2000ms")
# The last thing that a run says before it sends.
NO_PFC = "cannot turn on PFC"

# Prints each setting that goes to the driver. A pause mode is an int at byte 12.
SPY = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#define REAL(name) ((int (*)())dlsym(RTLD_NEXT, #name))
int rte_eth_dev_set_mtu(unsigned short port, unsigned short mtu) {
    fprintf(stderr, "port %d: mtu %d\n", port, mtu);
    return REAL(rte_eth_dev_set_mtu)(port, mtu);
}
int rte_eth_dev_flow_ctrl_set(unsigned short port, int *conf) {
    int before[8];
    REAL(rte_eth_dev_flow_ctrl_get)(port, before);
    fprintf(stderr, "port %d: pause %d to %d\n", port, before[3], conf[3]);
    return REAL(rte_eth_dev_flow_ctrl_set)(port, conf);
}
"""


def nics(**settings):
    return ("--testbed", bed(*NICS, **settings))


@pytest.fixture(scope="module", params=DRIVERS, ids=DRIVERS.values())
def machine(request, tmp_path_factory):
    with booted(tmp_path_factory.mktemp("guest"), "-n", request.param) as guest:
        guest.driver = DRIVERS[request.param]
        yield guest


@pytest.fixture
def guest(machine):
    yield machine
    machine.tidy()


def test_a_collective_balances_and_its_capture_is_right(guest):
    words = ("bench", "all_reduce", "--ranks", 2, "-b", "1M", "--speed", 1, *PATIENT, *nics())
    result = guest.start(*words, "--pcap", "sent.pcap", "--json", "--tables", "all").result()
    tables = result["tables"]
    first, second = tables["ports"]
    frames = 2 * (1 << 20) // 4096
    assert total(tables["qpairs"], "frames_tx") == total(tables["qpairs"], "frames_rx") == frames
    for unit in ("frames", "bytes"):
        assert first[f"{unit}_tx"] == second[f"{unit}_rx"] > 0
        assert second[f"{unit}_tx"] == first[f"{unit}_rx"] > 0
    assert tables["drops"] == tables["link_events"] == []
    roce = check_capture(guest.directory / "sent.pcap")
    assert len([row for row in roce if int(row["opcode"]) <= 11]) == frames
    for row in tables["devices"]:
        assert (row["driver"], row["speed_gbps"], row["tx_queues"]) == (guest.driver, 1, 1)
        assert (row["pfc"], row["timestamps"], row["mtu"]) == ("software", "software", 9216 - 14)
    (warning,) = [text for text in result["warnings"] if NO_PFC in text]
    assert warning.startswith(f'ports "port1", "port2": {guest.driver} ')


def test_a_cable_pulled_for_a_second(guest):
    run = guest.start(*all_reduce(150, "--timeout", "500ms", *nics()))
    run.wait_for(NO_PFC)
    time.sleep(0.5)
    guest.cable("out")
    for_a_second(run)
    guest.cable("in")
    result = run.result()
    for port in ("port1", "port2"):
        down = assert_recovered(result, 150, port)
        assert f"lost its link at {down['utc']}" in run.stderr


def test_a_cable_left_out(guest):
    run = guest.start(*all_reduce(1000000, *PATIENT, *nics(link_wait_s=4)))
    run.wait_for(NO_PFC)
    guest.cable("out")
    result = run.result(1)
    assert_failed_by_link(result, "port1")
    assert NICS[0] in result["errors"][0]


def test_400g_on_a_1g_link_is_refused(guest):
    words = ("bench", "all_reduce", "--ranks", 2, "--speed", 400, *nics(), "--json")
    (error,) = guest.start(*words).result(2)["errors"]
    assert f"says 400 Gb/s, but the link of {NICS[0]} runs at 1 Gb/s; give `--speed 1`" in error


def test_long_frames_arrive_whole(guest):
    """An e1000e fills only 8 KiB of a buffer, so these come as chains."""
    config = udp_flow(fixed_packets={"packets": 100})
    config["flows"][0]["size"] = {"fixed": 9000}
    config["layer1"][0]["mtu"] = 9000
    tables = guest.start("run", config, *nics(), "--json", "--tables", "all").result()["tables"]
    (flow,) = tables["raw_flows"]
    assert (flow["frames_rx"], flow["bytes_rx"]) == (100, 100 * 9000)
    assert tables["drops"] == []


def test_two_cores_share_a_nic_without_rss(guest):
    words = ("bench", "all_reduce", "--ranks", 4, "--ports", 2, "-b", "256K", "--speed", 1)
    shared = nics(cores=[0, 1], timestamps="nic")
    result = guest.start(
        *words, *PATIENT, *shared, "--no-pfc", "--json", "--tables", "all"
    ).result()
    assert total(result["tables"]["qpairs"], "frames_rx") == 2 * 3 * (256 << 10) // 4096
    assert total(result["tables"]["cores"], "handed_off") > 0
    assert {
        (row["cores"], row["rx_queues"], row["pfc"]) for row in result["tables"]["devices"]
    } == {(2, 1, "off")}
    for effect in ("only 1 of the port's cores can poll", "arrivals are stamped in software"):
        assert sum(effect in text for text in result["warnings"]) == 1
    assert not any("PFC" in text for text in result["warnings"])


def test_the_nic_is_left_as_it_was_found(guest):
    (guest.directory / "spy.c").write_text(SPY)
    build = ["cc", "-shared", "-fPIC", "-o", "spy.so", "spy.c"]
    subprocess.run(build, cwd=guest.directory, check=True)
    words = ("run", udp_flow(), "--duration", "10ms", *nics(), "--json", "--tables", "devices")
    run = guest.start(*words, environment="LD_PRELOAD=./spy.so")
    assert run.result()["tables"]["devices"][0]["pfc"] == "off"
    asked = re.findall(r"^port 0: (.*)", run.stderr, re.MULTILINE)
    # An e1000e begins with RTE_ETH_FC_FULL, which is 3. A virtio has no pause settings.
    pauses = [] if guest.driver == "net_virtio" else ["pause 3 to 0", "pause 0 to 3"]
    assert asked == [f"mtu {9216 - 14}", *pauses, "mtu 1500"]


def test_global_pause_is_read_back(guest):
    config = udp_flow()
    config["layer1"][0]["flow_control"] = {"choice": "ieee_802_3x"}
    run = guest.start("run", config, "--duration", "10ms", *nics(), "--json", "--tables", "devices")
    device = run.result()["tables"]["devices"][0]
    lacks_it = guest.driver == "net_virtio"
    expected = ("software", None) if lacks_it else ("nic", "on")
    assert (device["pfc"], device.get("nic_global_pause")) == expected
    assert ("cannot turn on 802.3x pause" in run.stderr) == lacks_it


def test_a_sweep_warns_once(guest):
    words = ("bench", "all_reduce", "--ranks", 2, "-b", "64K", "--speed", 1, *PATIENT, *nics())
    run = guest.start(*words, "--vary", "ranks=2,2")
    run.output()
    assert run.stderr.count(NO_PFC) == 1


def test_otg_follows_the_cable_and_keeps_its_config_when_another_is_too_fast(guest):
    def post(path, body):
        options = "-s --noproxy '*' -H 'Content-Type: application/json'"
        url = f"http://127.0.0.1:8443{path}"
        return json.loads(guest.shell(f"curl {options} -d '{json.dumps(body)}' {url}"))

    def ports():
        return post("/monitor/metrics", {"choice": "port"})["port_metrics"]

    def traffic_flows():
        before = int(ports()[1]["frames_rx"])
        return wait_until(lambda: int(ports()[1]["frames_rx"]) > before + 100)

    server = guest.start("serve", "--http", "127.0.0.1:8443", *nics())
    server.wait_for("8443", stream=".out")
    post("/config", udp_flow())
    post("/control/state", {"traffic": {"flow_transmit": {"state": "start"}}})
    fast = udp_flow()
    fast["layer1"][0]["speed"] = "speed_400_gbps"
    assert "runs at 1 Gb/s" in post("/config", fast)["errors"][0]
    assert traffic_flows()
    for way, state in (("out", "down"), ("in", "up")):
        guest.cable(way)
        wait_until(lambda state=state: {port["link"] for port in ports()} == {state})
    assert traffic_flows()
