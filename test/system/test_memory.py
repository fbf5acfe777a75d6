"""A config that memory cannot hold is refused, with what it needs and what there is."""

import re
import resource
import subprocess
from pathlib import Path

import pytest

from harness import fabric
from otg_client import serving

pytestmark = pytest.mark.unsanitized

MIB = 1 << 20
SMALL = "all_reduce --ranks 2 -b 8K"
# 64 * 63 * 256 QPs, and no QP's state fits in 256 bytes.
LARGE = "alltoall --ranks 64 --qps 256 -b 1M"
REFUSAL = r"needs about (\d+) MiB of memory, and (\d+) MiB is left (.*)"


def limited(rocemu, limit, size, flags):
    return subprocess.run(
        rocemu.command("bench", *flags.split()),
        cwd=rocemu.directory,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
    )


def figures(done):
    assert done.returncode == 2, done.stderr
    needed, left, limit = re.search(REFUSAL, done.stderr).groups()
    return int(needed), int(left), limit


@pytest.mark.parametrize(
    ("limit", "flag"), [(resource.RLIMIT_AS, "-v"), (resource.RLIMIT_DATA, "-d")]
)
def test_a_resource_limit(rocemu, tmp_path, limit, flag):
    needed, left, name = figures(limited(rocemu, limit, 256 * MIB, f"{LARGE} --out run.db"))
    assert left < 256 < needed
    assert name == f"under `ulimit {flag}`"
    assert not list(tmp_path.iterdir())


def test_more_qps_than_there_is_room_to_list(rocemu):
    done = limited(rocemu, resource.RLIMIT_DATA, 64 * MIB, "alltoall --ranks 128 --qps 256 -b 1M")
    assert done.returncode == 2
    assert re.search(r"with \d+ MiB of memory left .* QPs", done.stderr)


@pytest.mark.parametrize(
    ("group", "file"),
    [("0::/a/b", "a/memory.max"), ("4:memory:/unseen", "memory/memory.limit_in_bytes")],
)
def test_the_limit_of_a_cgroup_above_the_process(rocemu, tmp_path, group, file):
    (tmp_path / "groups" / file).parent.mkdir(parents=True)
    (tmp_path / "groups" / file).write_text(f"{256 * MIB}\n")
    (tmp_path / "own").write_text(f"{group}\n")
    script = 'mount --bind groups /sys/fs/cgroup && mount --bind own /proc/$$/cgroup && exec "$@"'
    in_group = ["unshare", "--mount", "--map-root-user", "sh", "-c", script, "sh"]
    if subprocess.run([*in_group, "true"], cwd=tmp_path, check=False).returncode:
        pytest.skip("cannot mount over the cgroup files")
    line = [*in_group, *rocemu.command("bench", *LARGE.split())]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    needed, left, name = figures(done)
    assert left < 256 < needed
    assert name == "under the cgroup's limit"


@pytest.mark.parametrize(
    "flags", ["alltoall --ranks 256 -b 64K", "all_reduce --ranks 256 --qps 128 -b 1K"]
)
def test_the_estimate_is_near_what_a_run_takes(rocemu, flags):
    def peak_mib(flags):
        line = ["time", "-f", "%M", *rocemu.command("bench", *flags.split())]
        return int(subprocess.run(line, capture_output=True, check=True).stderr.split()[-1]) / 1024

    needed, _, _ = figures(limited(rocemu, resource.RLIMIT_DATA, 64 * MIB, flags))
    on_demand = 65536 * 500 / MIB  # for the counters of loss, and DCQCN's state, which go unused
    assert needed == pytest.approx(peak_mib(flags) - peak_mib(SMALL) + on_demand, rel=0.25)


@pytest.mark.parametrize(("flags", "room"), [(LARGE, 200), ("all_reduce --ranks 4096", 20)])
def test_a_server_keeps_its_earlier_config(rocemu, flags, room):
    with serving(rocemu) as server:
        server.post("/config", rocemu.config(*SMALL.split()))
        before = server.config()
        pages = int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[0])
        most = pages * resource.getpagesize() + room * MIB
        resource.prlimit(server.process.pid, resource.RLIMIT_AS, (most, most))
        reply = server.post("/config", rocemu.config(*flags.split()), status=400)
        assert re.search(REFUSAL, reply["errors"][0])
        assert server.config() == before
        server.run()
        assert len(server.table("summary")) == 1


@pytest.mark.parametrize(
    ("command", "flags", "testbed", "subject"),
    [
        ("check", "alltoall --ranks 32 --qps 256", fabric(), "the config"),
        ("predict", "alltoall --ranks 32 --qps 256", fabric(), "the prediction"),
        ("run", "all_reduce --ranks 8192", fabric(), "reading the document"),
        ("run", SMALL, fabric(topology={"kind": "fat_tree", "k": 48}), "the built-in fabric"),
    ],
)
def test_other_needs(rocemu, command, flags, testbed, subject):
    line = rocemu.command(command, rocemu.config(*flags.split()), "--testbed", testbed)
    shell = ["sh", "-c", 'ulimit -d 81920 && exec "$@"', "sh"]
    done = subprocess.run([*shell, *line], capture_output=True, text=True, check=False)
    needed, left, _ = figures(done)
    assert left < min(needed, 80)
    assert subject in done.stderr
