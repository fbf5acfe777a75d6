"""Rail fabrics: ranks that no path joins, and PXN on hosts that lack some of their XPUs."""

import pytest

from harness import fabric
from otg_client import serving
from workloads import MIB, bindings, on_hosts

RAILS = fabric(topology={"kind": "rail", "rails": 4})
RAILS_ONLY = fabric(topology={"kind": "rail", "rails": 4, "spines": 0})
RING = ["all_reduce", "--ranks", 8, "-b", "1M"]
NO_PATH = "no path leads from port port1 to port port2, for rank 0, QP 256 to rank 1"


@pytest.mark.parametrize("command", ["check", "run"])
def test_ranks_that_no_path_joins_are_named(rocemu, command):
    done = rocemu(command, rocemu.config(*RING), "--testbed", RAILS_ONLY, status=2)
    assert NO_PATH in done.stderr


def test_bench_names_them_and_leaves_no_file(rocemu):
    done = rocemu("bench", *RING, "--testbed", RAILS_ONLY, "--out", "r.db", status=2)
    assert NO_PATH in done.stderr
    assert not (rocemu.directory / "r.db").exists()


def test_the_api_names_them_and_keeps_its_config(rocemu):
    with serving(rocemu, "--testbed", RAILS_ONLY) as server:
        server.post("/config", pxn(rocemu))
        assert NO_PATH in server.post("/config", rocemu.config(*RING), 400)["errors"][0]
        assert server.run()["choice"] == "success"


def raw_flow(rocemu, receiver, *words):
    config = rocemu.config(*RING, *words)
    del config["collective_communications"]
    ends = {"tx_names": ["rank0-ip"], "rx_names": [f"rank{receiver}-ip"]}
    flow = {"name": "f", "tx_rx": {"choice": "device", "device": ends}}
    flow["duration"] = {"choice": "fixed_packets", "fixed_packets": {"packets": 10}}
    flow["size"] = {"choice": "fixed", "fixed": 256}
    return ["run", config | {"flows": [flow]}, "--testbed", RAILS_ONLY]


def test_a_raw_flow_is_refused_only_if_it_could_not_start(rocemu):
    assert 'to port port2, for flow "f"' in rocemu(*raw_flow(rocemu, 1), status=2).stderr
    assert rocemu.tables("raw_flows", *raw_flow(rocemu, 4))["raw_flows"][0]["frames_rx"] == 10
    [drop] = rocemu.tables("drops", *raw_flow(rocemu, 1, "--routed"))["drops"]
    assert (drop["reason"], drop["frames"]) == ("no_route", 10)


def test_a_link_that_goes_down_is_bad_input_only_if_it_never_was_up(rocemu):
    def check(status, **when):
        faults = [{"action": "down", "switch": "spine0", **when}]
        testbed = fabric(topology={"kind": "rail", "rails": 4, "spines": 1}, faults=faults)
        return rocemu("check", rocemu.config(*RING), "--testbed", testbed, status=status)

    assert check(0, at_ns=0).stdout.startswith("ready")
    assert NO_PATH in check(2).stderr


def pxn(rocemu, *absent):
    """Two hosts of four XPUs, less some, with 1 MiB for each pair. Rank r is on rail r mod 4."""
    size = (8 - len(absent)) * MIB
    config = on_hosts(rocemu.config("all_to_all_pxn", "--ranks", 8, "-b", size), 4, 1600)
    ranks = bindings(config)["rank_bindings"]
    ranks[:] = [rank for rank in ranks if rank["rank_id"] not in absent]
    return config


def network_pairs(rocemu, config, testbed):
    rows = rocemu.tables("flows", "run", config, "--testbed", testbed)["flows"]
    crossing = (row for row in rows if row["transmit_type"] == "network")
    return {(row["source_rank"], row["destination_rank"]) for row in crossing}


def test_pxn_takes_as_long_whichever_xpu_is_absent(rocemu):
    runs = [["run", pxn(rocemu, absent), "--testbed", RAILS] for absent in range(4)]
    times = [rocemu.tables("summary", *words)["summary"][0]["completion_time"] for words in runs]
    assert max(times) < 1.05 * min(times)
    # One NIC of the short host sends two batches of 3 MiB.
    assert 1 < min(times) / (6 * MIB * 8 / 392.10e6) < 1.3


def test_pxn_crosses_rails_only_to_one_that_the_host_lacks_and_from_an_idle_nic(rocemu):
    along_rails = {(1, 5), (5, 1), (3, 7), (7, 3)}
    assert network_pairs(rocemu, pxn(rocemu, 0, 6), RAILS) == along_rails | {(2, 4), (4, 2)}


def test_the_rail_is_that_of_the_nic_and_not_of_the_xpu(rocemu):
    config = pxn(rocemu)
    first, second = bindings(config)["rank_bindings"][:2]
    first["nic_refs"], second["nic_refs"] = second["nic_refs"], first["nic_refs"]
    pairs = {(0, 5), (1, 4), (2, 6), (3, 7)}
    assert network_pairs(rocemu, config, RAILS_ONLY) == pairs | {(b, a) for a, b in pairs}


@pytest.mark.parametrize("key", ["link_gbps", "oversubscription", "links_per_spine"])
def test_a_setting_of_links_that_do_not_exist_draws_a_warning(rocemu, key):
    testbed = fabric(topology={"kind": "rail", "rails": 1, "spines": 0, key: 2})
    [warning] = rocemu.json("bench", "gather", "-b", "8K", "--testbed", testbed)["warnings"]
    assert "with no spines" in warning
