"""Random testbeds and configs. `draw` is a seeded random.Random."""

import json

from harness import ROOT, fabric
from workloads import (
    ALGORITHMS,
    as_mix,
    collective,
    on_hosts,
    point_to_point,
    single,
    tenant,
    with_credits,
)


def draw_topology(draw):
    return draw.choice(
        [
            {"kind": "single"},
            {"kind": "leaf_spine", "leaves": 2, "spines": draw.randint(1, 3)},
            {"kind": "fat_tree", "k": 4},
            {"kind": "hypercube", "dimensions": draw.randint(1, 3)},
        ]
    )


def draw_faults(draw, topology):
    target = {"port": "port1"}
    if topology["kind"] == "leaf_spine":
        target = draw.choice([target, {"link": ["leaf0", "spine0"]}, {"switch": "spine0"}])
    at = draw.randint(15_000, 60_000)
    down = {"at_ns": at, "action": "down", **target}
    up = {"at_ns": at + draw.randint(1_000, 3_000_000), "action": "up", **target}
    lossy = {"at_ns": at, "action": "loss", "loss": 0.05, **target}
    slow = {"at_ns": at, "action": "slow", "speed_gbps": 25, **target}
    return draw.choice([[], [], [down], [down, up], [lossy], [slow] if "link" in target else []])


def draw_testbed(draw):
    topology = draw_topology(draw)
    presets = ["dcqcn:nvidia", "dcqcn:paper", "dcqcn:ns3"]
    nic = {"cc": draw.choice(["none", *presets, "dctcp", "swift", "timely", "hpcc"])}
    if draw.random() < 0.3:
        nic["slow_receivers"] = [{"location": "1", "drain_gbps": draw.choice([10, 50])}]
    settings = {
        "topology": topology,
        "link_delay_ns": draw.choice([100, 500, 2000]),
        "buffer_bytes": draw.choice([1 << 20, 1 << 22, 1 << 26]),
        "ecn": draw.choice([False, {"kmin_bytes": 20_000, "kmax_bytes": 200_000, "pmax": 0.2}]),
        "loss": draw.choice([0, 0, 0.001, 0.02]),
        "faults": draw_faults(draw, topology),
    }
    if topology["kind"] != "single":
        settings["balance"] = draw.choice(["ecmp", "flowlet", "spray"])
    return fabric(nic, **settings)


def draw_config(rocemu, draw):
    ranks = draw.randint(2, 9)
    words = [draw.choice(ALGORITHMS), "--ranks", ranks, "--ports", draw.randint(2, ranks)]
    words += ["-b", draw.randint(1, 1 << draw.randint(4, 22)), "-n", draw.randint(1, 2)]
    words += ["--mtu", draw.choice([1024, 4096]), "--qps", draw.choice([1, 1, 3])]
    words += ["--message-size", draw.choice([3000, 16384, 131072])]
    words += ["--verb", draw.choice(["write", "send"]), "--speed", draw.choice([100, 400])]
    words += ["--timeout", "1ms", "--retries", draw.choice([3, 30])]
    words += [flag for flag in ("--ipv6", "--no-pfc", "--routed") if draw.random() < 0.3]
    config = rocemu.config(*words)
    reordering = draw.random() < 0.5
    for port in config["options"]["per_port_options"]:
        port["protocols"][0]["rocev2"]["enable_rx_reordering"] = reordering
    transport = single(config)["transport"]["rocev2"]
    transport["reuse_qps"] = draw.random() < 0.8
    if transport["reuse_qps"] and draw.random() < 0.2:
        transport["qp_negotiation"] = {"choice": "rdma_cm"}
    if draw.random() < 0.2:
        distribution = draw.choice(["all_streams", "single_stream"])
        with_credits(config, draw.randint(1, 4), draw.choice([0, 3]), distribution)
    if ranks % 2 == 0 and ranks > 2 and draw.random() < 0.4:
        on_hosts(config, 2, draw.choice([0, 1600]))
    return config


def draw_mrc_testbed(draw):
    testbed = draw_testbed(draw)
    settings, nic = testbed["fabric"], testbed["nic"]
    nic["transport"] = "mrc"
    nic["cc"] = draw.choice(["nscc"] * 5 + ["none", "dcqcn", "dctcp", "swift", "timely"])
    nic["mrc"] = {
        "paths": draw.choice(["bitmap", "oblivious", "reps", "single"]),
        "evs": draw.choice([16, 64, 256]),
        "mpr": draw.choice([1, 8, 32]),
        "sack_bytes": draw.choice([1, 16384, 16384, 200_000]),
        "timestamps": draw.random() < 0.5,
        "infer_loss": draw.random() < 0.8,
    }
    nic["payload"] = draw.choice(["zeros", "random"])
    settings["convergence_ns"] = draw.choice([100_000, 1e9])
    if "balance" in settings:
        settings["balance"] = draw.choice(["ecmp", "ecmp", "flowlet", "spray", "adaptive"])
    if draw.random() < 0.6:
        settings["trim"] = {
            "at_bytes": draw.choice([5000, 30_000, 200_000]),
            "size_bytes": draw.choice([86, 128, 256]),
            "rewrite_length": draw.random() < 0.5,
        }
    return testbed


def draw_mrc_config(rocemu, draw):
    ranks = draw.randint(2, 9)
    words = [draw.choice(ALGORITHMS), "--ranks", ranks, "--ports", draw.randint(2, ranks)]
    words += ["-b", draw.randint(1, 1 << draw.randint(12, 23)), "--transport", "mrc"]
    words += ["--mtu", draw.choice([1024, 4096]), "--qps", draw.choice([1, 1, 3])]
    words += ["--message-size", draw.choice([3000, 16384, 131072, 1 << 24])]
    words += ["--speed", draw.choice([100, 400])]
    words += [flag for flag in ("--ipv6", "--pfc", "--routed") if draw.random() < 0.25]
    config = rocemu.config(*words)
    if draw.random() < 0.2:
        distribution = draw.choice(["all_streams", "single_stream"])
        with_credits(config, draw.randint(1, 4), draw.choice([0, 3]), distribution)
    return config


def draw_transport(draw):
    """RC or MRC for `train`, `replay` or `flows`: a testbed, sizes of frames, and their flags."""
    framing = {"mtu": draw.choice([1024, 4096]), "message": draw.choice([3000, 131072])}
    words = ["--mtu", framing["mtu"], "--message-size", framing["message"]]
    words += ["--speed", draw.choice([100, 400])]
    if draw.random() < 0.5:
        testbed, switches = draw_testbed(draw), ["--no-pfc", "--rx-reordering"]
        words += ["--timeout", "1ms", "--retries", draw.choice([3, 30])]
    else:
        testbed, switches = draw_mrc_testbed(draw), ["--pfc"]
    words += [flag for flag in ("--ipv6", "--routed", *switches) if draw.random() < 0.3]
    return testbed, framing, words


def draw_operation(draw, group):
    size = draw.randint(1, 1 << draw.randint(10, 20))
    repeats = {
        "repeat_count": {"exact_count": draw.randint(1, 2)},
        "repeat_delay": draw.choice([0, 0, 7]),
    }
    if draw.random() < 0.25:
        return point_to_point([draw.sample(group, 2)], size, **repeats)
    return collective(draw.choice(ALGORITHMS), size, **repeats)


def draw_tenant(draw, name, ranks):
    group = draw.sample(range(ranks), draw.randint(2, ranks))
    operations = [draw_operation(draw, group) for _ in range(draw.randint(1, 3))]
    fields = {"mode": draw.choice(["sequential", "parallel"]), "repeat_count": draw.randint(1, 2)}
    if draw.random() < 0.3:
        load = {"line_rate_percent": draw.choice([2, 20])}
        fields["background_traffic"] = {"line_rate_percentage": load}
    return tenant(name, {"all": group}, *operations, **fields)


def draw_mix(rocemu, draw):
    """Tenants whose groups may overlap."""
    ranks = draw.randint(3, 8)
    words = ["all_reduce", "--ranks", ranks, "--ports", draw.randint(2, ranks)]
    config = rocemu.config(*words, "--timeout", "1ms", "--retries", draw.choice([1, 7]))
    return as_mix(config, *(draw_tenant(draw, f"t{i}", ranks) for i in range(draw.randint(1, 3))))


def draw_raw_flow(draw, name):
    source, destination = draw.sample(range(4), 2)
    return {
        "name": name,
        "tx_rx": {"device": {"tx_names": [f"ip{source}"], "rx_names": [f"ip{destination}"]}},
        "packet": [
            {"choice": "ethernet"},
            {"ipv4": {"priority": {"dscp": {"phb": {"value": draw.choice([0, 24, 48])}}}}},
            {"udp": {"src_port": {"increment": {"start": 5000, "count": draw.randint(1, 16)}}}},
        ],
        "size": {"fixed": draw.choice([256, 1024, 4000])},
        "rate": {"percentage": draw.choice([1, 10, 30])},
        "duration": draw.choice([{"choice": "continuous"}, {"fixed_packets": {"packets": 300}}]),
        "metrics": {"enable": True, "loss": True, "timestamps": True, "latency": {"enable": True}},
    }


def draw_flows(draw):
    """OTG RoCEv2 flows from up to three ports to a fourth, among raw flows and pauses."""
    config = json.loads((ROOT / "conf/incast.json").read_text())
    senders = config["stateful_flows"]["rocev2"][0]["tx_ports"]
    del senders[draw.randint(1, 3) :]
    for sender in senders:
        load = sender["transmit_type"]["target_line_rate"]
        load["value"] = draw.choice([30, 100])
        load["flows"][0]["message_size"] = draw.choice([1, 16, 128])
    retries = {"retransmission_timeout_value": 1, "retransmission_retry_count": draw.choice([1, 7])}
    roce = {"connection_type": {"reliable_connection": retries}}
    config["options"] = {
        "per_port_options": [
            {"port_name": port["name"], "protocols": [{"rocev2": roce}]} for port in config["ports"]
        ]
    }
    config["flows"] = [draw_raw_flow(draw, f"raw{i}") for i in range(draw.randint(0, 3))]
    if draw.random() < 0.3:
        pause = {"class_enable_vector": {"value": 8}, "pause_class_3": {"value": 5000}}
        config["flows"].append(
            {
                "name": "pauses",
                "tx_rx": {"port": {"tx_name": "port4"}},
                "packet": [{"pfcpause": pause}],
                "rate": {"pps": 70_000},
            }
        )
    return config
