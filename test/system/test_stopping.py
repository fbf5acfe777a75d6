"""Signals, closed pipes and closed streams cost no results."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path
from shlex import split

import pytest

from otg_client import serving, wait_for

SMALL = split("bench all_reduce --ranks 2 -b 64K")
ENDLESS = split("bench all_reduce --ranks 2 -b 4M -n 100000000 --out run.db")


def is_in_mask(process, mask, number):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    (bits,) = (line.split()[1] for line in lines if line.startswith(mask))
    return int(bits, 16) >> (number - 1) & 1


def deliver(process, number):
    """Returns once the signal has been taken, so that the next cannot merge with it."""
    process.send_signal(number)
    wait_for(lambda: process.poll() is not None or not is_in_mask(process, "ShdPnd", number))


@contextlib.contextmanager
def started(rocemu, *words, hangup=signal.SIG_DFL):
    with subprocess.Popen(
        rocemu.command(*words),
        cwd=rocemu.directory,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, hangup),
    ) as process:
        try:
            wait_for(lambda: is_in_mask(process, "SigCgt", signal.SIGTERM))
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_that_comes_twice_is_one_request(rocemu, tmp_path, number):
    with started(rocemu, *ENDLESS, "--json") as process:
        wait_for((tmp_path / "run.db").exists)
        deliver(process, number)
        deliver(process, number)
        printed = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, printed["status"]) == (130, "manual")
    assert rocemu.json("report", "run.db")["status"] == "manual"
    assert os.listdir(tmp_path) == ["run.db"]


def test_a_later_ctrl_c_ends_a_run_that_cannot_stop(rocemu, tmp_path):
    os.mkfifo(tmp_path / "unread")
    with started(rocemu, *SMALL, "--pcap", "unread") as process:
        deliver(process, signal.SIGINT)
        time.sleep(0.6)
        wait_for(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
    assert process.returncode == -signal.SIGINT


def test_nohup_is_obeyed(rocemu, tmp_path):
    with started(rocemu, *ENDLESS, hangup=signal.SIG_IGN) as process:
        wait_for((tmp_path / "run.db").exists)
        assert is_in_mask(process, "SigIgn", signal.SIGHUP)


@pytest.mark.threaded
def test_a_server_survives_sigusr1_and_a_repeated_signal(rocemu):
    with serving(rocemu) as server:
        deliver(server.process, signal.SIGUSR1)
        deliver(server.process, signal.SIGTERM)


def with_unread_pipe(rocemu, stream, *words):
    reading, writing = os.pipe()
    os.close(reading)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: writing}
    done = subprocess.run(rocemu.command(*words), cwd=rocemu.directory, check=False, **streams)
    os.close(writing)
    return done


def config_that_warns(rocemu):
    config = rocemu.config(*SMALL[1:])
    config["layer1"][0]["promiscuous"] = False
    return config


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_closed_pipe_does_not_end_a_run(rocemu, tmp_path, stream):
    words = ["run", config_that_warns(rocemu), "--tables", "all", "--out", "run.db"]
    done = with_unread_pipe(rocemu, stream, *words)
    assert done.returncode == 0
    assert b"standard output" not in (done.stderr or b"")
    kept = rocemu.json("report", "run.db")
    assert (kept["status"], len(kept["warnings"])) == ("success", 1)
    assert not list(tmp_path.glob("run.db-*"))


def test_a_closed_pipe_does_not_end_a_qualification(rocemu, tmp_path):
    words = split("qualify --ports 2 --tests latency --junit tests.xml")
    assert with_unread_pipe(rocemu, "stdout", *words).returncode == 0
    assert (tmp_path / "tests.xml").read_text().endswith("</testsuites>\n")


@pytest.mark.parametrize("word", ["--version", "--help", "--manual"])
def test_help_that_cannot_be_written_fails(rocemu, word):
    with open("/dev/full", "w") as full:
        assert subprocess.run(rocemu.command(word), stdout=full, check=False).returncode == 1


@pytest.mark.parametrize(("closing", "status"), [("2>&-", 0), (">&-", 1), ("<&- >&- 2>&-", 1)])
def test_no_file_takes_the_place_of_a_closed_stream(rocemu, tmp_path, closing, status):
    words = ["run", config_that_warns(rocemu), "--tables", "all"]
    assert "warning" in rocemu(*words, "--pcap", "right.pcap").stderr
    line = rocemu.command(*words, "--pcap", "run.pcap", "--out", "run.db")
    shell = ["sh", "-c", f'exec "$@" {closing}', "sh"]
    done = subprocess.run([*shell, *line], cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == status
    assert (tmp_path / "run.pcap").read_bytes() == (tmp_path / "right.pcap").read_bytes()
    assert rocemu.json("report", "run.db")["status"] == "success"
