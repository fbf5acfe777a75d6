"""Each cause is planted in several ways. The first row must name it, and its advice must help."""

import json
import re
import shlex

import pytest

from harness import RING, ROOT, fabric
from workloads import (
    MIB,
    as_mix,
    bindings,
    collective,
    leaf_spine,
    on_hosts,
    single,
    tenant,
    with_credits,
)

FAT_TREE = {"kind": "fat_tree", "k": 4}
UPLINK = r"leaf\d port \d+ to spine\d|spine\d port \d+ to leaf\d"
FAT_TREE_LINK = r"(edge|agg|core)\d port \d to (edge|agg|core)\d"
HALVING = "all_reduce_vector_halving_doubling"
TIMES = "sending resending port_wait paced rate_limited paused window_wait ack_wait timeout_wait"
TIMES = [f"{name}_us" for name in [*TIMES.split(), "work_wait"]]


def fault(action, **fields):
    return [{"at_ns": 0, "action": action, **fields}]


def slow_receiver(gbps):
    return {"slow_receivers": [{"location": "2", "drain_gbps": gbps}]}


def measure(rocemu, *words):
    """The least `ideal` of any size or operation, and the diagnosis."""
    tables = rocemu.tables("summary,diagnosis", *words)
    ideal = min((row.get("ideal", row.get("ideal_pct")) for row in tables["summary"]), default=None)
    return ideal, tables["diagnosis"]


def check_first(rows, cause, place):
    assert rows[0]["cause"] == cause, rows
    assert re.fullmatch(place, rows[0]["place"]), rows[0]
    shares = [row["share"] for row in rows]
    assert shares == sorted(shares, reverse=True)
    assert 90 < sum(shares) < 100.001
    assert len({row["cause"] for row in rows}) == len(rows)


# The cause, its place, the flags of `bench`, and the testbed.
PLANTED = {
    "thin uplinks": (
        *("oversubscription", UPLINK, "alltoall --ranks 32 -b 16M"),
        fabric(topology=leaf_spine(4, 2)),
    ),
    "a ratio in the testbed": (
        *("oversubscription", UPLINK, f"{HALVING} --ranks 16 -b 16M --cc none"),
        fabric(topology=leaf_spine(4, 1, oversubscription=4)),
    ),
    "one slow uplink": (
        "oversubscription",
        r"leaf0 port 2 to spine1|spine1 port 1 to leaf0",
        "alltoall --ranks 8 -b 8M --qps 8 --cc none",
        fabric(
            topology=leaf_spine(2, 4), faults=fault("slow", link=["leaf0", "spine1"], speed_gbps=50)
        ),
    ),
    "a slow link that recovers": (
        *("oversubscription", UPLINK, "alltoall --ranks 8 -b 16M --qps 8 --cc none"),
        fabric(
            topology=leaf_spine(2, 4),
            faults=fault("slow", switch="spine1", speed_gbps=50)
            + [{"at_ns": 600000, "action": "up", "switch": "spine1"}],
        ),
    ),
    "one flow on a slow link": (
        *("oversubscription", UPLINK, "all_reduce -b 8M --cc none"),
        fabric(topology=leaf_spine(2, 2), faults=fault("slow", switch="leaf0", speed_gbps=10)),
    ),
    "a thin dimension": (
        *("oversubscription", r"s\d port 3 to s\d", f"{HALVING} -b 16M"),
        fabric(topology={"kind": "hypercube", "dimensions": 3, "link_gbps": [400, 400, 100]}),
    ),
    "few flows under DCQCN": (
        *("collision", UPLINK, f"{HALVING} --ranks 16 -b 64M"),
        fabric(topology=leaf_spine(4, 4)),
    ),
    "few flows": (
        *("collision", UPLINK, f"{HALVING} --ranks 16 -b 32M --cc none"),
        fabric(topology=leaf_spine(4, 4)),
    ),
    "a polarised hash": (
        *("collision", FAT_TREE_LINK, "alltoall --ranks 16 -b 16M --qps 4 --cc none"),
        fabric(topology=FAT_TREE, hash="polarised"),
    ),
    "the paper's steps": (
        *("congestion_control", "switch port 1 to port1"),
        *("gather --ranks 5 -b 200M --cc dcqcn:paper", fabric()),
    ),
    "marks that come too soon": (
        *("congestion_control", "switch port 1 to port1", "gather --ranks 3 -b 64M --cc dctcp"),
        fabric(ecn={"kmin_bytes": 1000, "kmax_bytes": 2000}),
    ),
    "a window on long links": (
        *("congestion_control", r"test port port\d, rank \d, QP .*"),
        *("all_reduce --ranks 2 -b 8M --cc swift", fabric(link_delay_ns=10000)),
    ),
    "random loss": (
        *("loss", r"switch port \d", "all_reduce -b 4M --timeout 1ms"),
        fabric(loss=0.01),
    ),
    "one bad link": (
        *("loss", "switch port 3", "all_reduce --ranks 4 -b 16M --timeout 1ms"),
        fabric(loss=1e-7, faults=fault("loss", port="port3", loss=0.01)),
    ),
    "a shallow buffer with no PFC": (
        *("loss", "switch port 1", "gather --ranks 5 -b 20M --no-pfc --cc none --timeout 1ms"),
        fabric(buffer_bytes=2000000),
    ),
    "spraying": (
        *("reordering", r"test port port\d+", "alltoall --ranks 16 -b 4M --timeout 1ms"),
        fabric(topology=leaf_spine(4, 4), balance="spray"),
    ),
    "short flowlets": (
        *("reordering", r"test port port\d+", f"{HALVING} --ranks 8 -b 8M --timeout 1ms"),
        fabric(topology=leaf_spine(2, 4), balance="flowlet", flowlet_gap_ns=10),
    ),
    "a receiver that pauses": (
        *("slow_receiver", "test port port2", "all_reduce --ranks 4 -b 16M"),
        fabric(slow_receiver(100)),
    ),
    "a receiver that drops": (
        *("slow_receiver", "test port port2", "all_reduce --ranks 4 -b 16M --no-pfc --timeout 1ms"),
        fabric(slow_receiver(200)),
    ),
    "small messages": (
        *("overhead", r"test port port\d", "all_reduce --ranks 4 -b 4M --message-size 256"),
        fabric(),
    ),
    "messages just over the MTU": (
        *(
            "overhead",
            r"test port port\d",
            "all_gather --ranks 2 -b 4M --mtu 256 --message-size 260",
        ),
        fabric(),
    ),
    "a small size": ("latency", r"test port port\d, .*", "all_reduce -b 64K", fabric()),
    "small sizes": ("latency", r"test port port\d, .*", "all_reduce -b 4K -e 64K", fabric()),
    "long links": (
        *("latency", r"test port port\d, .*", "all_reduce --ranks 4 -b 16M"),
        fabric(link_delay_ns=20000),
    ),
    "a time-out shorter than the path": (
        *("latency", r"test port port\d, .*", "broadcast --ranks 2 -b 256M --timeout 1ms"),
        fabric(link_delay_ns=300000),
    ),
}


@pytest.mark.parametrize("name", PLANTED)
def test_the_planted_cause_comes_first_and_its_flags_help(rocemu, name):
    cause, place, flags, testbed = PLANTED[name]
    words = ["bench", *flags.split(), "--testbed", testbed]
    ideal, rows = measure(rocemu, *words)
    check_first(rows, cause, place)

    advised = shlex.split(" ".join(re.findall(r"`([^`]+)`", rows[0]["advice"])))
    assert advised
    assert measure(rocemu, *words, *advised)[0] > 1.1 * ideal


def with_pause_storm(rocemu):
    """Port 2 asks for pauses of 8192 quanta, or 10.5 us, every 20 us."""
    config = rocemu.config("all_reduce", "--ranks", 4, "-b", "16M", "--cc", "none")
    pause = {"class_enable_vector": {"value": 8}, "pause_class_3": {"value": 8192}}
    flow = {"name": "storm", "tx_rx": {"port": {"tx_name": "port2"}}, "rate": {"pps": 50000}}
    flow |= {"packet": [{"pfcpause": pause}], "duration": {"choice": "continuous"}}
    return config | {"flows": [flow]}, config


def as_victim(rocemu):
    """A pair shares one uplink, which has room for both, with a gather into a slower port."""
    config = rocemu.config("all_reduce", "--ranks", 8, "-b", "1M")
    victim = tenant("victim", {"all": [3, 7]}, collective("broadcast_parallel", 16 * MIB))
    incast = tenant("incast", {"all": [4, 0, 1, 2]}, collective("gather_parallel", 128 * MIB))
    return as_mix(config, victim, incast), as_mix(config, victim)


def impaired(config, kind, opcode, **fields):
    """With an impairment of the frames from rank 0 to rank 1."""
    nics = [binding["infrastructure_ref"] for binding in bindings(config)["nic_bindings"]]
    match = {"location": "src", "collective": {"src_nic": nics[0], "dst_nic": nics[1]}}
    match["packet"] = [{"rdma": {"opcode_list": [{"value": opcode}]}}]
    rule = {kind: {"enabled": True, "match_conditions": [match], **fields}}
    collectives = config["collective_communications"] | {"impairments": rule}
    return config | {"collective_communications": collectives}


def with_reorder_impairment(rocemu):
    config = rocemu.config("broadcast", "--ranks", 2, "-b", "1M")
    late = {"skip_count": 25, "hold_count": 3, "reorder_count": 8}
    return impaired(config, "packet_reorder", "middle", **late), config


def with_slow_credits(rocemu):
    def config(window, delay_us):
        return with_credits(rocemu.config("all_reduce", "--ranks", 4, "-b", "4M"), window, delay_us)

    return config(1, 20), config(8, 20)


def with_background_traffic(rocemu):
    config = rocemu.config("all_reduce", "--ranks", 2, "-b", "1M")
    job = tenant("t", {"all": [0, 1]}, collective("all_reduce_unidirectional_ring", 16 * MIB))
    noise = {"line_rate_percentage": {"line_rate_percent": 40, "process_group": "all"}}
    return as_mix(config, job | {"background_traffic": noise}), as_mix(config, job)


def with_slow_interconnect(rocemu):
    def config(gbps):
        return on_hosts(rocemu.config("all_reduce", "--ranks", 4, "-b", "16M"), 2, gbps)

    return config(100), config(3600)


def with_a_slow_port(rocemu):
    config = rocemu.config("broadcast", "--ranks", 2, "-b", "8M", "--cc", "none")
    (layer1,) = config["layer1"]
    slow = layer1 | {"name": "slow", "port_names": ["port2"], "speed": "speed_100_gbps"}
    return config | {"layer1": [layer1 | {"port_names": ["port1"]}, slow]}, config


def after_a_healthy_operation(rocemu):
    """Only the second, short operation crosses the thin link."""
    config = rocemu.config("all_reduce", "--ranks", 8, "-b", "1M")
    ring = "all_reduce_unidirectional_ring"
    groups = {"near": [0, 1], "far": [2, 6]}
    first, second = collective(ring, 128 * MIB, "near"), collective(ring, 16 * MIB, "far")
    return (as_mix(config, tenant("t", groups, *jobs)) for jobs in ([first, second], [first]))


def as_broadcast(rocemu):
    return (rocemu.config(name, "-b", "8M") for name in ("broadcast", "all_gather"))


@pytest.mark.parametrize(
    ("configs", "cause", "place", "testbed"),
    [
        (with_pause_storm, "pause", "test port port2", fabric({"cc": "none"})),
        (
            *(as_victim, "pause", "test port port4|leaf0 port 1 to spine0"),
            fabric({"cc": "none"}, topology=leaf_spine(2, 1, link_gbps=1600), buffer_bytes=4 * MIB),
        ),
        (with_reorder_impairment, "reordering", "test port port2", fabric()),
        (with_slow_credits, "slow_receiver", r"test port port\d", fabric()),
        (with_background_traffic, "oversubscription", r"test port port\d", fabric()),
        (with_slow_interconnect, "oversubscription", "the hosts' interconnect", fabric()),
        (with_a_slow_port, "oversubscription", "test port port2", fabric({"cc": "none"})),
        (
            *(after_a_healthy_operation, "oversubscription", UPLINK),
            fabric(topology=leaf_spine(2, 1, link_gbps=100)),
        ),
        (as_broadcast, "overhead", "test port port1", fabric()),
    ],
)
def test_a_cause_in_the_config_comes_first(rocemu, configs, cause, place, testbed):
    planted, as_advised = configs(rocemu)
    ideal, rows = measure(rocemu, "run", planted, "--testbed", testbed)
    check_first(rows, cause, place)
    assert measure(rocemu, "run", as_advised, "--testbed", testbed)[0] > 1.1 * ideal


TOO_FAST = ["bench", "all_reduce", "--ranks", 2, "-b", "16M", "--mtu", 256, "--timeout", "5s"]


def test_a_core_that_falls_behind_is_the_tester(rocemu):
    """400G in frames of 256 bytes is 148 million a second for each port."""
    ideal, rows = measure(rocemu, *TOO_FAST, "--testbed", RING)
    check_first(rows, "tester", r"test port port\d")
    assert "--speed" in rows[0]["advice"]
    assert measure(rocemu, *TOO_FAST, "--testbed", RING, "--speed", 1)[0] > ideal


def test_an_unshaped_run_measures_the_tester(rocemu):
    _, rows = measure(rocemu, *TOO_FAST, "--testbed", RING, "--unshaped")
    check_first(rows, "tester", r"test port port\d")
    assert rows[0]["share"] == 100


def test_real_ports_show_loss_by_what_went_missing(rocemu):
    """The one frame that ends a transfer is dropped, so the time-out outweighs any stall."""
    config = rocemu.config("broadcast", "--ranks", 2, "-b", 4096, "--speed", 1, "--timeout", "1s")
    config = impaired(config, "packet_drop", "last")
    check_first(measure(rocemu, "run", config, "--testbed", RING)[1], "loss", "test port port1")


@pytest.mark.parametrize(
    ("flags", "testbed"),
    [
        ("all_reduce -b 64M", fabric()),
        ("all_reduce -b 1K -e 256M -f 8 --ranks 4", fabric()),
        ("alltoall --ranks 16 -b 16M", fabric()),
        ("gather --ranks 9 -b 36M --cc none", fabric(buffer_bytes=4 * MIB)),
        ("all_gather -b 32M --mtu 1024 --speed 100", fabric()),
        ("alltoall --ranks 16 -b 16M --rx-reordering", fabric(topology=FAT_TREE, balance="spray")),
    ],
)
def test_a_healthy_run_names_no_cause(rocemu, flags, testbed):
    assert measure(rocemu, "bench", *flags.split(), "--testbed", testbed)[1] == []


THIN = {"topology": leaf_spine(2, 1, link_gbps=100)}


@pytest.mark.parametrize(
    ("flags", "testbed", "causes"),
    [
        ("all_reduce -b 16M --timeout 1ms", fabric(**THIN, loss=0.002), "oversubscription loss"),
        ("all_reduce -b 16M", fabric(slow_receiver(50), **THIN), "oversubscription slow_receiver"),
        ("all_reduce -b 16M", fabric(slow_receiver(200), **THIN), "oversubscription slow_receiver"),
        ("all_reduce -b 4M --message-size 256", fabric(link_delay_ns=5000), "overhead latency"),
        (
            "alltoall --ranks 16 -b 64M -n 2",
            fabric(topology=FAT_TREE),
            "collision congestion_control",
        ),
        (
            "alltoall --ranks 8 -b 4M --timeout 1ms",
            fabric(topology=leaf_spine(2, 4), balance="spray", loss=0.005),
            "reordering loss",
        ),
    ],
)
def test_two_planted_causes_both_appear(rocemu, flags, testbed, causes):
    _, rows = measure(rocemu, "bench", *flags.split(), "--testbed", testbed)
    assert {row["cause"] for row in rows} >= set(causes.split())


def test_the_drops_of_one_tenant_do_not_explain_the_loss_of_another(rocemu):
    config = rocemu.config("all_reduce", "--ranks", 4, "-b", "1M", "--no-pfc", "--timeout", "1ms")
    job = collective("all_reduce_unidirectional_ring", 16 * MIB)
    mix = as_mix(config, tenant("a", {"all": [0, 1]}, job), tenant("b", {"all": [2, 3]}, job))
    testbed = fabric(slow_receiver(200), faults=fault("loss", port="port3", loss=0.01))
    _, rows = measure(rocemu, "run", mix, "--testbed", testbed)
    assert {row["cause"] for row in rows} >= {"slow_receiver", "loss"}


def test_the_load_of_one_size_is_not_laid_on_another(rocemu):
    """The root's link carries only the gather, however well each size uses it."""
    _, rows = measure(rocemu, *"bench gather --ranks 9 -b 9M -e 72M".split())
    assert rows[0]["cause"] == "congestion_control"
    assert "oversubscription" not in {row["cause"] for row in rows}


def test_the_times_are_those_of_arithmetic(rocemu):
    """Two ranks exchange halves twice over a link of a quarter of their speed, 50 us long."""
    link = {"from": "a", "to": "b", "speed_gbps": 100, "delay_ns": 50000}
    testbed = fabric(topology={"kind": "graph", "switches": ["a", "b"], "links": [link]})
    words = "bench all_reduce --ranks 2 -b 8M --cc none --testbed".split()
    lost = {row["cause"]: row["lost_ms"] for row in measure(rocemu, *words, testbed)[1]}
    line_ms = 8 * MIB * (4096 + 82) / 4096 * 8 / 400e6
    assert lost == pytest.approx(
        {"oversubscription": 3 * line_ms, "latency": 2 * 2 * 0.051}, rel=0.1
    )


def test_flows_are_judged_by_their_senders(rocemu):
    """Three senders at line rate share one port, so each loses two thirds of its time."""
    words = ["run", ROOT / "conf/incast.json", "--duration", "2ms", "--cc", "none"]
    _, rows = measure(rocemu, *words)
    check_first(rows, "oversubscription", "switch port 4 to port4")
    check_first(
        measure(rocemu, "run", ROOT / "conf/pause-storm.json")[1], "pause", "test port port2"
    )


@pytest.mark.parametrize(
    ("flags", "testbed", "column"),
    [
        ("--cc dcqcn:paper", fabric(), "paced_us"),
        ("--cc none", fabric(buffer_bytes=2 * MIB), "paused_us"),
        ("--cc swift", fabric(), "window_wait_us"),
        ("--cc none --qps 4", fabric(link_delay_ns=200000), "ack_wait_us"),
        ("--cc none --no-pfc --timeout 5ms", fabric(buffer_bytes=2 * MIB), "timeout_wait_us"),
    ],
)
def test_the_times_of_a_qp_add_up_to_its_flow(rocemu, flags, testbed, column):
    words = ["bench", "gather", "--ranks", 5, "-b", "40M", *flags.split(), "--testbed", testbed]
    tables = rocemu.tables("qpairs,flows", *words)
    took = {
        (row["source_rank"], row["qp_id"]): row["completion_time_ms"] for row in tables["flows"]
    }
    for qp in tables["qpairs"]:
        whole = 1000 * took[qp["source_rank"], qp["destination_qp_id"]]
        assert sum(qp[name] for name in TIMES) == pytest.approx(whole, abs=1e-3)
        on_the_line = (qp["bytes_tx"] + 20 * qp["frames_tx"]) * 8 / 400e3
        assert qp["sending_us"] + qp["resending_us"] == pytest.approx(on_the_line)
    assert max(TIMES, key=lambda name: sum(qp[name] for qp in tables["qpairs"])) == column


def test_the_terminal_leads_with_it(rocemu):
    text = rocemu("bench", "gather", "--ranks", 5, "-b", "100M", "--cc", "dcqcn:paper").stdout
    lead = " ".join(text[: text.index("gather_parallel")].replace("#", "").split())
    assert re.search(r"congestion_control, \d+% of the lost time, at switch port 1 to port1", lead)
    assert "dcqcn:paper" in lead
    assert "chosen for slower links" in lead
    assert "`--cc dcqcn:scaled`" in lead


def test_a_pause_that_lasts_the_whole_run_is_said_to(rocemu):
    """The sender's other priority is busy meanwhile, which makes the run no longer."""
    storm = json.loads((ROOT / "conf/pause-storm.json").read_text())
    for flow in storm["flows"]:
        del flow["duration"]
    [row, *_] = rocemu.tables("diagnosis", "run", storm, "--duration", "20ms")["diagnosis"]
    assert int(re.search(r"for (\d+)% of the time", row["evidence"])[1]) > 95


def test_a_share_is_rounded_once(rocemu):
    """These shares lie within 0.05 of a half, where rounding to a tenth first would show."""
    words = "bench all_reduce_double_binary_tree --ranks 7 -b 1M -e 16M -f 4".split()
    shares = [round(row["share"]) for row in rocemu.tables("diagnosis", *words)["diagnosis"]]
    printed = re.findall(r"(\d+)%(?: of the lost time|\) to)", rocemu(*words).stdout)
    assert list(map(int, printed)) == [*shares, shares[0]]


def test_an_unfinished_iteration_is_not_overhead(rocemu):
    """The link fails for good in the second iteration."""
    config = rocemu.config("all_reduce", "--ranks", 2, "-b", "4M", "--timeout", "1ms")
    single(config)["iterations"] = 2
    testbed = fabric(
        link_delay_ns=5000, faults=[{"at_ns": 200000, "action": "down", "port": "port1"}]
    )
    tables = rocemu.tables("summary,diagnosis", "run", config, "--testbed", testbed, status=1)
    assert tables["summary"][0]["iterations"] == 1
    assert "overhead" not in {row["cause"] for row in tables["diagnosis"]}


def test_qualify_leads_with_it(rocemu):
    testbed = fabric(topology=leaf_spine(2, 1))
    words = ["qualify", "--tests", "collectives", "--testbed", testbed]
    (test,) = rocemu.json(*words, status=1)["tests"]
    assert re.search(rf": oversubscription, \d+% of the lost time, at ({UPLINK})$", test["message"])
    assert "4:1" in test["diagnosis"][0]["evidence"]
