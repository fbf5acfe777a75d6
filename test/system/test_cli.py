"""The command line: exit statuses, messages, and what a terminal shows."""

import os
import pty
import re
import signal
import subprocess

import pytest

from harness import RING

SMALL = ["bench", "all_reduce", "--ranks", 2, "-b", "64K"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["bnech"], 'unknown command "bnech"; did you mean "bench"?'),
        (["simulate"], 'unknown command "simulate" (see rocemu --help)'),
        (["bench", "gather", "--seed", "2", "--rank=4"], "--rank=4; did you mean --ranks?"),
        (["bench", "gather", "-Q", "--jsn"], "-Q (see rocemu bench --help)"),
        (["run"], "usage: rocemu run"),
        (["run", "absent.json"], "absent.json"),
        (["run", "a.json", "b.json"], 'unexpected argument "b.json"'),
        ([*SMALL, "--rnaks", "2"], "--rnaks"),
        ([*SMALL, "--seed", "-1"], "--seed"),
        ([*SMALL, "--out", "a", "--pcap", "a", "--overwrite"], "name the same file"),
        ([*SMALL, "--out", "a", "--pcap", "./a", "--overwrite"], "name the same file"),
        (["qualify", "--junit", "a", "--html", "./a"], "name the same file"),
        ([*SMALL, "--series", "10"], '--series: "10" is not a duration'),
        ([*SMALL, "--duration", "1ms"], "--duration limits flows"),
        ([*SMALL, "--unshaped"], "--unshaped needs a testbed with `ports`"),
        ([*SMALL, "--threads", "2", "--testbed", RING], "--threads is for the built-in fabric"),
        ([*SMALL, "--tables", "sumary"], "sumary"),
        ([*SMALL, "--cc", "reno"], "reno"),
        ([*SMALL[:-1], "1.5"], '"1.5" is not a size'),
        ([*SMALL[:-1], "1MM"], '"1MM" is not a size'),
        ([*SMALL[:-1], "16777216T"], '"16777216T" is not a size from 1 to 1T'),
    ],
)
def test_bad_input_is_named(rocemu, words, message):
    done = rocemu(*words, status=2)
    assert message in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(("text", "size"), [("4097", 4097), ("1.5M", 3 << 19), ("0.3k", 307)])
def test_a_size_may_have_a_fraction(rocemu, text, size):
    [row] = rocemu.tables("summary", *SMALL[:-1], text)["summary"]
    assert row["data_size"] == size


def test_a_name_cannot_drive_the_terminal(rocemu):
    message = rocemu("run", "\x1b[2Jabsent.json", status=2).stderr
    assert "\\u001b[2Jabsent.json" in message
    assert "\x1b" not in message


def test_output_that_cannot_be_written_fails_the_command(rocemu):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            rocemu.command(*SMALL), stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert done.returncode == 1
    assert "No space left" in done.stderr


def test_json_is_one_object_even_for_bad_input(rocemu):
    result = rocemu.json("run", "absent.json", status=2)
    assert (result["format"], result["status"], result["tables"]) == (1, "invalid", {})
    assert "absent.json" in result["errors"][0]


def test_a_refused_run_leaves_files_as_they_were(rocemu, tmp_path):
    (tmp_path / "old.db").write_text("precious")
    rocemu(*SMALL, "--out", "old.db", "--pcap", "new.pcap", status=2)
    assert (tmp_path / "old.db").read_text() == "precious"
    assert not (tmp_path / "new.pcap").exists()


@pytest.mark.threaded
@pytest.mark.parametrize(("testbed", "clock"), [({"format": 1}, "virtual"), (RING, "wall")])
def test_check_and_run_name_their_clock(rocemu, testbed, clock):
    config = rocemu.config(*SMALL[1:], "--timeout", "2s")
    for command in ("check", "run"):
        result = rocemu.json(command, config, "--testbed", testbed)
        assert (result["status"], result["clock"]) == ("success", clock)
        assert f"{clock} clock" in rocemu(command, config, "--testbed", testbed).stdout


def test_check_refuses_what_run_would(rocemu):
    config = rocemu.config("all_reduce", "--ranks", 3)
    assert '"3"' in rocemu("check", config, "--testbed", RING, status=2).stderr


def test_a_terminal_shows_progress_and_time_left(rocemu):
    ours, theirs = pty.openpty()
    command = rocemu.command("bench", "all_reduce", "-b", "1T")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as process:
        shown = b""
        while b"left" not in shown:
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(ours)
    os.close(theirs)
    assert re.search(rb"\[#*\.+\] +\d+%  \d+:\d\d left", shown)
    assert not rocemu(*SMALL).stderr


@pytest.mark.parametrize("word", ["help", "--help"])
def test_help_takes_the_name_of_a_command(rocemu, word):
    assert rocemu(word, "topo").stdout.startswith("Usage: rocemu topo ")
    assert rocemu(word).stdout.startswith("Usage: rocemu COMMAND ")
