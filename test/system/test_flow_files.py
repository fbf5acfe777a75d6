"""`rocemu replay` of HPCC's flow files and htsim's matrices, and results in HPCC's formats."""

import gzip
import ipaddress
import itertools
from collections import Counter

import pytest

from flow_files import (
    alone_us,
    assert_counters_balance,
    crossing_us,
    hpcc_flows,
    matrix,
    saved,
    topology_file,
    wire_frames,
)
from harness import SHARED, fabric, needs_shared, total
from traces import block, msccl

# Switches 0, 1 and 2 in a row. Hosts 3 and 4 are on the first, and 5 is on the last.
CHAIN = """6 3 5
0 1 2
0 1 400Gbps 0.002ms 0
1 2 40Gbps 300ns 0
3 0 100Gbps 0.001ms 0
4 0 200Gbps 0.001ms 0
5 2 100Gbps 0.0015ms 0
"""
PATHS = {
    (3, 4): [(100, 1), (200, 1)],
    (4, 3): [(200, 1), (100, 1)],
    (4, 5): [(200, 1), (400, 2), (40, 0.3), (100, 1.5)],
}
SIZES = [1, 3, 64, 1000, 4095, 4096, 4097, 8193, 131072, 131073, 300001, 1_000_000, 3_145_729]


def replay(rocemu, name, text, *words, tables="flow_times", **options):
    result = rocemu.tables(tables, "replay", saved(rocemu, name, text), *words, **options)
    return result.get(tables, result)


def ends(rows):
    return [row["start_us"] + row["fct_us"] for row in rows]


@pytest.mark.parametrize(
    "framing", [{}, {"mtu": 1000, "message": 1 << 31}, {"mtu": 1024, "message": 2500}]
)
def test_a_lone_flow_has_a_slowdown_of_one_at_every_size(rocemu, framing):
    cases = [*itertools.product(PATHS, SIZES)]
    flows = hpcc_flows(*((*pair, size, 2000 * i) for i, (pair, size) in enumerate(cases)))
    words = ("--mtu", framing["mtu"], "--message-size", framing["message"]) if framing else ()
    testbed = topology_file(rocemu, CHAIN)
    rows = replay(rocemu, "flows.txt", flows, "--testbed", testbed, "--cc", "none", *words)
    expected = [alone_us(size, PATHS[pair], **framing) for pair, size in cases]
    assert [((row["src"], row["dst"]), row["bytes"]) for row in rows] == cases
    assert [row["ideal_fct_us"] for row in rows] == pytest.approx(expected, rel=1e-6)
    assert [row["fct_us"] for row in rows] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("words", ["", "--ipv6 --vlan 5 --routed", "--verb send", "--reuse-qps"])
def test_the_ideal_follows_each_flows_own_path(rocemu, words):
    slow = [{"action": "slow", "link": ["leaf0", "spine1"], "speed_gbps": 100}]
    testbed = fabric(topology={"kind": "leaf_spine", "leaves": 2, "spines": 2}, faults=slow)
    flows = hpcc_flows(*((i % 2, 2 + i // 2 % 2, 200_000, 100 * i) for i in range(24)))
    rows = replay(rocemu, "flows.txt", flows, "--testbed", testbed, *words.split())
    assert [row["slowdown"] for row in rows] == pytest.approx([1] * 24, abs=1e-9)
    assert max(row["fct_us"] for row in rows) > 2 * min(row["fct_us"] for row in rows)


@pytest.mark.parametrize(("turn", "ahead"), [(1, 2), (3, 3), (8, 8)])
def test_a_short_flow_waits_for_the_rest_of_a_long_ones_turn(rocemu, turn, ahead):
    """Once the last frame of a turn has begun, the next turn has been given out."""
    flows = hpcc_flows((0, 1, 100_000, 0), (0, 2, 100, 0.001))
    rows = replay(rocemu, "flows.txt", flows, "--set", f"nic.turn_frames={turn}")
    ahead_us = sum([*wire_frames(100_000)][:ahead]) * 8 / 400e3
    assert rows[1]["fct_us"] == pytest.approx(ahead_us - 0.001 + alone_us(100))


def test_a_flow_that_is_sprayed_past_its_ideal_gets_a_warning(rocemu):
    clos = {"kind": "leaf_spine", "leaves": 2, "spines": 4, "link_gbps": 100}
    name = saved(rocemu, "flows.txt", hpcc_flows((0, 1, 10**6, 0)))
    testbed = fabric(topology=clos, balance="spray")
    result = rocemu.json("replay", name, "--testbed", testbed, "--rx-reordering")
    assert result["warnings"][0].startswith("1 flow finished sooner than ideal_fct_us")


def test_a_warm_up_is_left_out_of_hpccs_results_and_may_leave_nothing(rocemu, tmp_path):
    flows = ["0->1 start 0 size 9 send_done_trigger 1", "0->1 trigger 1 size 8"]
    words = ("replay", saved(rocemu, "m.cm", matrix(2, flows, ["1 oneshot"])), "--warmup")
    assert rocemu.json(*words, "1us", "--hpcc-fct", "fct.txt")["warnings"] == []
    assert [line.split()[4] for line in (tmp_path / "fct.txt").read_text().splitlines()] == ["8"]
    assert "all started within --warmup" in rocemu.json(*words, "1s")["warnings"][0]


def test_a_matrix_is_written_with_the_nodes_of_the_topology(rocemu, tmp_path):
    words = ("--testbed", topology_file(rocemu, CHAIN), "--hpcc-flows", "flows.txt")
    replay(rocemu, "m.cm", matrix(3, ["0->2 start 0 size 9"]), *words)
    assert (tmp_path / "flows.txt").read_text() == "1\n3 5 3 100 9 2.000000000\n"


def test_telemetry_is_no_part_of_the_ideal(rocemu):
    [row] = replay(rocemu, "flows.txt", hpcc_flows((0, 1, 100, 0)), "--cc", "hpcc")
    assert row["fct_us"] > row["ideal_fct_us"] == pytest.approx(alone_us(100))


def test_flows_start_at_their_times_in_any_order_and_with_their_priorities(rocemu):
    text = "3\n0 1 3 100 5000 7.00009\n0 2 4 200 9000 7.000002\n2 1 1 555 1e3 7.00005\n"
    tables = replay(rocemu, "flows.txt", text, tables="flow_times,flow_summary,ports")
    assert [(r["flow"], r["start_us"], r["priority"], r["tag"]) for r in tables["flow_times"]] == [
        (1, 90, 3, 100),
        (2, 2, 4, 200),
        (3, 50, 1, 555),
    ]
    assert tables["flow_summary"][0]["skipped_s"] == 7
    assert [total(tables["ports"], f"frames_tx_priority_{p}") for p in (4, 1)] == [3, 1]


def test_duration_ends_a_replay_and_counts_what_was_under_way(rocemu):
    text = hpcc_flows((0, 1, 1000, 0), (0, 1, 10**12, 10), (1, 0, 1000, 500))
    tables = replay(rocemu, "f.txt", text, "--duration", "100us", tables="flow_times,slowdown")
    assert ["fct_us" in row for row in tables["flow_times"]] == [True, False]
    assert [(row["flows"], row["unfinished"]) for row in tables["slowdown"]] == [(1, 0), (1, 1)]


def test_flows_beyond_the_count_are_left_out_with_a_warning(rocemu):
    text = hpcc_flows((0, 1, 10, 0)) + "1 0 3 100 10 2\n1 0 3 100 10 2\n\nFirst line: flow #\n"
    result = rocemu.json("replay", saved(rocemu, "flow.txt", text))
    assert result["tables"]["flow_summary"][0]["flows"] == 1
    assert result["warnings"] == [
        "flow.txt: line 3: the flows from here on (2 in all) are left out, as line 1 counts only 1"
    ]


def test_a_sweep_finds_the_hosts_of_a_topology_that_set_names(rocemu):
    saved(rocemu, "topology.txt", CHAIN)
    words = ("--set", 'fabric.topology={"kind":"file","path":"topology.txt"}', "--vary", "seed=1,2")
    rows = replay(rocemu, "flows.txt", hpcc_flows((4, 5, 1000, 0)), *words)
    assert [row["fct_us"] for row in rows] == pytest.approx([alone_us(1000, PATHS[4, 5])] * 2)


def test_written_flows_replay_with_the_same_times(rocemu, tmp_path):
    testbed = topology_file(rocemu, CHAIN)
    words = ("--testbed", testbed, "--tables", "flow_times")
    drawn = rocemu.json("flows", "--sizes", "storage", "--duration", "1ms", *words,
                        "--hpcc-flows", "flows.txt")  # fmt: skip
    assert {row["src"] for row in drawn["tables"]["flow_times"]} == {3, 4, 5}
    assert rocemu.json("replay", "flows.txt", *words)["tables"] == drawn["tables"]
    assert (tmp_path / "flows.txt").read_text().splitlines()[1].split()[-1].startswith("2.0000")


def test_completion_times_are_written_as_hpcc_writes_them(rocemu, tmp_path):
    text = hpcc_flows((0, 258, 900_000, 0), (0, 258, 1000, 100), (258, 1, 5000, 50))
    replay(rocemu, "flows.txt", text, "--hpcc-fct", "fct.txt", "--out", "run.db")
    lines = [line.split() for line in (tmp_path / "fct.txt").read_text().splitlines()]
    addresses = [[str(ipaddress.ip_address(int(word, 16))) for word in line[:2]] for line in lines]
    assert addresses == [
        ["11.0.0.1", "11.1.2.1"],
        ["11.1.2.1", "11.0.1.1"],
        ["11.0.0.1", "11.1.2.1"],
    ]
    assert [[*map(int, line[2:6])] for line in lines] == [
        [10000, 100, 900_000, 2_000_000_000],
        [10000, 100, 5000, 2_000_050_000],
        [10001, 100, 1000, 2_000_100_000],
    ]
    ideals = [round(1000 * alone_us(size)) for size in (900_000, 5000, 1000)]
    assert [int(line[6]) for line in lines] == [int(line[7]) for line in lines] == ideals
    rocemu("report", "run.db", "--hpcc-fct", "again.txt")
    assert (tmp_path / "again.txt").read_text() == (tmp_path / "fct.txt").read_text()
    assert "exists" in rocemu("replay", "flows.txt", "--hpcc-fct", "fct.txt", status=2).stderr


def test_flows_that_hpccs_format_cannot_hold_get_a_warning(rocemu, tmp_path):
    name = saved(rocemu, "flows.txt", hpcc_flows((0, 1, 10**9, 0), (1, 0, 10, 0)))
    stderr = rocemu("replay", name, "--duration", "9us", "--hpcc-fct", "fct.txt").stderr
    assert "leave out 1 of the flows" in stderr
    assert len((tmp_path / "fct.txt").read_text().splitlines()) == 1


def test_a_trigger_of_one_rank_starts_its_flows_at_once(rocemu):
    flows = [
        "0->1 id 7 start 3000000 size 100000 send_done_trigger 1 recv_done_trigger 2",
        "0->2 id 8 trigger 1 size 1000",
        "1->3 id 9 trigger 2 size 1000",
    ]
    rows = replay(rocemu, "m.cm", matrix(4, flows, ["1 oneshot", "2 oneshot"]))
    arrival = crossing_us(wire_frames(100000), [(400, 0.5)] * 2)
    assert [row["flow"] for row in rows] == [7, 8, 9]
    assert [row["start_us"] for row in rows] == pytest.approx(
        [3, 3 + alone_us(100000), 3 + arrival]
    )


@pytest.mark.threaded
@pytest.mark.parametrize("watched", [(), ("--threads", 2, "--series", "1us")])
def test_a_barrier_between_ranks_opens_a_barriers_time_after_its_last_flow(rocemu, watched):
    flows = [
        f"{i}->{i + 3} id {i + 1} start 0 size {50000 * (i + 1)} send_done_trigger 1"
        for i in range(3)
    ]
    flows += ["3->0 id 4 trigger 1 size 10 recv_done_trigger 2", "4->1 id 5 trigger 1 size 10"]
    flows += ["5->2 id 6 trigger 2 size 10"]
    text = matrix(6, flows, ["1 barrier count 3", "2 oneshot"])
    testbed = fabric(nic={"barrier_ns": 200}, link_delay_ns=3000)
    rows = replay(rocemu, "m.cm", text, "--testbed", testbed, *watched)
    links = [(400, 3)] * 2
    opens = alone_us(150000, links) + 0.2
    assert [row["start_us"] for row in rows[3:]] == pytest.approx(
        [opens, opens, opens + crossing_us(wire_frames(10), links) + 0.2]
    )


def test_a_multishot_trigger_starts_one_flow_for_each_activation(rocemu):
    starts = 2 * ["start 0"] + 4 * ["trigger 1"]
    flows = [
        f"0->{i} id {i} {s} size {90000 * i} send_done_trigger 1" for i, s in enumerate(starts, 1)
    ]
    rows = replay(rocemu, "m.cm", matrix(7, flows, ["1 multishot"]))
    assert [row["start_us"] for row in rows[2:]] == pytest.approx(sorted(ends(rows))[:4])


def test_a_flow_behind_one_that_failed_is_unfinished_too(rocemu):
    flows = ["0->1 id 1 start 0 size 9 send_done_trigger 1", "0->2 id 2 trigger 1 size 9"]
    dead = fabric(faults=[{"at_ns": 0, "action": "down", "port": "port2"}])
    text, tables = matrix(3, flows, ["1 oneshot"]), "flow_times,flow_summary"
    result = replay(rocemu, "m.cm", text, "--testbed", dead, tables=tables, status=1)
    assert ["start_us" in row for row in result["flow_times"]] == [True, False]
    assert result["flow_summary"][0]["unfinished"] == 2


def test_the_messages_of_one_id_share_a_qp(rocemu):
    flows = ["0->1 id 1 msg start 0 size 9000", "0->1 id 2 msg 4 start 0 size 9"]
    rows = replay(rocemu, "m.cm", matrix(2, [*flows, flows[0], "0->1 id 1 start 0 size 9"]))
    assert sorted(Counter(row["qp_id"] for row in rows).values()) == [1, 1, 2]
    assert rows[0]["qp_id"] == rows[2]["qp_id"]


def test_starts_are_picoseconds_unless_the_unit_is_given(rocemu):
    name = saved(rocemu, "m.tm", matrix(2, ["0->1 start 15 size 9 prio 3"]))
    plain = rocemu.json("replay", name, "--tables", "flow_times")
    assert plain["tables"]["flow_times"][0]["start_us"] == 15e-6
    assert "line 4: prio has no effect" in plain["warnings"][0]
    assert "add --start-unit us" in plain["warnings"][1]
    [row] = rocemu.tables("flow_times", "replay", name, "--start-unit", "us")["flow_times"]
    assert row["start_us"] == 15


@needs_shared
@pytest.mark.parametrize(
    ("name", "count", "size", "at_once"),
    [("perm_32n_32c_2MB.cm", 32, 64_000_000, 32), ("alltoall_serial_16n.cm", 240, 480_000_000, 16)],
)
def test_htsims_own_matrices_replay_with_their_totals(rocemu, name, count, size, at_once):
    tables = rocemu.tables("flow_times,ports", "replay", SHARED / "workloads/other" / name)
    flows = tables["flow_times"]
    assert (len(flows), total(flows, "bytes")) == (count, size)
    assert_counters_balance(tables)
    for source in range(at_once):
        own = [row for row in flows if row["src"] == source]
        assert [row["start_us"] for row in own] == pytest.approx([0, *ends(own)[:-1]])


HPCC = hpcc_flows((0, 1, 5000, 0), (2, 1, 70000, 1))
HTSIM = matrix(
    3,
    ["0->1 id 1 start 0 size 5000 send_done_trigger 4", "2->1 id 2 trigger 4 size 9"],
    ["4 oneshot"],
)
SAVINGS = {
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "old mac": lambda text: text.replace("\n", "\r"),
    "tabs and blank lines": lambda text: "\n" + text.replace(" ", "\t ").replace("\n", " \n\n"),
    "comments, no last newline": lambda text: "# from a script\n" + text.rstrip(),
    "copied from a page": lambda text: text.replace(" ", "\u00a0"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("text", [HPCC, HTSIM], ids=["hpcc", "htsim"])
def test_files_as_people_save_them(rocemu, text, saving):
    assert replay(rocemu, "saved.txt", SAVINGS[saving](text)) == replay(rocemu, "clean", text)


def one_flow(flow, *triggers):
    return matrix(2, [flow], triggers)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "f.txt",
            "3" + HPCC[1:],
            "line 1: the number of flows is given as 3, but the file has only 2",
        ),
        ("f.txt", "3" + HPCC[1:] + "prose\n", "line 4: flow 3 of the 3 that line 1 counts needs"),
        ("f.txt", HPCC[2:], "line 1: HPCC's flow file must begin with the number"),
        ("f.txt", "0\n", "line 1: the number of flows must be a whole number from 1"),
        ("f.txt", "1\n1 1 3 100 9 2\n", "line 2: node 1 sends to itself"),
        ("f.txt", "1\n0 1 8 100 9 2\n", "line 2: the priority must be a whole number from 0 to 7"),
        ("f.txt", "1\n0 1 3 100 0 2\n", "line 2: the size must be a whole number of bytes from 1"),
        ("f.txt", "1\n0 1 3 100 9 2,5\n", "line 2: the start, in seconds, must be a number"),
        ("f.txt", "1\n0 1 3 100 9 -1\n", "line 2: the start, in seconds, must be a number"),
        ("m.cm", "", "has no flows"),
        ("m.cm", HTSIM.encode("utf-16"), "has a zero byte, as UTF-16"),
        ("m.cm", "0->1 start 0 size 9\n", 'line 1: a line such as "Nodes 16" must come before'),
        ("m.cm", HTSIM.replace("ions 2", "ions 3"), 'line 2: this line says "Connections 3", but'),
        (
            "m.cm",
            HTSIM.replace("ions 2", "ions 1"),
            'line 5: this line is one more than "Connections 1"',
        ),
        ("m.cm", HTSIM.replace("gers 1", "gers 2"), 'line 3: this line says "Triggers 2", but'),
        ("m.cm", one_flow("0->2 start 0 size 9"), "line 4: there is no node 2: line 1 counts 2"),
        ("m.cm", one_flow("0->x start 0 size 9"), "line 4: a flow must begin with two nodes"),
        ("m.cm", one_flow("0->1 start 0"), "line 4: the flow has no size"),
        ("m.cm", one_flow("0->1 start 0 size"), "line 4: the line must end with a number"),
        ("m.cm", one_flow("0->1 size 9"), "line 4: a flow needs either a start or a trigger"),
        ("m.cm", one_flow("0->1 begin 0 size 9"), 'recv_done_trigger, prio and msg, not "begin"'),
        ("m.cm", one_flow("0->1 trigger 5 size 9"), "line 4: no line declares trigger 5"),
        ("m.cm", one_flow("0->1 trigger 5 size 9", "5 twoshot"), "line 5: a trigger is"),
        ("m.cm", one_flow("0->1 start 0 size 9", "5 oneshot", "5 oneshot"), "on line 5 already"),
        ("m.cm", HTSIM + "failure switch_type TOR\n", "line 7: htsim's failures are not read"),
        (
            "m.cm",
            HTSIM.replace("oneshot", "barrier count 2"),
            "line 6: trigger 4 never fires for the flow on line 5: the trigger needs 2 "
            "activations, but the file has only 1",
        ),
        (
            "m.cm",
            one_flow("0->1 trigger 5 size 9 send_done_trigger 5", "5 multishot"),
            "line 5: trigger 5 never fires for the flow on line 4: the trigger needs 1 "
            "activation, but gets only 0, because flows wait for one another in a circle",
        ),
        (
            "m.cm",
            HTSIM.replace("size 9", "size 9 send_done_trigger 4"),
            "line 5: this is activation 2 of trigger 4, which takes only 1",
        ),
        (
            "m.cm",
            one_flow("0->1 id 3 msg start 0 size 9 recv_done_trigger 1", "1 oneshot"),
            "flow 3 (line 4), from 0 to 1: the flow shares its QP",
        ),
        (
            "m.cm",
            matrix(2, ["0->1 id 1 msg start 0 size 9", "1->0 id 1 msg start 0 size 9"]),
            "line 5: flows with msg that share id 1 must join the same nodes, but line 4",
        ),
    ],
)
def test_bad_files_get_the_line_and_the_cause(rocemu, name, text, message):
    stderr = rocemu("replay", saved(rocemu, name, text), status=2).stderr
    assert f"{name}: " in stderr
    assert message in stderr


@pytest.mark.parametrize("node", [1, 6])
def test_a_node_that_is_no_host_of_the_topology_is_refused(rocemu, node):
    name = saved(rocemu, "f.txt", hpcc_flows((3, 4, 9, 0), (3, node, 9, 0)))
    stderr = rocemu("replay", name, "--testbed", topology_file(rocemu, CHAIN), status=2).stderr
    assert f"f.txt: line 3: node {node} is not a host of " in stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("f.txt --ranks 2", "f.txt: line 3: node 2 is not one of the run's 2 ranks"),
        ("f.txt --warmup 1ms", "would leave out every flow, as the last one starts at 1us"),
        ("f.txt -n 2", "a flow list is replayed once"),
        ("f.txt --predict", "only a trace can be predicted"),
        ("f.txt --tflops 5", "--tflops: a flow list has no compute"),
        ("f.txt -b 1M", "only an MSCCL schedule takes a size"),
        ("f.txt --start-unit us", "applies only to an htsim matrix"),
        ("f.txt --vary path=f.txt,s.xml", "cannot have both traces and flow lists"),
        ("s.xml --warmup 1us", "--warmup: this option is only for a flow list"),
        ("s.xml --hpcc-fct fct.txt", "--hpcc-fct: this option is only for a flow list"),
    ],
)
def test_flags_that_do_not_fit_the_file_are_refused(rocemu, words, message):
    saved(rocemu, "f.txt", HPCC)
    saved(rocemu, "s.xml", msccl(1, [block(0, ["s"], to=1)], [block(0, ["r"], source=0)]))
    assert message in rocemu("replay", *words.split(), status=2).stderr


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_are_counted_across_the_blocks_of_a_long_file(rocemu, ending):
    """A file is read 1 MiB at a time. The first block ends with the first byte of a line's end."""
    head = f"2{ending}0 1 3 100 1000 2.0"
    text = f"{head.ljust((1 << 20) - 1)}{ending}1 1 3 100 1000 2.0{ending}"
    done = rocemu("replay", saved(rocemu, "flows.txt", text), status=2)
    assert "line 3: node 1 sends to itself" in done.stderr
