"""What the replies' warnings say, and that they are there when they say nothing."""

import re

import pytest

from otg_client import Lab, serving, wait_for

LAG = r"virtual time is ([\d.]+) s behind .* run for ([\d.]+) s in ([\d.]+) s.* lower the"


def test_a_reply_with_no_warnings_has_an_empty_list(rocemu):
    with serving(rocemu) as server:
        config = {"ports": [{"name": "a", "location": "1"}, {"name": "b", "location": "2"}]}
        assert server.post("/config", config) == {"warnings": []}
        start = {"protocol": {"all": {"state": "start"}}}
        assert server.post("/control/state", start) == {"warnings": []}


def test_a_control_that_can_have_no_effect_says_so(rocemu):
    capture = {"port": {"capture": {"state": "start"}}}
    peers = {"protocol": {"rocev2": {"peers": {"state": "up", "peer_names": ["peer0-x", "typo"]}}}}
    with serving(rocemu) as server:
        assert len(server.post("/control/state", peers)["warnings"]) == 2
        lab = Lab(server.api("http"), [100, 100])
        lab.peer(0, lab.address(1))
        lab.peers[0].name = "peer0-x"
        lab.qp(0)
        lab.apply()
        [warning] = server.post("/control/state", peers)["warnings"]
        assert 'opened no QP to a peer named "typo"' in warning
        [warning] = server.post("/control/state", capture)["warnings"]
        assert "the config has no captures" in warning


def test_a_lagging_clock_is_reported_in_the_log_and_the_reply(rocemu):
    """No processor simulates the 3.4 billion frames a second of these flows."""
    with serving(rocemu) as server:
        lab = Lab(server.api("http"), [800] * 4)
        for port in range(4):
            lab.udp(f"f{port}", port, port ^ 1, size=128)
        lab.apply()
        assert not lab.transmit("start").warnings
        wait_for(lambda: re.search(LAG, server.log.read_text()))
        (warning,) = lab.transmit("stop").warnings
        lag, virtual, wall = map(float, re.match(LAG, warning).groups())
        assert lag == pytest.approx(wall - virtual, abs=0.011)
        assert virtual == pytest.approx(lab.flows()["f0"].frames_tx * 148 * 8 / 800e9, abs=0.001)
        assert not lab.transmit("stop").warnings


def test_a_roce_flow_under_another_port_is_sent_from_its_own(rocemu):
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [100, 100])
    lab.peer(0, lab.address(1))
    lab.peer(1, lab.address(0))
    lab.roce("out", 0, percent=10)
    lab.senders[1] = lab.senders[0]
    lab.roce("back", 1)
    result = rocemu.json(
        "run", lab.config.serialize("dict"), "--duration", "50ms", "--tables", "ports"
    )
    assert any(
        '"back" is listed under port "p0", but is sent from its QP\'s port "p1"' in warning
        for warning in result["warnings"]
    )
    for row in result["tables"]["ports"]:
        assert row["bytes_tx"] * 8 / 0.05 == pytest.approx(10e9, rel=0.05)
