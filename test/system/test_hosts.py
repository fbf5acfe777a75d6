"""Hosts of several XPUs, the algorithms that OTG reaches by custom names, and --config."""

from shlex import split

import pytest

from harness import ROOT, fabric, total
from workloads import MIB, as_mix, collective, single, tenant

NIC_GBYTES = 50 * 4096 / 4178
INTERCONNECT_GBYTES = 3600 / 8
RAILS_ONLY = fabric(topology={"kind": "rail", "rails": 4, "spines": 0})
HOSTS = ["--ranks", 12, "--xpus-per-host", 4]


def bench(rocemu, *words, tables="summary"):
    return rocemu.tables(tables, "bench", *words)


def summary(rocemu, *words):
    [row] = bench(rocemu, *words)["summary"]
    return row


def ideal_gbytes(row):
    return 100 * row["bus_bw"] / row["ideal"]


def custom(name):
    return {"algorithm_type": {"choice": "custom", "custom": name}}


def test_all_reduce_uses_all_eight_nics_of_a_host(rocemu):
    words = ["all_reduce", "--ranks", 32, "--xpus-per-host", 8, "-b", "512M"]
    testbed = ROOT / "conf/testbeds/rails.json"
    tables = bench(rocemu, *words, "--testbed", testbed, tables="summary,diagnosis")
    [row] = tables["summary"]
    assert 360 < row["bus_bw"] < 8 * NIC_GBYTES
    assert ideal_gbytes(row) == pytest.approx(8 * NIC_GBYTES)
    assert tables["diagnosis"] == []


# On 3 hosts of 4: the bus factor, and the buffers that cross the network and the busiest NIC.
@pytest.mark.parametrize(
    ("typed", "algorithm", "factor", "network", "busiest"),
    [
        ("all_reduce", "all_reduce_rail_rings", 22 / 12, 22 / 4, 22 / 48),
        ("all_gather", "all_gather_rail_rings", 11 / 12, 11 / 4, 11 / 48),
        ("reduce_scatter", "reduce_scatter_rail_rings", 11 / 12, 11 / 4, 11 / 48),
        ("all_reduce_hierarchical", "all_reduce_hierarchical", 22 / 12, 4, 4 / 12),
        ("alltoall", "all_to_all_pxn", 11 / 12, 8, 8 / 12),
        # One of the four rings is cut between two hosts.
        ("broadcast_chain", "broadcast_chain", 1, 11 / 4, 1 / 4),
        ("reduce", "reduce_chain", 1, 11 / 4, 1 / 4),
    ],
)
def test_an_algorithm_for_rails_needs_no_spine(rocemu, typed, algorithm, factor, network, busiest):
    size = 24 * MIB
    config = rocemu.config(typed, *HOSTS, "-b", size)
    [row] = rocemu.tables("summary", "run", config, "--testbed", RAILS_ONLY)["summary"]
    assert row["collective"] == algorithm
    assert row["bus_bw"] == pytest.approx(factor * row["algo_bw"])
    assert row["network_bytes"] == round(network * size)
    assert ideal_gbytes(row) == pytest.approx(factor / busiest * NIC_GBYTES)
    assert 45 < row["ideal"] < 100

    [predicted] = rocemu.json("predict", config, "--testbed", RAILS_ONLY)["tables"]["prediction"]
    assert predicted["completion_time"] == pytest.approx(row["completion_time"], rel=0.03)


@pytest.mark.parametrize(
    ("typed", "factor", "buffers"),
    [("reduce", 1, 3), ("scatter", 3 / 4, 3 / 4), ("sendrecv", 1, 4)],
)
def test_the_other_programs_of_nccl_tests_have_its_bus_factors(rocemu, typed, factor, buffers):
    row = summary(rocemu, f"{typed}_perf", "-g", 4, "-b", "16M")
    assert row["bus_bw"] == pytest.approx(factor * row["algo_bw"])
    assert row["network_bytes"] == buffers * 16 * MIB
    assert ideal_gbytes(row) == pytest.approx(NIC_GBYTES)
    assert 75 < row["ideal"] < 100


def test_a_hierarchical_all_reduce_loses_the_time_of_its_copies(rocemu):
    size = 96 * MIB
    words = ["all_reduce_hierarchical", *HOSTS, "-b", size]
    tables = bench(rocemu, *words, tables="summary,diagnosis")
    copying_ms = 2 * 3 / 4 * size / INTERCONNECT_GBYTES / 1e6
    sending_ms = 4 / 12 * size / NIC_GBYTES / 1e6
    assert 1 < tables["summary"][0]["completion_time"] / (copying_ms + sending_ms) < 1.02
    cause = tables["diagnosis"][0]
    assert cause["place"] == "the hosts' interconnect"
    assert cause["lost_ms"] == pytest.approx(copying_ms, rel=0.02)


def test_a_slow_interconnect_holds_the_rail_rings_back_and_is_named(rocemu):
    words = ["all_reduce", *HOSTS, "-b", "24M", "--interconnect", "400G"]
    tables = bench(rocemu, *words, tables="summary,diagnosis")
    # An XPU copies for three of the four rings.
    assert tables["summary"][0]["bus_bw"] == pytest.approx(50 * 4 / 3, rel=0.05)
    assert tables["diagnosis"][0]["place"] == "the hosts' interconnect"


def test_without_an_interconnect_the_ring_is_plain(rocemu):
    row = summary(rocemu, "all_reduce", *HOSTS, "-b", "1M", "--interconnect", 0)
    assert (row["collective"], row["interconnect_bytes"]) == ("all_reduce_unidirectional_ring", 0)


@pytest.mark.parametrize(
    ("ranks", "algorithm", "pairs"),
    [
        ([1, 3, 5, 7], "all_reduce_rail_rings", {(1, 5), (3, 7), (5, 1), (7, 3)}),
        ([2, 10, 6], "all_reduce_unidirectional_ring", {(2, 10), (10, 6), (6, 2)}),
        ([4, 5, 6], "all_reduce_unidirectional_ring", set()),
    ],
)
def test_a_group_uses_the_rails_of_its_own_ranks(rocemu, ranks, algorithm, pairs):
    operation = collective(None, MIB, collective_algorithm=custom("all_reduce"))
    config = as_mix(rocemu.config("gather", *HOSTS), tenant("job", {"all": ranks}, operation))
    flows = rocemu.tables("flows", "run", config, "--testbed", RAILS_ONLY)["flows"]
    assert {row["collective"] for row in flows} == {algorithm}
    assert total(flows, "flow_size") == 2 * (len(ranks) - 1) * MIB
    crossing = [row for row in flows if row["transmit_type"] == "network"]
    assert {(row["source_rank"], row["destination_rank"]) for row in crossing} == pairs


def test_uneven_shares_are_measured_against_the_busiest_link(rocemu):
    words = ["alltoallv", "--ranks", 4, "-b", "12M", "--shares", "4:0:1", "--cc", "none"]
    tables = bench(rocemu, *words, tables="summary,flows")
    sizes = {(row["destination_rank"], row["flow_size"]) for row in tables["flows"]}
    assert sizes == {(0, 8 * MIB), (1, 0), (2, 2 * MIB), (3, 2 * MIB)}
    [row] = tables["summary"]
    ideal_ms = 3 * 8 * MIB / NIC_GBYTES / 1e6
    assert row["ideal"] == pytest.approx(100 * ideal_ms / row["completion_time"])
    assert 97 < row["ideal"] < 100


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("all_reduce --interconnect 900", "--interconnect: a host of one XPU has no interconnect"),
        ("all_reduce --shares 2:1", "--shares: only alltoallv"),
        ("alltoallv --shares 0:0", "not all 0"),
        ("alltoallv --shares 2,1", "with colons between"),
        ("alltoallv --shares 1:2:3 --ranks 2", "--shares: there are 3 weights, for only 2 ranks"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(rocemu, words, message):
    assert message in rocemu("bench", *split(words), status=2).stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "all_reduce_rail_rings"),
        ("point_to_point", "all_reduce_rail_rings"),
        ("gather(2:1)", "only an all-to-all"),
        ("all_to_all(2:1", "the brackets must hold"),
        ("all_to_all()", "the brackets must hold"),
        ("all_to_all(-1:2)", "the brackets must hold"),
        ("all_to_all_pxn(1:2:3)", "has 3 weights, for only 2 ranks"),
    ],
)
def test_a_bad_custom_name_is_refused_with_its_place(rocemu, name, message):
    config = rocemu.config("gather", "--ranks", 2)
    single(config)["collective_algorithm"] = custom(name)
    complaint = rocemu("check", config, status=2).stderr
    assert "algorithm_type.custom: " in complaint
    assert message in complaint


def test_a_config_stands_for_the_flags_that_made_it(rocemu):
    lab = [*HOSTS, "--speed", 100, "--ipv6", "--vlan", 7, "--mtu", 1024, "--interconnect", 900]
    job = ["all_gather", "-b", "3M", "--qps", 2]
    config = rocemu.config("gather", *lab)
    tables = "summary,qpairs"
    assert bench(rocemu, *job, "--config", config, tables=tables) == bench(
        rocemu, *job, *lab, tables=tables
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--speed 400", "--speed: --config takes its place"),
        ("--no-pfc", "--no-pfc: --config takes its place"),
        ("--set xpus-per-host=2", "--xpus-per-host: --config takes its place"),
        ("--vary mtu=1024,4096", "--mtu: --config takes its place"),
        ("--ranks 8", "all-reduce.json: the config binds 4 ranks, and the command asks for 8"),
        ("-g 2 --ranks 4", "--config gives the size of a host too"),
    ],
)
def test_a_flag_that_the_config_overrides_is_refused(rocemu, words, message):
    given = ["--config", ROOT / "conf/all-reduce.json", *split(words)]
    assert message in rocemu("bench", "gather", *given, status=2).stderr


@pytest.mark.parametrize(
    ("config", "message"), [({}, "needs rank_bindings"), ({"port": []}, 'did you mean "ports"')]
)
def test_a_config_that_will_not_do_is_named(rocemu, config, message):
    complaint = rocemu("bench", "gather", "--config", config, status=2).stderr
    assert "input-0.json: " in complaint
    assert message in complaint
