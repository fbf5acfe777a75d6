"""One run across two processes under Open MPI."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from flow_files import assert_counters_balance, matrix, saved
from harness import BINARY, RING, needs_root, total
from otg_client import Lab, Server, refusal
from test_live import last_table
from test_train import SMALL
from wall import PATIENT, Background, Namespace, bed, iterations_kept, wait_until

pytestmark = [
    pytest.mark.skipif(
        not shutil.which("mpirun")
        or b"libmpi"
        not in subprocess.run(["ldd", BINARY], capture_output=True, check=False).stdout,
        reason="needs MPI",
    ),
    pytest.mark.unsanitized,
]

MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2")
ONE_SERVER = ("--mca", "btl", "self,vader")
ALL_REDUCE = ("bench", "all_reduce", "--ranks", 4, "--ports", 2, "--speed", 1, *PATIENT, "--json")
COUNTS = (
    "source_rank",
    "frames_tx",
    "bytes_tx",
    "frames_rx",
    "bytes_rx",
    "messages_sent",
    "ack_rx",
)


def two_processes(first, second):
    return bed({"device": first}, {"device": second, "process": 1})


VETH = two_processes("af_packet:test", "af_packet:test")


@pytest.fixture
def memif():
    with tempfile.TemporaryDirectory() as short:
        yield two_processes(f"memif:{short}/s", f"memif-server:{short}/s")


def launch(rocemu, *words, launcher=(*MPIRUN, *ONE_SERVER)):
    return Background([*launcher, *rocemu.command(*words)], rocemu.directory)


def assert_same_as_one_process(rocemu, testbed, launcher):
    words = (*ALL_REDUCE, "-b", "1M", "-e", "2M", "-n", 2, "--tables", "all")
    with launch(rocemu, *words, "--testbed", testbed, launcher=launcher) as run:
        together = run.result()["tables"]
    alone = rocemu.json(*words, "--testbed", RING)["tables"]
    counts = [[[row[c] for c in COUNTS] for row in t["qpairs"]] for t in (together, alone)]
    assert counts[0] == counts[1]
    assert total(together["qpairs"], "frames_rx") == 2 * 2 * 3 * (3 << 20) // 4096
    assert len(together["flows"]) == len(alone["flows"])
    assert [row["process"] for row in together["cores"]] == [0, 1]
    assert together["processes"][1]["clock_uncertainty_ns"] > 0
    assert all("avg_latency_ns" not in row and row["rtt_ns"] > 0 for row in together["qpairs"])


def test_two_processes_joined_by_memif(rocemu, memif):
    assert_same_as_one_process(rocemu, memif, (*MPIRUN, *ONE_SERVER))


@pytest.mark.parametrize("degree", ["--dp", "--pp"])
def test_a_job_runs_across_two_processes(rocemu, memif, degree):
    words = ("train", SMALL, "--seq", 64, degree, 2, "-n", 2)
    words += ("--ports", 2, "--speed", 10, *PATIENT, "--json")
    with launch(rocemu, *words, "--testbed", memif) as run:
        together = run.result()["tables"]
    alone = rocemu.json(*words)["tables"]
    for table, column in (("steps", "network_bytes"), ("operations", "count")):
        assert [row[column] for row in together[table]] == [row[column] for row in alone[table]]
    assert together["steps"][1]["comp_time"] > 0.99 * alone["steps"][1]["comp_time"]


def test_flows_and_their_triggers_run_across_two_processes(rocemu, memif):
    flows = [
        f"{i % 2}->{1 - i % 2} start {i}000000 size 50000 send_done_trigger 1" for i in range(9)
    ]
    name = saved(
        rocemu, "m.cm", matrix(2, [*flows, "1->0 trigger 1 size 9"], ["1 barrier count 9"])
    )
    words = ("replay", name, "--speed", 10, *PATIENT, "--json", "--tables", "flow_times,ports")
    with launch(rocemu, *words, "--testbed", memif) as run:
        tables = run.result()["tables"]
    assert len(tables["flow_times"]) == 10
    assert_counters_balance(tables)


@contextlib.contextmanager
def two_servers(tmp_path):
    """Yields two namespaces, with a management link besides the one under test, and a launcher."""
    with Namespace() as first, Namespace() as second:
        first.cable("test", second, "test", mtu=4200)
        first.cable("manage", second, "manage")
        first.shell("ip address add 198.19.0.1/24 dev manage")
        second.shell("ip address add 198.19.0.2/24 dev manage")
        agent = tmp_path / "agent"
        enter = " ".join(second.prefix)
        agent.write_text(f'#!/bin/sh\nshift\nexec {enter} unshare -u sh -c "hostname second; $*"\n')
        agent.chmod(0o755)
        launcher = (*first.prefix, *MPIRUN, "--host", "198.19.0.1,198.19.0.2")
        launcher += ("--mca", "plm_rsh_agent", str(agent), "--mca", "btl", "self,tcp")
        for layer in ("btl", "oob"):
            launcher += ("--mca", f"{layer}_tcp_if_include", "manage")
        yield first, second, launcher


@needs_root
def test_two_servers_joined_by_veth(rocemu, tmp_path):
    with two_servers(tmp_path) as (_, _, launcher):
        assert_same_as_one_process(rocemu, VETH, launcher)


@needs_root
def test_a_followers_lost_link_is_named(rocemu, tmp_path):
    testbed = bed(*VETH["ports"], link_wait_s=0.5)
    words = (*ALL_REDUCE, "-n", 1000000, "-b", "1M", "--testbed", testbed, "--tables", "all")
    with (
        two_servers(tmp_path) as (first, _, launcher),
        launch(rocemu, *words, launcher=launcher) as run,
    ):
        wait_until(lambda: first.frames_received("test") > 300)
        first.shell("ip link delete test")
        result = run.result(1)
    assert [error.split(" (")[0] for error in result["errors"][:2]] == [
        'port "port1"',
        'port "port2"',
    ]
    ports = result["tables"]["ports"]
    assert [(row["link_state"], row["link_down_events"]) for row in ports] == [("DOWN", 1)] * 2


@needs_root
def test_a_long_message_is_not_taken_for_silence(rocemu, tmp_path):
    """This config is 350 kB without its spaces, which take 1.9 s at 1.5 Mb/s."""
    config = rocemu.config("all_reduce", "--ranks", 512, "--ports", 2)
    with two_servers(tmp_path) as (first, _, launcher):
        first.shell("tc qdisc add dev manage root tbf rate 1500kbit burst 8k limit 1m")
        with launch(rocemu, "check", config, "--testbed", VETH, "--json", launcher=launcher) as run:
            assert run.result()["status"] == "success"


def test_a_capture_holds_both_processes_frames(rocemu, memif, tmp_path):
    words = (*ALL_REDUCE, "-b", "256K", "--testbed", memif, "--tables", "ports")
    with launch(rocemu, *words, "--pcap", "all.pcap") as run:
        sent = total(run.result()["tables"]["ports"], "frames_tx")
    listing = subprocess.check_output(["tshark", "-r", tmp_path / "all.pcap"])
    assert len(listing.splitlines()) == sent


def test_a_sweep_of_the_testbed_reaches_every_process(rocemu, memif):
    """Rank 1 sends, from process 1, with DSCP 24."""
    words = ("bench", "gather", "--ranks", 2, "-b", "8K", *PATIENT, "--json", "--tables", "ports")
    testbed = {**memif, "nic": {"dscp_to_priority": {"24": 3}}}
    vary = ("--vary", 'testbed.nic.dscp_to_priority={"24":5}')
    with launch(rocemu, *words, "--testbed", testbed, *vary) as run:
        assert run.result()["tables"]["ports"][1]["frames_tx_priority_5"] == 1


def test_a_followers_refusal_is_named(rocemu):
    testbed = bed("ring:a", "ring:a", {"device": "af_packet:absent0", "process": 1})
    with launch(rocemu, *ALL_REDUCE, "--testbed", testbed) as run:
        assert run.result(1)["errors"][0].startswith('process 1: port "3"')


def ranks_of(launcher):
    """The launcher's children, by rank."""
    found = {}
    for children in Path(f"/proc/{launcher.pid}/task").glob("*/children"):
        for pid in children.read_text().split():
            environment = Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
            found[int(b"OMPI_COMM_WORLD_RANK=1" in environment)] = int(pid)
    return found


@pytest.mark.parametrize("victim", [1, 0])
def test_a_lost_process_ends_the_run_and_spares_the_results(rocemu, memif, tmp_path, victim):
    words = (*ALL_REDUCE, "-b", "256K", "-n", 1000000, "--testbed", memif, "--out", "run.db")
    # Without this the launcher would end the survivor, whether or not that had noticed.
    launcher = (*MPIRUN, *ONE_SERVER, "--enable-recovery")
    with launch(rocemu, *words, launcher=launcher) as run:
        finished = wait_until(lambda: iterations_kept(tmp_path / "run.db"))
        os.kill(ranks_of(run.process)[victim], signal.SIGKILL)
        run.process.wait(60)
    assert f"process {victim} was lost" in run.stderr
    kept = rocemu("report", "run.db", "--json", "--tables", "iteration")
    assert '"failure"' in kept.stdout
    assert iterations_kept(tmp_path / "run.db") >= finished


def test_a_process_that_is_lost_while_the_run_drains_fails_it(rocemu, memif, tmp_path):
    words = (*ALL_REDUCE, "-b", "256K", "-n", 1000000, "--testbed", memif, "--out", "run.db")
    launcher = (*MPIRUN, *ONE_SERVER, "--enable-recovery")
    with launch(rocemu, *words, "--tables", "processes", launcher=launcher) as run:
        wait_until(lambda: iterations_kept(tmp_path / "run.db"))
        ranks = ranks_of(run.process)
        os.kill(ranks[0], signal.SIGINT)
        time.sleep(0.03)  # of the 0.1 s that frames are given to arrive
        with contextlib.suppress(ProcessLookupError):
            os.kill(ranks[1], signal.SIGKILL)
        run.process.wait(60)
    result = json.loads(run.stdout)
    assert result["status"] == "failure" or len(result["tables"]["processes"]) == 2


def test_a_server_of_two_processes(rocemu, memif, tmp_path):
    memif["ports"][1]["max_frame_bytes"] = 2000
    line = rocemu.command("serve", "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0")
    line = [*MPIRUN, *ONE_SERVER, *line, *rocemu.command("--testbed", memif)[1:]]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    log = tmp_path / "log"
    with log.open("w") as errors, subprocess.Popen(line, stderr=errors, **pipes) as launcher:
        try:
            lab = Lab(Server(launcher, log).api("http"), [100, 100], subnets=False)
            flow = lab.udp("f", 1, 0, frames=50, percent=0.01)
            for _ in range(2):
                lab.apply()
                lab.transmit("start")
                assert lab.received("f", 50).frames_tx == 50
            flow.size.fixed = 4000
            assert "carries only 2000" in str(refusal(lab.apply))
            assert lab.flows()["f"].frames_rx == 50
            os.kill(ranks_of(launcher)[0], signal.SIGTERM)
            assert launcher.wait(60) == 0, log.read_text()
        finally:
            launcher.terminate()


def test_the_live_view_has_the_ports_of_every_process(rocemu, memif):
    with launch(rocemu, *ALL_REDUCE, "-b", "16M", "--testbed", memif, "--live", "--http", 0) as run:
        assert run.result()["status"] == "success"
    rows, _ = last_table(run.stderr)
    assert run.stderr.count("live view on") == 1
    assert [row["tx_gbps"] > 0 and row["rx_gbps"] > 0 for row in rows.values()] == [True, True]
