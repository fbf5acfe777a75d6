"""`run` writes a config's captures beside its results file."""

import json
import os
import struct

from capture_check import frames

# An 8 KiB broadcast is a WRITE First, which has a RETH, and a WRITE Last. Neither has its FCS.
HEADERS = 14 + 20 + 8 + 12 + 4
DATA_FRAMES = [HEADERS + 16 + 4096, HEADERS + 4096]
ACK = HEADERS + 4


def capturing(rocemu, *captures):
    config = rocemu.config("broadcast", "--ranks", 2, "-b", "8K")
    config["captures"] = [{"name": f"c{i}", **capture} for i, capture in enumerate(captures)]
    return config


def is_roce(frame):
    return frame[36:38] == (4791).to_bytes(2)


def roce_lengths(path):
    return [len(frame) for frame in frames(path) if is_roce(frame)]


def pcapng_roce_lengths(path):
    """The captured and the original length in each Enhanced Packet Block."""
    data = path.read_bytes()
    while data:
        kind, length = struct.unpack_from("<II", data)
        if kind == 6 and is_roce(data[28:]):
            yield struct.unpack_from("<II", data, 20)
        data = data[length:]


def test_each_port_has_what_it_received_in_its_format(rocemu, tmp_path):
    config = capturing(
        rocemu,
        {"port_names": ["port1"]},
        {"port_names": ["port2"], "format": "pcapng", "packet_size": 64},
    )
    result = rocemu.json("run", config, "--out", "run.db", "--tables", "all")
    assert set(roce_lengths(tmp_path / "run.port1.pcap")) == {ACK}
    assert list(pcapng_roce_lengths(tmp_path / "run.port2.pcapng")) == [
        (64, n) for n in DATA_FRAMES
    ]
    assert not result["warnings"]
    assert result == rocemu.json("run", capturing(rocemu), "--tables", "all")


def test_a_capture_that_fills_says_so(rocemu, tmp_path):
    config = capturing(rocemu, {"port_names": ["port2"], "max_file_size": 5000})
    (warning,) = rocemu.json("run", config, "--out", "run.db")["warnings"]
    assert "run.port2.pcap" in warning
    assert roce_lengths(tmp_path / "run.port2.pcap") == DATA_FRAMES[1:]


def test_without_a_results_file_the_run_warns(rocemu):
    (warning,) = rocemu.json("run", capturing(rocemu, {"port_names": ["port2"]}))["warnings"]
    assert "captures" in warning
    assert "--out" in warning


def test_an_old_capture_is_not_replaced_unasked(rocemu, tmp_path):
    words = ["run", capturing(rocemu, {"port_names": ["port2"]}), "--out", "run.db"]
    (tmp_path / "run.port2.pcap").write_text("mine")
    assert "--overwrite" in rocemu(*words, status=2).stderr
    assert "--pcap" in rocemu(*words, "--pcap", "run.port2.pcap", "--overwrite", status=2).stderr
    assert (tmp_path / "run.port2.pcap").read_text() == "mine"
    assert not (tmp_path / "run.db").exists()


def test_a_sweep_keeps_each_point_s_capture_inside_its_directory(rocemu, tmp_path):
    config = json.dumps(capturing(rocemu, {"port_names": ["port2"]}))
    config = json.loads(config.replace('"port2"', '"../x"'))
    rocemu("run", config, "--vary", "seed=1,2", "--out", "sweep")
    assert sorted(os.listdir(tmp_path / "sweep")) == [
        f"point-000{point}.{end}" for point in (0, 1) for end in ("..%2Fx.pcap", "db")
    ]
