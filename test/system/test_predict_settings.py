"""`predict` follows each setting that changes a run, or says that it leaves it out."""

import json
import re

import pytest

from harness import RING, ROOT, fabric
from workloads import as_mix, collective, leaf_spine, single, tenant

TWO_LEAVES = leaf_spine(2, 2)
ROCE = "options.per_port_options.protocols.rocev2."


def left_out(rocemu, config, testbed=None):
    warnings = rocemu.json("predict", config, "--testbed", testbed or fabric())["warnings"]
    return re.findall(r"^the prediction leaves out (.*?): ", "\n".join(warnings), re.MULTILINE)


def slow_receiver(**settings):
    return {"slow_receivers": [{"location": "2", "drain_gbps": 100, **settings}]}


@pytest.fixture
def ring(rocemu):
    return rocemu.config("all_gather", "--ranks", 4, "-b", "8M")


def test_each_key_of_the_testbed_that_is_left_out_is_named(rocemu, ring):
    settings = {
        "buffer_bytes": 1 << 20,
        "queue_alpha": 2,
        "ecn": False,
        "pfc": {"alpha": 1},
        "scheduler": {"strict": []},
        "dscp_to_priority": {"26": 5},
        "balance": "flowlet",
        "flowlet_gap_ns": 100,
        "loss": 0.1,
        "faults": [{"at_ns": 0, "action": "down", "port": "port1"}],
        "convergence_ns": 5,
    }
    nic = {"cc": "swift", "cc_params": {"beta": 0.5}, "dscp_to_priority": {"26": 5}}
    buffer = {"buffer_bytes": 80000, "xoff_bytes": 20000, "xon_bytes": 10000}
    assert left_out(rocemu, ring, fabric(nic | slow_receiver(**buffer), **settings)) == [
        *(f"fabric.{key}" for key in settings),
        *(f"nic.{key}" for key in nic),
        *(f"nic.slow_receivers.{key}" for key in buffer),
    ]
    assert left_out(rocemu, ring, RING) == ["ports"]


def test_what_has_no_effect_draws_no_warning(rocemu, ring):
    nic = {"icrc_check": "full", "cm_port": 7471, "cc_params": {}}
    testbed = fabric(nic, loss=0, faults=[], balance="ecmp", gateways=["198.18.0.99"])
    assert left_out(rocemu, ring, testbed) == []
    assert (
        rocemu.json("run", ring, "--testbed", testbed)["tables"]
        == (rocemu.json("run", ring)["tables"])
    )


@pytest.mark.parametrize(
    "testbed",
    [
        fabric(link_delay_ns=20000),
        fabric(topology=leaf_spine(2, 1, link_gbps=100)),
        fabric(topology=leaf_spine(2, 1, oversubscription=4)),
        fabric(topology={"kind": "hypercube", "dimensions": 1, "link_gbps": 200}),
        fabric(slow_receiver()),
    ],
    ids=["delay", "link speed", "oversubscription", "hypercube", "slow receiver"],
)
def test_what_is_modelled_slows_the_prediction_as_it_slows_the_run(rocemu, testbed):
    config = rocemu.config("broadcast", "--ranks", 2, "-b", "32M")
    answer = rocemu.json("predict", config, "--testbed", testbed)
    [run] = rocemu.tables("summary", "run", config, "--testbed", testbed, "--cc", "none")["summary"]
    [row] = answer["tables"]["prediction"]
    assert answer["warnings"] == []
    assert row["completion_time"] == pytest.approx(run["completion_time"], rel=0.02)
    assert row["completion_time"] > 1.1 * (32 << 20) * 8 / 392.10e6


def test_each_key_of_the_config_that_is_left_out_is_named(rocemu, ring):
    ring["layer1"][0]["flow_control"]["ieee_802_1qbb"] = {"pfc_delay": 100}
    for port in ring["options"]["per_port_options"]:
        roce = port["protocols"][0]["rocev2"]
        roce["connection_type"]["reliable_connection"]["ack_request_interval"] = 1
        roce |= {"dcqcn_settings": {"enable_dcqcn": False}, "cnp": {"cnp_delay_timer": 9}}
    assert left_out(rocemu, ring) == [
        "layer1.flow_control.ieee_802_1qbb",
        ROCE + "connection_type.reliable_connection.ack_request_interval",
        ROCE + "dcqcn_settings",
        ROCE + "cnp",
    ]


def test_impairments_and_other_traffic_are_named(rocemu, ring):
    impaired = json.loads((ROOT / "conf/packet-drop.json").read_text())
    assert "collective_communications.impairments" in left_out(rocemu, impaired)
    impaired["collective_communications"]["impairments"]["packet_drop"]["enabled"] = False
    assert "collective_communications.impairments" not in left_out(rocemu, impaired)

    load = {"line_rate_percent": 10, "process_group": "all"}
    background = {"choice": "line_rate_percentage", "line_rate_percentage": load}
    gather = collective("gather_parallel", 4096)
    mix = as_mix(ring, tenant("t", {"all": range(4)}, gather, background_traffic=background))
    [name] = left_out(rocemu, mix)
    assert name.endswith(".background_traffic")

    ring["flows"] = [{"name": "f", "tx_rx": {"choice": "port", "port": {"tx_name": "port1"}}}]
    assert left_out(rocemu, ring) == ["flows"]


def test_loss_without_pfc_is_named(rocemu):
    assert left_out(rocemu, rocemu.config("gather", "--no-pfc")) == ["loss under congestion"]


def test_spraying_is_modelled_only_into_receivers_that_reorder(rocemu, ring):
    testbed = fabric(topology=TWO_LEAVES, balance="spray")
    assert left_out(rocemu, ring, testbed) == ["frames that are sent again"]
    for port in ring["options"]["per_port_options"]:
        port["protocols"][0]["rocev2"]["enable_rx_reordering"] = True
    assert left_out(rocemu, ring, testbed) == []


def test_fresh_qps_take_new_paths_only_where_there_are_several(rocemu, ring):
    single(ring)["transport"]["rocev2"]["reuse_qps"] = False
    assert left_out(rocemu, ring) == []
    [name] = left_out(rocemu, ring, fabric(topology=TWO_LEAVES))
    assert "reuse_qps" in name


def test_a_list_of_flows_has_no_use_for_a_seed(rocemu):
    flows = {"link_gbps": 1, "flows": [{"src": "A", "dst": "B", "bytes": 1}]}
    assert rocemu("predict", "--flows", flows).stderr == ""
    assert "--seed has no effect" in rocemu("predict", "--flows", flows, "--seed", 1).stderr
    assert "--seed" in rocemu.json("predict", "--flows", flows, "--seed", 1)["warnings"][0]
