"""Fast-forward, against arithmetic and against the same run with every frame simulated."""

import json

import pytest

from harness import RING, ROOT, SHARED, fabric, needs_shared, total
from otg_client import Lab, serving, udp_fields, wait_for
from raw_flows import between, config, counter, device, flow, records, value
from test_api_switch import call
from workloads import as_mix, leaf_spine, point_to_point, tenant

MIB = 1 << 20
FRAMES_AND_BYTES = ("frames_", "bytes_", "roce_v2_", "messages_", "ack_rx", "ack_tx", "pause_")


def both(rocemu, tables, *words):
    """The exact tables, those with fast-forward, and the share of frames that it skipped."""
    words = [*words, "--tables", f"{tables},ports"]
    exact, skipping = rocemu.json(*words), rocemu.json(*words, "--fast-forward")
    assert exact["verdict"]["frames_skipped"] == 0
    sent = total(skipping["tables"]["ports"], "frames_tx")
    return exact["tables"], skipping["tables"], skipping["verdict"]["frames_skipped"] / sent


def counts(rows):
    return [{k: v for k, v in row.items() if k.startswith(FRAMES_AND_BYTES)} for row in rows]


def column(tables, table, name):
    return [row[name] for row in tables[table]]


def assert_switches_balance(tables):
    """Each link's two ends count the same frames, and the switches keep none."""
    ports, switches = tables["ports"], tables["switch_ports"]
    assert total(switches, "frames_rx") == total(switches, "frames_tx")
    assert total(switches, "bytes_rx") == total(switches, "bytes_tx")
    assert total(ports, "bytes_tx") == total(ports, "bytes_rx")
    assert total(switches, "ecn_marks") == total(ports, "ecn_ce_rx")
    facing = {row["peer"]: row for row in switches}
    for port in ports:
        own = facing[port["port_name"]]
        assert (own["frames_rx"], own["bytes_tx"]) == (port["frames_tx"], port["bytes_rx"])


@pytest.mark.parametrize(
    "words",
    [
        "all_reduce --ranks 3 -b 96M",
        "all_reduce --ranks 2 -b 32M --mtu 1024 --qps 3 --verb send --ipv6 --vlan 7",
        "alltoall --ranks 3 -b 96M --message-size 9001 --routed",
        "broadcast --ranks 2 -b 64M --message-size 64M --speed 100",
        "broadcast --ranks 2 -b 16M --message-size 1000",
    ],
)
def test_uncongested_runs_keep_their_times_and_every_count(rocemu, words):
    names = "summary,qpairs,switch_ports"
    exact, skipping, share = both(rocemu, names, "bench", *words.split())
    assert share > 0.6
    assert column(skipping, "summary", "completion_time") == pytest.approx(
        column(exact, "summary", "completion_time"), rel=1e-3
    )
    for table in ("ports", "qpairs", "switch_ports"):
        assert counts(skipping[table]) == counts(exact[table])
    assert column(skipping, "qpairs", "rtt_ns") == pytest.approx(
        column(exact, "qpairs", "rtt_ns"), rel=0.05
    )
    assert total(skipping["qpairs"], "rate_limited_us") == 0


def test_a_terabyte_takes_the_time_of_its_frames(rocemu):
    """Its PSNs wrap sixteen times, and the last frames are really sent and checked."""
    size = 1 << 40
    result = rocemu.json(
        "bench", "broadcast", "--ranks", 2, "-b", size, "--fast-forward", "--tables", "all"
    )
    frames, messages = size // 4096, size // (128 * 1024)
    wire_bytes = frames * (4096 + 62 + 20) + messages * 16
    tables = result["tables"]
    assert tables["summary"][0]["completion_time"] == pytest.approx(wire_bytes * 20e-9, rel=1e-5)
    assert total(tables["ports"], "roce_v2_data_frames_rx") == frames
    assert total(tables["ports"], "roce_v2_ack_rx") == messages
    assert result["verdict"]["fast_forward"] is True
    assert 0.999 * (frames + messages) < result["verdict"]["frames_skipped"] < frames + messages
    assert not tables["drops"]


@needs_shared
@pytest.mark.unsanitized
def test_the_sample_delivers_all_its_frames(rocemu):
    path = SHARED / "otg/sample-32-ranks.json"
    workload = json.loads(path.read_text())["collective_communications"]["workload"]
    sizes = map(int, workload["single_collective"]["datasizes"]["list"]["size_bytes"])
    ports = rocemu.tables("ports", "run", path, "--fast-forward")["ports"]
    assert set(column({"p": ports}, "p", "roce_v2_data_frames_rx")) == {
        10 * sum(2 * size * 31 // 32 // 1024 for size in sizes)
    }


@pytest.mark.parametrize(
    ("words", "testbed"),
    [
        ("gather --ranks 5 -b 640M --transport mrc", fabric(trim=True)),
        ("gather --ranks 9 -b 3G", fabric()),
        ("all_reduce --ranks 4 -b 128M --transport mrc", fabric(topology=leaf_spine(2, 3))),
        ("broadcast --ranks 2 -b 512M --cc hpcc", fabric()),
        ("broadcast --ranks 2 -b 128M --cc swift", fabric(topology={"kind": "single"})),
    ],
)
def test_estimated_runs_stay_close_and_balance(rocemu, words, testbed):
    names = "summary,switch_ports,drops"
    exact, skipping, share = both(rocemu, names, "bench", *words.split(), "--testbed", testbed)
    assert share > 0.3
    assert column(skipping, "summary", "completion_time") == pytest.approx(
        column(exact, "summary", "completion_time"), rel=0.02
    )
    assert column(skipping, "ports", "roce_v2_data_frames_rx") == column(
        exact, "ports", "roce_v2_data_frames_rx"
    )
    assert not skipping["drops"]
    if not total(skipping["switch_ports"], "trimmed"):
        assert_switches_balance(skipping)


def two_tenants(rocemu, pairs, size, repeats):
    """A long transfer from rank 0 to rank 1, beside short ones that keep starting."""
    short = point_to_point(pairs, size, repeat_count={"exact_count": repeats}, repeat_delay=100)
    return as_mix(
        rocemu.config("all_reduce", "--ranks", 4),
        tenant("long", {"all": range(4)}, point_to_point([(0, 1)], 256 * MIB)),
        tenant("short", {"all": range(4)}, short),
    )


def test_a_group_is_skipped_while_another_runs_frame_by_frame(rocemu):
    mix = two_tenants(rocemu, [(2, 3)], 65536, 40)
    exact, skipping, share = both(rocemu, "iteration", "run", mix)
    assert share > 0.9
    assert column(skipping, "iteration", "collective_completion_time_ms") == pytest.approx(
        column(exact, "iteration", "collective_completion_time_ms"), rel=1e-4
    )


def test_a_flow_that_joins_ends_the_skip(rocemu):
    """Both leave by one port, so each short transfer takes twice the time of its frames."""
    mix = two_tenants(rocemu, [(0, 2)], 2 * MIB, 20)
    exact, skipping, share = both(rocemu, "iteration", "run", mix)
    assert share > 0.25
    times = [
        sorted(column(each, "iteration", "collective_completion_time_ms"))
        for each in (exact, skipping)
    ]
    assert times[1] == pytest.approx(times[0], rel=0.02)
    assert times[1][10] == pytest.approx(2 * 512 * 4178 * 20e-9, rel=0.05)


@pytest.mark.parametrize(
    "needs_frames",
    [
        ["--pcap", "all.pcap", "--overwrite"],
        ["--set", "fabric.loss=1e-9"],
        ["--testbed", fabric(topology=leaf_spine(2, 2), balance="flowlet")],
        ["--set", 'nic.slow_receivers=[{"location":"2","drain_gbps":500}]'],
    ],
)
def test_what_needs_frames_gets_them_and_the_exact_results(rocemu, needs_frames):
    words = ["bench", "broadcast", "--ranks", 2, "-b", "2M", "--mtu", 256, *needs_frames]
    exact, skipping, share = both(rocemu, "summary,qpairs", *words)
    assert (share, skipping) == (0, exact)
    if "--pcap" in needs_frames:
        captured = list(records((rocemu.directory / "all.pcap").read_bytes()))
        assert len(captured) == total(exact["ports"], "frames_tx")


def test_impairments_need_frames(rocemu):
    exact, skipping, share = both(rocemu, "qpairs", "run", ROOT / "conf/packet-drop.json")
    assert (share, skipping) == (0, exact)


def test_a_fault_meets_frames_on_the_link(rocemu):
    faults = [
        {"at_ns": 1_000_000, "action": "down", "port": "port1"},
        {"at_ns": 1_200_000, "action": "up", "port": "port1"},
    ]
    words = ["bench", "broadcast", "--ranks", 2, "-b", "256M", "--timeout", "1ms"]
    exact, skipping, share = both(
        rocemu, "summary,drops", *words, "--testbed", fabric(faults=faults)
    )
    assert share > 0.7
    assert total(skipping["drops"], "frames") == pytest.approx(
        total(exact["drops"], "frames"), abs=2
    )
    assert column(skipping, "summary", "completion_time") == pytest.approx(
        column(exact, "summary", "completion_time"), rel=1e-3
    )


def test_threads_and_series_change_nothing(rocemu):
    words = ["bench", "reduce_scatter", "--ranks", 8, "-b", "64M", "--mtu", 1024, "--fast-forward"]
    plain = rocemu.tables("summary,ports", *words)
    sampled = rocemu.tables("summary,ports,port_series", *words, "--threads", 2, "--series", "50us")
    series = sampled.pop("port_series")
    assert sampled == plain
    rates = [row["tx_gbps"] for row in series if 0.05 < row["time_ms"] < 1]
    assert rates == pytest.approx([400 * 1086 / 1106] * 8 * 19, rel=0.05)


def udp(name, sender, receiver, percent, dscp=0, ecn=0, **more):
    ip = ("ipv4", {"priority": {"dscp": {"phb": value(dscp), "ecn": value(ecn)}}})
    ports = ("udp", {"src_port": counter(5000, 1, 1000)})
    fields = {
        "tx_rx": between([sender], [receiver]),
        "rate": {"percentage": percent},
        "duration": {"fixed_seconds": {"seconds": 0.004, "delay": {"microseconds": 50}}},
    }
    return flow(name, "ethernet", ip, ports, size=1024) | fields | more


def storm(rate, seconds):
    pause = ("pfcpause", {"class_enable_vector": value(8), "pause_class_3": value(65535)})
    fields = {"tx_rx": {"port": {"tx_name": "b"}}, "rate": rate}
    return flow("storm", pause, size=64, duration={"fixed_seconds": {"seconds": seconds}}) | fields


def raw_config(*flows):
    what = config(*flows, ports="abc", devices=[device(n + 1, p) for n, p in enumerate("abc")])
    what["layer1"][0]["flow_control"] = {"choice": "ieee_802_1qbb"}
    return what


@pytest.mark.parametrize(
    "flows",
    [
        [udp("x", 1, 2, 100), udp("y", 2, 1, 30, duration={"fixed_packets": {"packets": 9999}})],
        [udp("x", 1, 2, 40), udp("y", 3, 2, 60), udp("slight", 2, 3, 0.05)],
        [udp("x", 1, 2, 100), udp("y", 1, 3, 100)],
        [udp("x", 1, 2, 50, 24), udp("y", 1, 2, 50), storm({"pps": 10_000}, 0.005)],
        [udp("x", 1, 2, 50, 24), udp("y", 3, 2, 50), storm({"percentage": 10}, 0.005)],
    ],
)
def test_raw_flows_keep_their_counts(rocemu, flows):
    words = ["run", raw_config(*flows), "--testbed", fabric(buffer_bytes=2 * MIB)]
    exact, skipping, share = both(rocemu, "raw_flows,switch_ports", *words)
    assert share > 0.5
    for table in ("raw_flows", "ports", "switch_ports"):
        for own, expected in zip(counts(skipping[table]), counts(exact[table]), strict=True):
            assert own == pytest.approx(expected, rel=5e-4)
    for own, expected in zip(skipping["raw_flows"], exact["raw_flows"], strict=True):
        assert own["frames_tx"] - own["frames_rx"] == expected["frames_tx"] - expected["frames_rx"]


@pytest.mark.parametrize("ecn", [0, 1])
def test_a_queue_that_grows_slowly_still_overflows(rocemu, ecn):
    """Marks change nothing, as no raw flow slows down for them."""
    flows = raw_config(udp("x", 1, 2, 50.2, ecn=ecn), udp("y", 3, 2, 50, ecn=ecn))
    marking = {"kmin_bytes": 2000, "kmax_bytes": 4000, "pmax": 1}
    words = ["run", flows, "--testbed", fabric(buffer_bytes=65536, ecn=marking)]
    exact, skipping, _ = both(rocemu, "raw_flows,drops", *words)
    assert total(exact["drops"], "frames") > 0
    assert skipping == exact


def test_a_slightly_slow_link_among_sprayed_paths_still_overflows(rocemu):
    slow = {"action": "slow", "speed_gbps": 199, "link": ["leaf0", "spine0"]}
    topology = leaf_spine(2, 2, link_gbps=200)
    testbed = fabric(topology=topology, balance="spray", buffer_bytes=262144, faults=[slow])
    words = ["broadcast", "--ranks", 2, "-b", "128M", "--rx-reordering", "--no-pfc", "--cc", "none"]
    exact, skipping, _ = both(rocemu, "summary,drops", "bench", *words, "--testbed", testbed)
    assert total(exact["drops"], "frames") > 0
    assert skipping == exact


def test_acks_load_the_link_of_a_flow_that_goes_the_other_way(rocemu):
    """Each frame of the first flow draws an ACK, which takes 8% of the second one's link."""
    small = tenant("small", {"all": range(4)}, point_to_point([(0, 2)], 32 * MIB))
    small["workloads"][0]["transport"] = {"rocev2": {"rdma_message_size": 1024}}
    large = tenant("large", {"all": range(4)}, point_to_point([(3, 1)], 32 * MIB))
    mix = as_mix(rocemu.config("all_reduce", "--ranks", 4), small, large)
    testbed = fabric(topology=leaf_spine(2, 1, link_gbps=400))
    exact, skipping, _ = both(rocemu, "iteration", "run", mix, "--testbed", testbed)
    assert column(skipping, "iteration", "collective_completion_time_ms") == pytest.approx(
        column(exact, "iteration", "collective_completion_time_ms"), rel=0.005
    )


def test_frames_that_waited_out_a_storm_do_not_set_the_latency_of_skipped_ones(rocemu):
    flows = raw_config(udp("x", 1, 2, 90, 24), storm({"pps": 10_000}, 0.0005))
    flows["flows"][0]["duration"]["fixed_seconds"]["seconds"] = 0.02
    flows["flows"][0]["metrics"] = {"enable": True, "latency": {"enable": True}}
    words = ["run", flows, "--testbed", fabric(buffer_bytes=2 * MIB)]
    exact, skipping, share = both(rocemu, "raw_flows", *words)
    assert share > 0.5
    assert skipping["raw_flows"][0]["avg_latency_ns"] == pytest.approx(
        exact["raw_flows"][0]["avg_latency_ns"], rel=0.02
    )


def test_a_pause_that_lapses_is_simulated(rocemu):
    """Each pause lasts 335 us at 100G, and one comes every millisecond."""
    flows = raw_config(udp("x", 1, 2, 100, 24), storm({"pps": 1000}, 0.004))
    words = ["run", flows, "--testbed", fabric(buffer_bytes=MIB)]
    exact, skipping, _ = both(rocemu, "raw_flows", *words)
    assert column(skipping, "raw_flows", "frames_rx") == pytest.approx(
        column(exact, "raw_flows", "frames_rx"), rel=1e-3
    )


@pytest.mark.threaded
def test_a_served_storm_leaves_the_other_priority_at_line_rate(rocemu):
    frames = int(400e9 / 8 / 1044 / 2)  # half a second of the line
    with serving(rocemu, "--fast-forward") as server:
        lab = Lab(server.api("grpc"), [400] * 2)
        lab.udp("paused", 0, 1, frames=frames)
        lab.udp("free", 0, 1, dscp=0, frames=frames)
        lab.pause("storm", 1)
        lab.apply()
        lab.transmit("start", "storm")
        wait_for(lambda: lab.flows("storm")["storm"].frames_tx > 1)
        lab.transmit("start", "paused", "free")
        free = lab.received("free", frames)
        assert lab.flows("paused")["paused"].frames_rx == 0
        lab.transmit("stop", "storm")
        paused = lab.received("paused", frames)
    assert (free.frames_tx, free.frames_rx, paused.frames_tx, paused.frames_rx) == (frames,) * 4
    seconds = (free.timestamps.last_timestamp_ns - free.timestamps.first_timestamp_ns) / 1e9
    assert seconds == pytest.approx(0.5, rel=0.005)


@pytest.mark.threaded
def test_captures_before_and_after_a_skip_differ_by_the_frames_counted(rocemu):
    def captured_psns():
        lab.set_port("capture", "stop", "p1")
        fields = udp_fields(lab.captured(1), "infiniband.bth.opcode", "infiniband.bth.psn")
        return [int(psn) for opcode, psn in fields if int(opcode) < 4]

    def frames_skipped():
        return int(call(server, "GET", "/rocemu/clock")["frames_skipped"])

    with serving(rocemu, "--fast-forward") as server:
        lab = Lab(server.api("grpc"), [100] * 2)
        lab.peer(0, lab.address(1))
        lab.roce("flow", 0, percent=1)
        lab.receiver(1)
        lab.capture_on(1)
        lab.config.captures[0].packet_size = 64
        lab.config.captures[0].overwrite = False
        lab.apply()
        lab.set_port("capture", "start", "p1")
        lab.transmit("start")
        wait_for(lambda: lab.qps()["flow"].data_frames_rx > 0)
        assert frames_skipped() == 0
        first = captured_psns()[0]
        wait_for(lambda: frames_skipped() > 1000)
        lab.set_port("capture", "start", "p1")
        before = lab.qps()["flow"].data_frames_rx
        wait_for(lambda: lab.qps()["flow"].data_frames_rx > before + 10)
        row = lab.drain()[0]["flow"]
        last = captured_psns()[-1]
    assert row.data_frames_tx == row.data_frames_rx == 256 * row.message_complete_rx
    assert (last - first + 1) % (1 << 24) == row.data_frames_rx


def test_the_testbed_turns_it_on_and_results_files_say_so(rocemu):
    testbed = fabric(topology={"kind": "cable"}, fast_forward=True)
    words = ["bench", "broadcast", "--ranks", 2, "-b", "64M", "--testbed", testbed]
    verdict = rocemu.json(*words, "--out", "run.db")["verdict"]
    assert verdict["fast_forward"] is True
    assert 15000 < verdict["frames_skipped"] < 16384 + 512
    assert rocemu.json("report", "run.db")["verdict"] == verdict
    assert "with fast-forward" in rocemu("report", "run.db").stdout.splitlines()[0]


@pytest.mark.parametrize("command", [["bench", "broadcast", "--ranks", 2], ["serve"]])
def test_devices_refuse_it(rocemu, command):
    done = rocemu(*command, "--testbed", RING, "--fast-forward", status=2)
    assert "--fast-forward is for virtual time" in done.stderr


def test_a_qualification_refuses_it(rocemu):
    done = rocemu("qualify", "--testbed", fabric(fast_forward=True), status=2)
    assert "fabric.fast_forward: a qualification judges" in done.stderr
