"""Test ports that are cabled to one another in virtual time, with no switch."""

import pytest

from harness import fabric, total
from otg_client import Lab, delayed, serving, wait_for

CABLE = {"kind": "cable"}
PAIR = ("bench", "broadcast", "--ranks", 2)


def cable(**settings):
    return fabric(topology=CABLE, **settings)


def stream(name, source, destination, frames):
    ethernet = {"src": {"value": "02:00:00:00:00:01"}, "dst": {"value": "02:00:00:00:00:02"}}
    return {
        "name": name,
        "tx_rx": {"port": {"tx_name": source, "rx_names": [destination]}},
        "packet": [{"ethernet": ethernet}, {"ipv4": {}}, {"udp": {}}],
        "size": {"fixed": 105},  # a microsecond at 1 Gb/s
        "rate": {"percentage": 100},
        "duration": {"fixed_packets": {"packets": frames}},
        "metrics": {"enable": True},
    }


def ports(names, *flows):
    return {
        "ports": [{"name": name, "location": name} for name in names],
        "layer1": [{"name": "l", "port_names": list(names), "speed": "speed_1_gbps"}],
        "flows": list(flows),
    }


@pytest.mark.parametrize("delay_ns", [500, 7000])
def test_a_transfer_takes_its_frames_and_one_round_trip(rocemu, delay_ns):
    words = (*PAIR, "-b", "8K", "--testbed", cable(link_delay_ns=delay_ns))
    tables = rocemu.tables("flows,switch_ports,diagnosis", *words)
    first, last, ack = 4096 + 98, 4096 + 82, 86  # bytes on the wire
    expected_ns = (first + last + ack) * 8 / 400 + 2 * delay_ns
    assert tables["flows"][0]["completion_time_ms"] == pytest.approx(expected_ns / 1e6)
    assert not tables.get("switch_ports")


@pytest.mark.parametrize("threads", [1, 3])
def test_frames_reach_only_the_partner(rocemu, threads):
    flows = stream("ab", "a", "b", 100), stream("dc", "d", "c", 50), stream("bc", "b", "c", 7)
    words = ("run", ports("abcd", *flows), "--testbed", cable(), "--threads", threads)
    rows = rocemu.tables("raw_flows", *words)["raw_flows"]
    assert [row["frames_rx"] for row in rows] == [100, 50, 0]


def test_two_ports_of_one_rank_may_share_a_cable(rocemu):
    """They run as one shard, which then sends to itself."""
    config = rocemu.config("all_reduce", "--ranks", 2, "--xpus-per-host", 2, "-b", "1M")
    config["flows"] = [stream("f", "port1", "port2", 5000), stream("g", "port2", "port1", 5000)]
    rows = rocemu.tables("raw_flows", "run", config, "--testbed", cable())["raw_flows"]
    assert [row["frames_rx"] for row in rows] == [row["frames_tx"] for row in rows]
    assert total(rows, "frames_rx") == 10000


def test_a_fault_loses_what_is_sent_while_it_lasts(rocemu):
    faults = [
        {"at_ns": 100_500, "action": "down", "port": "b"},
        {"at_ns": 300_500, "action": "up", "port": "b"},
    ]
    words = ("run", ports("ab", stream("f", "a", "b", 1000)), "--testbed", cable(faults=faults))
    tables = rocemu.tables("raw_flows,faults,drops", *words)
    assert tables["raw_flows"][0]["frames_rx"] == 800
    assert tables["faults"][0]["frames_lost"] == 200
    (drop,) = tables["drops"]
    assert (drop["place"], drop["reason"], drop["frames"]) == (
        "cable from a to b",
        "link_down",
        200,
    )


def test_a_lossy_cable_loses_its_share(rocemu):
    lossy = cable(faults=[{"action": "loss", "port": "a", "loss": 0.1}])
    words = ("run", ports("ab", stream("f", "a", "b", 10000)), "--testbed", lossy)
    tables = rocemu.tables("raw_flows,drops", *words)
    lost = 10000 - tables["raw_flows"][0]["frames_rx"]
    assert lost == total(tables["drops"], "frames") == pytest.approx(1000, abs=5 * 30)


def test_a_pause_stops_the_other_port_and_either_end_takes_the_link_down(rocemu):
    with serving(rocemu, "--testbed", cable()) as server:
        lab = Lab(server.api("grpc"), [1, 1], subnets=False)
        delayed(lab.udp("data", 0, 1, frames=100), 1000)
        lab.pause("pause", 1, pps=1000)
        lab.apply()
        assert lab.neighbours()[0].link_layer_address == "02:00:00:00:00:02"
        lab.transmit("start")
        wait_for(lambda: lab.flows()["pause"].frames_tx > 50)
        assert lab.flows()["data"].frames_tx == 0
        lab.transmit("stop", "pause")
        assert lab.received("data", 100).frames_rx == 100

        lab.set_port("link", "down", "p0", "p1")
        lab.set_port("link", "up", "p0")
        lab.transmit("start", "data")
        wait_for(lambda: lab.flows()["data"].frames_tx == 100)
        assert lab.flows()["data"].frames_rx == 0


def test_topo_and_predict_know_the_cable(rocemu):
    config = rocemu.config(*PAIR[1:], "-b", "64M")
    views = ("--view", "physical,logical,load,deadlock,order", "--route", "0,1")
    tables = rocemu.json("topo", config, "--testbed", cable(), *views)["tables"]
    assert [(row["port"], row["cabled_to"]) for row in tables["nics"]] == [
        ("port1", "port2"),
        ("port2", "port1"),
    ]
    assert [(row["from"], row["to"]) for row in tables["links"]] == [("port1", "port2")]
    (row,) = rocemu.json("predict", config, "--testbed", cable())["tables"]["prediction"]
    line_ms = (64 << 20) / 4096 * 4178 * 8 / 400e6
    assert row["completion_time"] == pytest.approx(line_ms, rel=0.01)


@pytest.mark.parametrize("command", ["run", "check", "topo", "predict"])
def test_ranks_on_different_cables_have_no_path(rocemu, command):
    config = rocemu.config("all_reduce", "--ranks", 4)
    done = rocemu(command, config, "--testbed", cable(), status=2)
    assert "no path leads from port" in done.stderr


def test_what_a_cable_cannot_do_is_refused(rocemu):
    def refusal(config, **settings):
        return rocemu("run", config, "--testbed", cable(**settings), status=2).stderr

    pair = ports("ab", stream("f", "a", "b", 1))
    assert "leaves port c with no partner" in refusal(ports("abc", *pair["flows"]))
    assert "fabric.ecn: is a setting of switches" in refusal(pair, ecn=False)
    assert "there is no switch" in refusal(pair, faults=[{"action": "down", "switch": "switch"}])
    pair["layer1"][0]["port_names"] = ["a"]
    assert "cannot join port a at 1 Gb/s to port b at" in refusal(pair)
