"""A loaded plan's life: what refuses it, what ends it, and what it leaves behind."""

import os
import time

from harness import RING, fabric
from otg_client import Lab, refusal, serving
from wall import (
    CPUS,
    PATIENT,
    Background,
    bed,
    iterations_kept,
    needs_two_cpus,
    stalled,
    wait_until,
)
from workloads import as_mix, collective, tenant


def udp_flow(name, source, destination, pps):
    """Endless, between two of the NICs that `bench` makes."""
    return {
        "name": name,
        "tx_rx": {
            "device": {"tx_names": [f"rank{source}-ip"], "rx_names": [f"rank{destination}-ip"]}
        },
        "packet": [{"choice": "ethernet"}, {"choice": "ipv4"}, {"choice": "udp"}],
        "rate": {"pps": pps},
        "duration": {"choice": "continuous"},
    }


def pause_flow(duration):
    return {
        "name": "pauses",
        "tx_rx": {"port": {"tx_name": "port1"}},
        "packet": [{"pfcpause": {"class_enable_vector": {"value": 8}}}],
        "rate": {"pps": 10},
        "duration": duration,
    }


def test_a_config_that_a_device_refuses_leaves_the_traffic_running(rocemu):
    with serving(rocemu, "--testbed", bed("ring:a", "ring:a", max_frame_bytes=2000)) as server:
        lab = Lab(server.api("http"), [100, 100], subnets=False)
        flow = lab.udp("f", 0, 1, percent=0.01)
        lab.apply()
        lab.transmit("start")
        before = lab.received("f", 1).frames_rx
        flow.size.fixed = 4000
        assert "carries only 2000" in str(refusal(lab.apply))
        assert lab.flows()["f"].transmit == "started"
        lab.received("f", before + 100)


def test_a_refused_run_removes_its_capture_but_not_a_pipe(rocemu, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)):
        for pcap in ("pipe", "file"):
            rocemu("bench", "gather", "--pcap", pcap, "--out", "absent/run.db", status=2)
    assert os.listdir(tmp_path) == ["pipe"]


def test_flows_on_devices_stop_together(rocemu):
    config = rocemu.config("gather", "--ranks", 2, "--speed", 10)
    del config["collective_communications"]
    config["flows"] = [udp_flow(f"f{i}", 0, 1, 500) for i in range(1000)]
    words = ("run", config, "--testbed", RING, "--duration", "20ms")
    sent = [row["frames_tx"] for row in rocemu.tables("raw_flows", *words)["raw_flows"]]
    assert max(sent) - min(sent) <= 2


def test_time_does_not_wrap(rocemu):
    """2^64 ps is 213 days, and these gaps add up to 231."""
    gap = {"repeat_count": {"exact_count": 200_000}, "repeat_delay": 10**8}
    operation = collective("gather_parallel", 64, **gap)
    config = as_mix(rocemu.config("gather", "--ranks", 2), tenant("t", {"all": [0, 1]}, operation))
    assert "180 days" in rocemu("run", config, status=1).stderr


def losing_a_frame_with_no_timer(rocemu, *flows):
    config = rocemu.config("gather", "--ranks", 2, "-b", "8K", "--speed", 1)
    for port in config["options"]["per_port_options"]:
        reliable = {"reliable_connection": {"enable_retransmission_timeout": False}}
        port["protocols"][0]["rocev2"]["connection_type"] = reliable
    return ("run", {**config, "flows": flows}, "--testbed", fabric(loss=1))


def test_a_loss_with_no_timer_ends_a_run_beside_endless_flows(rocemu):
    words = losing_a_frame_with_no_timer(rocemu, udp_flow("f", 0, 1, 100))
    result = rocemu.json(*words, "--tables", "raw_flows", status=1, timeout=20)
    assert result["errors"][0].startswith("rank 1, QP 256 to rank 0")
    assert "stalled for 6 s" in result["errors"][0]
    assert 600 <= result["tables"]["raw_flows"][0]["frames_tx"] <= 701


def test_a_stall_during_a_pause_storm_is_only_a_warning_while_that_lasts(rocemu):
    storm = pause_flow({"fixed_seconds": {"seconds": 8}})
    result = rocemu.json(*losing_a_frame_with_no_timer(rocemu, storm), status=1, timeout=20)
    assert "a pause may be the cause" in result["warnings"][0]
    assert "stalled for good" in result["errors"][0]


def test_a_core_notices_a_pause_frame_of_any_length(rocemu):
    config = rocemu.config("gather", "--ranks", 2)
    del config["collective_communications"]
    pause = {**pause_flow({"fixed_packets": {"packets": 1}}), "size": {"fixed": 128}}
    tables = rocemu.tables("devices", "run", {**config, "flows": [pause]}, "--testbed", RING)
    assert tables["devices"][1]["pause_reaction_max_ns"] > 0


def test_a_fabric_beside_ports_is_not_ignored_in_silence(rocemu):
    words = ("bench", "gather", "--ranks", 2, "-b", 64, *PATIENT)
    done = rocemu(*words, "--testbed", {**RING, "fabric": {"loss": 1}})
    assert "`fabric` has no effect" in done.stderr


@needs_two_cpus
def test_an_iteration_that_a_core_begins_late_draws_a_warning(rocemu, tmp_path):
    """One of two cores is stopped for longer than the gap, and again in case it missed it."""
    gaps = {"repeat_count": {"exact_count": 10**6}, "repeat_delay": 20_000}
    job = tenant("t", {"all": [0, 1]}, collective("gather_parallel", 64, **gaps))
    config = as_mix(rocemu.config("gather", "--ranks", 2, *PATIENT), job)
    testbed = {**RING, "cores": CPUS[:2]}
    command = rocemu.command("run", config, "--testbed", testbed, "--json", "--out", "run.db")
    with Background(command, tmp_path) as run:
        wait_until(lambda: iterations_kept(tmp_path / "run.db"))
        for _ in range(3):
            with stalled(run.thread("rocemu-poll0")):
                time.sleep(0.05)
            time.sleep(0.01)
        assert any("began iterations late" in text for text in run.interrupt(130)["warnings"])
