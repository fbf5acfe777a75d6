"""Each limit on configs is refused by name, in little memory and little processor time."""

import json
import resource
import subprocess

import pytest

from test_config import BINDINGS, ETHERNET, ROCE_FLOW, SET, SINGLE, changed, example

pytestmark = pytest.mark.unsanitized

MEMORY_BYTES = 1 << 30
CPU_SECONDS = 20


def check(rocemu, config):
    def confine():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    command = rocemu.command("check", config)
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=confine, check=False)


def assert_refused(rocemu, config, message):
    done = check(rocemu, config)
    assert done.returncode == 2, done.stderr
    assert message in done.stderr


def test_an_endless_file(rocemu):
    assert_refused(rocemu, "/dev/zero", "longer than the limit of 64 MiB")


@pytest.mark.parametrize(
    ("piece", "message"),
    [("[", "nested deeper than the limit of 64"), ("{},", "more values than the limit of 2000000")],
)
def test_text_that_would_make_a_huge_tree(rocemu, tmp_path, piece, message):
    path = tmp_path / "huge.json"
    path.write_text("[" + piece * 10_000_000)
    assert_refused(rocemu, path, message)


def numbered(count, **fields):
    return [{"name": str(i), **fields} for i in range(count)]


OPERATIONS = f"{SET}.workloads[0].operations"
PAIRS = {"point_to_point": {"flows": {"auto_fill": {}}}}
ADDRESS = {"address": "198.18.0.9", "gateway": "198.18.0.1"}

LIMITS = [
    ("all-reduce", "ports", lambda: numbered(16385), "the limit is 16384"),
    ("all-reduce", "ports[0].name", lambda: "é" * 257, "limit of 256 characters"),
    ("all-reduce", f"{ETHERNET}.ipv4_addresses", lambda: numbered(65534, **ADDRESS), "is 65536"),
    ("all-reduce", f"{BINDINGS}.rank_bindings", lambda: [{}] * 16385, "the limit is 16384"),
    ("all-reduce", f"{BINDINGS}.rank_bindings[0].nic_refs", lambda: [{}] * 65, "the limit is 64"),
    ("all-reduce", f"{SINGLE}.datasizes.multiplier.end", lambda: 2**40 + 1, "to 1099511627776"),
    ("all-reduce", f"{SINGLE}.datasizes", lambda: {"list": {"size_bytes": [1] * 4097}}, "is 4096"),
    ("all-reduce", f"{SINGLE}.transport.rocev2.qps_per_rankpair", lambda: 257, "from 1 to 256"),
    ("all-reduce", f"{SINGLE}.transport.rocev2.rdma_message_size", lambda: 2**31 + 1, "2147483648"),
    (
        "all-reduce",
        "captures",
        lambda: numbered(1, port_names=["1"], max_file_size=2**29),
        "268435456",
    ),
    ("noisy-neighbour", OPERATIONS, lambda: [PAIRS] * 65536, "the limit is 65536"),
    ("incast", f"{ROCE_FLOW}.message_size", lambda: 0, "from 1 to 65535"),
    ("pause-storm", "flows", lambda: numbered(65537), "the limit is 65536"),
    ("pause-storm", "flows[0].size.fixed", lambda: 14023, "from 1 to 14022"),
    ("pause-storm", "flows[0].duration.fixed_seconds.seconds", lambda: 3e6, "to 2592000"),
]


@pytest.mark.parametrize(
    ("name", "path", "make", "message"), LIMITS, ids=[row[1] for row in LIMITS]
)
def test_a_count_or_a_size(rocemu, name, path, make, message):
    assert_refused(rocemu, changed(example(name), path, make()), message)


def test_the_members_of_a_mix(rocemu):
    config = rocemu.config("gather", "--ranks", 1024)
    config["collective_communications"]["workload"] = {
        "mix_of_collectives": {
            "workload_sets": [{"name": "t", "workloads": [{"operations": [PAIRS] * 4097}]}]
        }
    }
    assert_refused(rocemu, config, "at most 4194304 ranks in all")


def test_the_qps_of_a_workload(rocemu):
    assert_refused(rocemu, rocemu.config("alltoall", "--ranks", 4096), "limit of 8388608 QPs")


def test_the_most_ranks_are_accepted(rocemu, tmp_path):
    path = tmp_path / "large.json"
    path.write_text(
        json.dumps(rocemu.config("all_reduce", "--ranks", 16384, "--ports", 2048), indent=2)
    )
    assert "16384 ranks" in check(rocemu, path).stdout
