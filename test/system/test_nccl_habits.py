"""bench takes what users of nccl-tests type, or says what to type instead."""

from shlex import split

import pytest

from harness import fabric

# Each flag of nccl-tests that bench lacks, a value that asks for nothing new, and one that does.
LACKED = [
    ("t", "nthreads", 1, 2),
    ("m", "agg_iters", 1, 4),
    ("w", "warmup_iters", 0, 5),
    ("N", "run_cycles", 1, 0),
    ("p", "parallel_init", 0, 1),
    ("c", "check", 0, 1),
    ("o", "op", None, "sum"),
    ("d", "datatype", None, "float"),
    ("r", "root", 0, 1),
    ("z", "blocking", 1, 0),
    ("y", "stream_null", 0, 1),
    ("T", None, 0, 60),
    ("G", "cudagraph", 0, 1),
    ("C", "report_cputime", 0, 1),
    ("S", "report_timestamps", 0, 1),
    ("J", "output_file", None, "out.json"),
    ("a", "average", 3, 1),
    ("R", "local_register", 0, 2),
    ("x", "cta_policy", None, 1),
    ("D", "device_implementation", 0, 1),
    ("V", "device_cta_count", None, 16),
    ("M", "memory", 0, 1),
    ("u", "unalign", 0, 1),
    ("I", "per_iter_timing", 0, 1),
    ("K", "per_iter_skip", 0, 2),
]


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("all_reduce_perf -b 8 -e 128M -f 2 -g 4", "all_reduce -b 8 -e 134217728 --ranks 4"),
        ("./build/reduce_scatter_perf_mpi -g1 --ranks 3", "reduce_scatter --ranks 3"),
        ("gather_perf -b1M -e=4m -f4 -n3", "gather -b 1048576 -e 4194304 -f 4 -n 3"),
        ("gather --minbytes 128KB --maxbytes=1.5MiB", "gather -b 131072 -e 1572864"),
        (
            "gather -b 1e3 -e '2 kb' --message-size 512B",
            "gather -b 1000 -e 2048 --message-size 512",
        ),
        ("all_reduce -g 4 --ranks 8", "all_reduce --ranks 8 --xpus-per-host 4"),
        ("all_reduce -g 4 --ranks 4", "all_reduce --ranks 4"),
        ("alltoallv_perf", "alltoall --shares 2:1"),
        ("gather --speed 100G", "gather --speed 100"),
        ("gather --speed 200Gb/s", "gather --speed 200"),
        ("gather --speed 0.8T", "gather --speed 800"),
        ("gather --ranks 010 --qps 08 -b 0100", "gather --ranks 10 --qps 8 -b 100"),
        ("gather --vlan 0X1f -b 0x1B --timeout 010ms", "gather --vlan 31 -b 27 --timeout 10ms"),
        ("gather --set ranks=010 --set speed=100G", "gather --ranks 10 --speed 100"),
    ],
)
def test_two_spellings_make_one_config(rocemu, typed, plain):
    assert rocemu.config(*split(typed)) == rocemu.config(*split(plain))


@pytest.mark.parametrize(
    ("words", "sizes"),
    [
        ("-b 1K -e 4000 -i 1K", [1024, 2048, 3072]),
        ("-b 8 -e 16 --stepbytes 8 -f 1", [8, 16]),
        ("-b 8 -e 2M -f 1", [8, 2**20 + 8]),
    ],
)
def test_sizes_may_grow_in_equal_steps(rocemu, words, sizes):
    rows = rocemu.tables("summary", "bench", "gather", "-g", 2, *split(words))["summary"]
    assert [row["data_size"] for row in rows] == sizes


def test_a_value_that_asks_for_what_rocemu_does_is_taken(rocemu):
    words = [f"-{letter}{value}" for letter, _, value, _ in LACKED if value is not None]
    assert rocemu.config("gather", *words) == rocemu.config("gather")


@pytest.mark.parametrize(("letter", "name", "value"), [(a, b, d) for a, b, _, d in LACKED])
def test_any_other_value_is_refused_with_what_to_type(rocemu, letter, name, value):
    spellings = [f"-{letter}{value}", *([f"--{name}={value}"] if name else [])]
    [message] = {rocemu("bench", "gather", word, status=2).stderr for word in spellings}
    assert message.startswith(f"rocemu: -{letter}")
    assert "type " in message or "leave it out" in message


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("gather -w 5 -c 1 -r 0 -d half", "(also not supported as given: -c, -d)"),
        ("gather -g 1", "add --ranks N"),
        ("gather -g 8 --ranks 2", "give --ranks the number of GPUs in all"),
        ("gather -g 2 --ranks 8 --xpus-per-host 4", "leave -g out"),
        ("gather -i 1K -f 2", "leave one of them out"),
        ("gather -b 1 -e 4097 -i 1", "4097 sizes, and the limit is 4096"),
        ("gather --speed 50GB/s", '"50GB/s" is not 1, '),
        ("gather --speed 400M", '"400M" is not 1, '),
        ("gather -b 1MiBs", "is not a size"),
        ("gather -b nan", "is not a size"),
        ("gather --ranks 0x", "is not a whole number"),
        ("hypercube_perf", "all_reduce_vector_halving_doubling sends between the same pairs"),
        ("allreduce", 'did you mean "all_reduce"?'),
    ],
)
def test_a_refusal_says_what_to_type(rocemu, words, advice):
    assert advice in rocemu("bench", *split(words), status=2).stderr


def test_only_an_option_is_split_from_its_value(rocemu):
    assert "rocemu: -b1M: " in rocemu("bench", "gather", "--testbed", "-b1M", status=2).stderr
    assert 'argument "-b1M"' in rocemu("bench", "gather", "--", "-b1M", status=2).stderr
    assert '--size: "0" is not' in rocemu("perftest", "write", "-sR", 0, status=2).stderr


@pytest.mark.parametrize(("text", "number"), [("010", 10), ("0x10", 16), ("09", 9)])
def test_a_number_in_a_document_is_decimal_unless_it_starts_with_0x(rocemu, text, number):
    single = "collective_communications.workload.single_collective"
    words = ["bench", "gather", "-g", 2, "-b", 1, "--vary", f"{single}.iterations={text}"]
    assert len(rocemu.tables("iteration", *words)["iteration"]) == number
    twice = fabric(nic={"dscp_to_priority": {str(number): 1, text: 2}})
    assert "listed twice" in rocemu(*words, "--testbed", twice, status=2).stderr
    quoted, plain = (
        rocemu.tables("iteration", *words, "--testbed", fabric(nic={"barrier_ns": value}))
        for value in (text, number)
    )
    assert quoted == plain
