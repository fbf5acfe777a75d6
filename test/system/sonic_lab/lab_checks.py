"""Run by test_sonic_plugin.py in a pytest of its own, with the plug-in loaded.

They call what sonic-mgmt's tests call, on contrib/sonic/testbed.json.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import snappi
from ixnetwork_restpy.assistants.statistics.statviewassistant import StatViewAssistant

from otg_client import Lab, delayed, udp_fields


@pytest.fixture(scope="module")
def api():
    return snappi.api(location="https://a-label:443", ext="ixnetwork")


@pytest.fixture
def lab(api):
    lab = Lab(api, [10, 10])
    for number, port in enumerate(lab.config.ports, 1):
        port.location = f"rocemu/{number}"
    return lab


def run(lab, seconds=1):
    lab.apply()
    lab.transmit("start")
    time.sleep(seconds)


def words(duthost, command):
    return duthost.shell(command)["stdout"].split()


def test_tester_sleeps_in_virtual_time(lab):
    lab.udp("slow", 0, 1, frames=3000).rate.pps = 1
    run(lab, 3001)
    (row,) = StatViewAssistant(lab.api._ixnetwork, "Traffic Item Statistics").Rows
    assert (row["Traffic Item"], row["Tx Frames"], row["Rx Frames"]) == ("slow", "3000", "3000")
    ports = StatViewAssistant(lab.api._ixnetwork, "Port Statistics")
    assert [dict(zip(ports.ColumnHeaders, row, strict=True)) for row in ports.Rows.RawData] == list(
        ports.Rows
    )
    assert [(row["Stat Name"], row["CRC Errors"]) for row in ports.Rows] == [
        ("rocemu/1", "0"),
        ("rocemu/2", "0"),
    ]
    with pytest.raises(ValueError, match='no view "Flow Statistics"'):
        StatViewAssistant(lab.api._ixnetwork, "Flow Statistics")


def test_sleeps_of_two_threads_may_overlap(lab):
    def short_sleeps():
        while not long_sleep.done():
            time.sleep(0.001)

    lab.udp("data", 0, 1, frames=500_000).rate.pps = 1000
    with ThreadPoolExecutor() as pool:
        run(lab)
        long_sleep = pool.submit(lambda: time.sleep(500))
        pool.submit(short_sleeps).result()
        long_sleep.result()
    assert lab.flows()["data"].frames_rx == 500_000


def test_tester_names_the_dscp_of_each_roce_stream(lab, tmp_path):
    lab.receiver(1)
    lab.peer(0, lab.address(1))
    lab.roce("writes", 0)
    lab.peers[0].qps[0].connection_type.reliable_connection.dscp = 4
    lab.apply()
    streams = lab.api._ixnetwork.Traffic.find().RoceV2Traffic.find().RoceV2Stream.find()
    assert [(stream.Name, stream.IpDscp) for stream in streams] == [("writes", 4)]
    lab.api._ixnetwork.SaveConfig(Arg1=str(tmp_path / "saved.ixncfg"))
    assert len(json.loads((tmp_path / "saved.json").read_text())["ports"]) == 2


def test_tester_applies_weighted_sizes(lab):
    lab.udp("mix", 0, 1, frames=4000)
    lab.apply()
    traffic = lab.api._ixnetwork.Traffic
    for item in traffic.TrafficItem.find():
        size = item.ConfigElement.find()[0].FrameSize
        size.Type = "weightedPairs"
        size.WeightedPairs = ["100", "3", "500", "1"]
        with pytest.raises(AttributeError):
            size.RandomMax = 9
    traffic.TrafficItem.find().Generate()
    traffic.Apply()
    lab.transmit("start")
    time.sleep(1)
    assert lab.flows()["mix"].bytes_rx / 4000 == pytest.approx(200, abs=15)


def test_tester_slices_a_capture_that_is_running(lab):
    lab.udp("data", 0, 1, frames=3)
    lab.capture_on(1)
    lab.apply()
    lab.set_port("capture", "start")
    ixnetwork = lab.api._ixnetwork
    ixnetwork.Vport.find().Capture.find(HardwareEnabled=True).SliceSize = 48
    ixnetwork.Traffic.Apply()
    ixnetwork.Traffic.TrafficItem.find().StartStatelessTrafficBlocking()
    time.sleep(1)
    assert udp_fields(lab.captured(1), "frame.cap_len") == [["48"]] * 3


def test_counters_outlast_a_config_until_they_are_cleared(lab, duthost):
    duthost.command("sudo sonic-clear queuecounters \n")
    duthost.command("pfcstat -c")
    lab.udp("data", 0, 1, dscp=46, frames=1500, size=200)
    lab.pause("pause", 1, priority=4, frames=7)
    run(lab)
    duthost.command("sonic-clear counters")
    run(lab)
    queue = "show queue counters Ethernet4 | sed -n '/UC5/p'"
    assert words(duthost, queue)[:5] == ["Ethernet4", "UC5", "3,000", "600,000", "0"]
    pauses = "show pfc counters | sed -n '/Port Rx/,/^$/p' | grep Ethernet4"
    assert words(duthost, pauses)[1:] == ["0", "0", "0", "0", "14", "0", "0", "0"]
    ports = json.loads(duthost.shell("portstat -ji Ethernet0,Ethernet8")["stdout"])
    assert (ports["Ethernet0"]["STATE"], ports["Ethernet0"]["RX_OK"]) == ("U", "1,501")  # and ARP
    assert (ports["Ethernet8"]["STATE"], ports["Ethernet8"]["RX_OK"]) == ("D", "0")
    delete = lab.api.config_delete()
    delete.config_delete_list.add().flows = ["pause"]
    lab.api.delete_config(delete)
    assert words(duthost, queue)[2] == "3,000"
    duthost.command("sonic-clear queuecounters")
    queues = json.loads(duthost.shell("show queue counters --json")["stdout"])
    assert queues["Ethernet4"]["UC5"]["totalpacket"] == "0"


def test_the_watchdog_is_stopped_and_loaded_again(lab, duthost):
    delayed(lab.udp("data", 0, 1, dscp=3, frames=50), 100)
    lab.pause("storm", 1, pps=1000, frames=400)
    table = duthost.get_running_config_facts()["PFC_WD"]
    assert table["Ethernet4"]["detection_time"] == "200"
    duthost.shell("sudo pfcwd stop")
    run(lab)
    assert lab.flows()["data"].frames_rx == 50

    duthost.copy(content=json.dumps({"PFC_WD": table}), dest="saved")
    duthost.shell("config load saved -y")
    run(lab)
    stats = words(duthost, "show pfcwd stats | grep Ethernet4:3")
    assert stats[:4] == ["Ethernet4:3", "operational", "1/1", "0/50"]
    oid = words(duthost, "sonic-db-cli COUNTERS_DB HGET COUNTERS_QUEUE_NAME_MAP Ethernet4:3")[0]
    drops = f"sonic-db-cli COUNTERS_DB HGET COUNTERS:{oid} SAI_QUEUE_STAT_DROPPED_PACKETS"
    assert words(duthost, drops) == ["50"]


@pytest.mark.parametrize("attempt", ["first", "after the first one's changes were undone"])
def test_ecn_and_buffer_commands_reach_the_switch(duthost, attempt):
    def state():
        tables = duthost.config_facts(source="running")["ansible_facts"]
        return (
            tables["WRED_PROFILE"]["AZURE_LOSSLESS"]["green_min_threshold"],
            tables["BUFFER_PROFILE"]["ingress_lossless_profile"]["dynamic_th"],
            [name for name, queue in tables["QUEUE"]["Ethernet0"].items() if len(queue) > 1],
        )

    assert state() == ("1048576", "-3", ["3", "4"])
    duthost.shell("sudo ecnconfig -p AZURE_LOSSLESS -gmin 5000")
    duthost.shell("sudo mmuconfig -p ingress_lossless_profile -a 3")
    duthost.shell("sudo ecnconfig -q 1 on")
    for port in ("Ethernet0", "Ethernet4", "Ethernet8", "Ethernet12"):
        duthost.shell(f'sonic-db-cli CONFIG_DB hdel "QUEUE|{port}|4" wred_profile')
    assert state() == ("5000", "3", ["1", "3"])


def test_what_the_switch_cannot_do_is_named(lab, duthost):
    with pytest.raises(pytest.skip.Exception, match="no command `reboot`"):
        duthost.shell("sudo reboot")
    for rest in ("tee counters.txt", "grep Rx > counters.txt", "grep Rx || true"):
        with pytest.raises(pytest.skip.Exception, match="no command"):
            duthost.shell(f"show pfc counters | {rest}")
    assert duthost.shell("show queue counters Ethernet1", module_ignore_errors=True)["failed"]
    with pytest.raises(Exception, match="no port Ethernet1"):
        duthost.shell("show queue counters Ethernet1")
    with pytest.raises(Exception, match="kmin_bytes must not be more"):
        duthost.shell("ecnconfig -p AZURE_LOSSLESS -gmax 1")
    duthost.shell('sonic-db-cli CONFIG_DB hdel "QUEUE|Ethernet0|3" wred_profile')
    with pytest.raises(pytest.skip.Exception, match="only some of its ports"):
        lab.apply()


def test_the_lab_is_described(duthosts, localhost, rand_one_dut_hostname, enum_dut_lossless_prio):
    assert enum_dut_lossless_prio in ("rocemu-switch|3", "rocemu-switch|4")
    links = localhost.conn_graph_facts()["ansible_facts"]["device_conn"]
    link = links[duthosts[rand_one_dut_hostname].hostname]["Ethernet4"]
    assert (link["peerport"], link["speed"]) == ("Port2", "10000")
