"""`rocemu replay` of Chakra traces, and of the sample files of every format."""

import gzip
import json
import struct
from collections import Counter

import pytest

import traces
from harness import SHARED, needs_shared
from traces import chakra, collective, compute, field, node, receive, save_chakra, send

MIB = 1 << 20
SAMPLES = SHARED / "workloads"


def replay(rocemu, path, *words, tables="steps,operations"):
    return rocemu.tables(tables, "replay", path, *words)


def calls(tables):
    """How many of each kind there were, and the sum of their sizes, over all their ranks."""
    counts, sizes = Counter(), Counter()
    for row in tables["operations"]:
        count = row["count"] * (1 if row["collective"] == "send" else row["ranks"])
        counts[row["collective"]] += count
        sizes[row["collective"]] += count * row["data_size"]
    return {kind: (counts[kind], sizes[kind]) for kind in counts}


@pytest.fixture
def run(rocemu, tmp_path):
    def run_ranks(*ranks, words=(), tables="steps,operations", **options):
        return replay(rocemu, save_chakra(tmp_path / "t", *ranks, **options), *words, tables=tables)

    return run_ranks


@needs_shared
class TestSamples:
    def test_one_rank_of_pytorch_stands_for_four(self, rocemu):
        tables = replay(rocemu, SAMPLES / "chakra/ddp-rank0.et.gz", "--ranks", 4)
        assert calls(tables) == {
            "broadcast": (4 * 2, 4 * 212_904),
            "all_reduce": (4 * 5, 4 * 102_228_128),
        }
        [step] = tables["steps"]
        assert step["network_bytes"] == 3 * 212_904 + 6 * 102_228_128
        assert 46.140 < step["job_completion_time"] < 381.795

    def test_stg_counts_elements_and_shards(self, rocemu):
        result = rocemu.json("replay", SAMPLES / "chakra/llama-8")
        assert calls(result["tables"]) == {
            "all_gather": (48, 2 * 2 * 201_326_592),
            "reduce_scatter": (32, 2 * 268_435_456),
            "all_reduce": (24, 2 * 9_143_582_720),
            "send": (8, 2 * 33_554_432),
        }
        assert "taken to have 2 bytes" in result["warnings"][0]

    def test_an_all_gather_gives_one_shard(self, rocemu):
        tables = replay(rocemu, SAMPLES / "chakra/all-gather-4")
        assert tables["steps"][0]["network_bytes"] == 3 * 4_194_304

    def test_the_ring_takes_the_same_time_in_both_formats(self, rocemu):
        trace = replay(rocemu, SAMPLES / "chakra/ring-8", "--tflops", 0)
        assert calls(trace) == {"send": (112, 14_680_064)}
        assert trace == replay(rocemu, SAMPLES / "msccl/custom_allreduce.xml", "-b", "1M")
        [step] = replay(rocemu, SAMPLES / "chakra/ring-8")["steps"]
        assert step["comp_time"] == pytest.approx(0.392 / 8)

    def test_msccl_all_to_all(self, rocemu):
        tables = replay(rocemu, SAMPLES / "msccl/alltoall-8n-0-9kb.xml", "-b", "8K")
        assert calls(tables) == {"send": (56, 56 * 1024)}

    @pytest.mark.parametrize(
        ("name", "ranks", "totals", "compute_ns"),
        [
            ("llama7b-tp2", 4, (142, 29_462_929_424), 32_842_123 + 2 * 35_888_012 + 7_600),
            ("workload_analytical", 64, (3540, 349_722_230_800), 4_542_974_377),
        ],
    )
    def test_simai(self, rocemu, name, ranks, totals, compute_ns):
        tables = replay(rocemu, SAMPLES / f"simai/{name}.txt", "--ranks", ranks, "--predict")
        assert (
            tuple(sum(part) / ranks for part in zip(*calls(tables).values(), strict=True)) == totals
        )
        assert tables["steps"][0]["comp_time"] == pytest.approx(compute_ns / 1e6)


@pytest.mark.parametrize(
    ("kind", "name", "size"),
    [
        (traces.ALL_REDUCE, "all_reduce", 3000),
        (traces.REDUCE, "reduce", 3000),
        (traces.ALL_GATHER, "all_gather", 9000),
        (traces.GATHER, "gather", 9000),
        (traces.SCATTER, "scatter", 3000),
        (traces.BROADCAST, "broadcast", 3000),
        (traces.ALL_TO_ALL, "all_to_all", 3000),
        (traces.REDUCE_SCATTER, "reduce_scatter", 3000),
        (traces.BARRIER, "all_reduce", 4),
    ],
)
def test_a_size_is_that_of_the_input(run, kind, name, size):
    tables = run([collective(0, 3000, kind=kind)], words=("--ranks", 3))
    assert calls(tables) == {name: (3, 3 * size)}


def test_a_number_may_have_any_type(run):
    sizes = [field(7, 4096), field(11, 4096), field(13, 4096), field(15, 8192), field(17, 8192)]
    sizes += [
        traces.varint(n << 3 | 5) + struct.pack(f, 4096)
        for n, f in ((5, "f"), (19, "I"), (23, "i"))
    ]
    sizes += [
        traces.varint(n << 3 | 1) + struct.pack(f, 4096)
        for n, f in ((3, "d"), (21, "Q"), (25, "q"))
    ]
    tables = run([collective(i, size) for i, size in enumerate(sizes)], words=("--ranks", 2))
    assert [(row["data_size"], row["count"]) for row in tables["operations"]] == [(4096, 11)]


@pytest.mark.parametrize(
    ("nodes", "words", "us"),
    [
        ([compute(1, 10), compute(2, 20)], (), 30),
        ([compute(1, 10), compute(2, 20, is_cpu_op=1)], (), 20),
        ([compute(1, 10), node(2, traces.LOAD, us=20), node(3, traces.LOAD, us=15)], (), 20),
        ([compute(2, 10, [0]), compute(0, 20, is_cpu_op=1)], (), 30),
        ([compute(1, 10, extra=field(4, 99) + field(11, "new"))], (), 10),
        ([node(1, traces.COLLECTIVE, us=7, is_cpu_op=1)], (), 7),
        ([compute(1, 0, num_ops=4 * 10**9)], (), 10),
        ([compute(1, 0, num_ops=4 * 10**9), compute(2, 5)], ("--tflops", 100), 45),
        ([compute(1, 10)], ("--compute-scale", 0.5), 5),
        ([compute(i, 1, range(i), is_cpu_op=i % 2) for i in range(40)], (), 40),
        # Node 2 is ready before node 1, and the XPU does not wait.
        ([compute(0, 5, is_cpu_op=1), compute(1, 10, [0]), compute(2, 10)], (), 20),
    ],
)
def test_compute_takes_its_time(run, nodes, words, us):
    [step] = run(nodes, words=("--ranks", 1, *words), gzipped=True)["steps"]
    assert step["job_completion_time"] == step["ideal_time"] == pytest.approx(us / 1000)


def test_a_collective_waits_for_its_slowest_rank(run):
    tables = run(*([compute(1, us), collective(2, 4, [1])] for us in (100, 1000)))
    [step], [operation] = tables["steps"], tables["operations"]
    assert step["comp_time"] == pytest.approx(0.55)
    assert step["exposed_time"] == pytest.approx(0.45, abs=0.005)
    assert operation["completion_time"] < 0.005


def pairs_of(tables):
    return {(row["source_rank"], row["destination_rank"]) for row in tables["flows"]}


def metadata(**groups):
    listed = [{"pg_name": name, "ranks": ranks} for name, ranks in groups.items()]
    return node(9, traces.METADATA, extra=field(8, field(1, f"['{json.dumps(listed)}']")))


def test_groups_come_from_use_or_metadata_or_a_file(run, tmp_path):
    in_a, in_b = ([collective(1, 64, pg_name=name)] for name in "ab")
    assert pairs_of(run(in_a, in_b, in_b, in_a, tables="flows")) == {(0, 3), (3, 0), (1, 2), (2, 1)}

    listed = [metadata(a=[2, 1, 0, 3]), *in_a]
    assert pairs_of(run(*[listed] * 4, tables="flows")) == {(2, 1), (1, 0), (0, 3), (3, 2)}

    (tmp_path / "t/run.json").write_text('{"a": [0, 2, 1, 3]}')
    assert pairs_of(run(*[listed] * 4, tables="flows")) == {(0, 2), (2, 1), (1, 3), (3, 0)}


def test_a_lone_traces_groups_are_repeated_over_the_ranks(run):
    nodes = [metadata(tp=[2, 3], dp=[1, 3], world=[]), collective(1, 64, pg_name="dp")]
    pairs = pairs_of(run(nodes, words=("--ranks", 8), tables="flows"))
    assert pairs == {(rank, rank ^ 2) for rank in range(8)}


@pytest.mark.parametrize("predict", [(), ("--predict",)])
def test_tags_match_in_any_order(run, predict):
    sender = [send(1, 1, 100, tag=7), compute(2, 50), send(3, 1, 200, [2], tag=8)]
    receiver = [receive(1, 0, 200, tag=8), compute(2, 30, [1]), receive(3, 0, 100, [2], tag=7)]
    [step] = run(sender, receiver, words=predict)["steps"]
    assert step["job_completion_time"] == pytest.approx(0.080, abs=0.003)


def test_a_send_is_not_queued_behind_one_that_waits_for_its_answer(run):
    asker = [receive(1, 1, 8), send(2, 1, 16, [1], tag=1), send(3, 1, 32, tag=2)]
    answerer = [receive(1, 0, 16, tag=1), receive(2, 0, 32, tag=2), send(3, 0, 8, [2])]
    assert run(asker, answerer)["steps"][0]["network_bytes"] == 56


def test_tags_that_only_number_messages_share_a_qp(run):
    ends = (
        [end(i, 1 - rank, 64, tag=500 - i) for i in range(200)]
        for rank, end in enumerate((send, receive))
    )
    assert [row["messages_sent"] for row in run(*ends, tables="qpairs")["qpairs"]] == [200]


ONE = [collective(1, 64)]
REFUSALS = {
    "node 2: this node depends on node 7, which does not exist": [ONE, [compute(2, 1, [7])]],
    "cycle of 3 nodes": [
        ONE,
        [compute(0, 1, [1]), *(compute(i, 1, [i % 3 + 1]) for i in (1, 2, 3))],
    ],
    "node 4: the dependencies form a cycle: this node depends on itself": [
        ONE,
        [compute(4, 1, [4])],
    ],
    "node 1: node 1 is defined twice": [ONE, ONE * 2],
    "node 3: rank 1 sends 64 bytes with tag 5 to rank 0, which has no receive": [
        ONE,
        [send(3, 0, 64, tag=5)],
    ],
    "node 3: rank 1 receives 64 bytes with tag 0 from rank 0, which has no send": [
        ONE,
        [receive(3, 0, 64)],
    ],
    "rank 1 calls receive with 65 bytes, where rank 0 calls send with 64": [
        [send(1, 1, 64)],
        [receive(1, 0, 65)],
    ],
    "node 1: rank 1 calls send with itself as the peer": [[], [send(1, 1, 64), receive(2, 1, 64)]],
    "node 1: the ranks disagree: rank 1 calls all_reduce with 65 bytes": [ONE, [collective(1, 65)]],
    "rank 1 calls broadcast with 64 bytes, where rank 0 calls all_reduce": [
        ONE,
        [collective(1, 64, kind=traces.BROADCAST)],
    ],
    "node 2: rank 1 calls all_reduce as collective 2": [ONE, [*ONE, collective(2, 64)]],
    "node 1: rank 1 calls all_reduce as collective 1": [[], ONE],
    "node 3: comm_dst is rank 2, whose file is missing": [ONE, [send(3, 2, 64)]],
    "node 3: the node has no comm_dst": [ONE, [node(3, traces.SEND, comm_size=64)]],
    "node 3: the node has no comm_type": [ONE, [node(3, traces.COLLECTIVE, comm_size=64)]],
    "node 1: comm_type must be a number from 0 to 9": [ONE, [collective(1, 64, kind=10)]],
    "node 1: comm_size must be a number from 0 to": [ONE, [collective(1, -1)]],
    "node 1: the compute time is beyond the limit": [[], [compute(1, 1 << 62)]],
    'group "a" has rank 2, whose file is missing': [
        [],
        [metadata(a=[1, 2]), collective(1, 8, pg_name="a")],
    ],
    "node 1: rank 1 calls all_reduce on a group that it is not a member of": [
        [],
        [metadata(a=[0]), collective(1, 8, pg_name="a")],
    ],
    "with more than 64 tags": [
        [receive(i, 1, 8, tag=-i) for i in range(65)],
        [send(i, 0, 8, tag=i - 64) for i in range(65)],
    ],
}
DEADLOCKS = {
    "both receive first": [[receive(1, 1 - rank, 8), send(2, 1 - rank, 8, [1])] for rank in (0, 1)],
    "groups in opposite orders": [
        [collective(1, 8, pg_name=first), collective(2, 8, [1], pg_name=second)]
        for first, second in ("ab", "ba")
    ],
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_trace_gets_the_file_the_node_and_the_cause(rocemu, tmp_path, message):
    complaint = rocemu("replay", save_chakra(tmp_path / "t", *REFUSALS[message]), status=2).stderr
    assert "run.1.et: node " in complaint
    assert message in complaint


@pytest.mark.parametrize("name", DEADLOCKS)
def test_ranks_that_wait_for_each_other_are_refused(rocemu, tmp_path, name):
    complaint = rocemu("replay", save_chakra(tmp_path / "t", *DEADLOCKS[name]), status=2).stderr
    assert "run.0.et: node 1: the ranks wait for one another in a circle" in complaint
    assert "run.1.et: node 1" in complaint


WHOLE = chakra([compute(i, 1) for i in range(3000)])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (chakra([]), "the trace has no nodes"),
        (WHOLE[:-3], "is cut short by the end of the file"),
        (gzip.compress(WHOLE)[:-2], "is cut short: its gzip data ends too soon"),
        (gzip.compress(WHOLE)[:-8] + bytes(8), "gzip data is damaged"),
        (WHOLE + b"\x02\xff\xff", f"the message at byte {len(WHOLE)} is not a node"),
        (WHOLE + traces.varint(17 << 20), "is longer than the limit of 16 MiB"),
        (json.dumps({"nodes": [*range(100)]}).encode(), "chakra_converter"),
        (traces.sized(field(1, "0.0.3")), "older than 0.0.4"),
        (gzip.compress(bytes(1 << 26), 1), "node 0 is defined twice"),
        (chakra([send(1, 1, 8)]), "cannot stand for those of other ranks"),
        (
            chakra([metadata(a=[0, 1, 2]), collective(1, 8, pg_name="a")]),
            "--ranks 4 cannot be divided",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(rocemu, tmp_path, content, message):
    (tmp_path / "bad.et").write_bytes(content)
    complaint = rocemu("replay", "bad.et", "--ranks", 4, status=2).stderr
    assert "bad.et: " in complaint
    assert message in complaint


def test_the_files_of_a_folder_are_found_or_missed(rocemu, tmp_path):
    def complaint(*words):
        return rocemu("replay", *words, status=2).stderr

    folder = save_chakra(tmp_path / "t", *[ONE] * 4)
    (folder / "._run.9.et").write_text("what macOS adds")
    assert "the file of rank 4 is missing" in complaint("t", "--ranks", 5)
    assert "--ranks 3: t has 4 ranks" in complaint("t", "--ranks", 3)
    assert "add --ranks N" in complaint("t/run.0.et")
    assert "only an MSCCL schedule" in complaint("t", "-b", "1M")
    assert "there is no such file" in complaint("t/other")

    (folder / "warm_0.et").write_bytes(chakra(ONE))
    assert "choose one, as in t/" in complaint("t")
    assert replay(rocemu, "t/run")["steps"][0]["network_bytes"] == 6 * 64

    (folder / "run.2.et").rename(folder / "run.1.et.gz")
    assert "are both for rank 1" in complaint("t/run")
    (folder / "run.1.et.gz").unlink()
    assert "the file of rank 2 is missing" in complaint("t/run")
