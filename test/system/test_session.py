"""A loaded plan's life: what refuses it, what ends it, and what it leaves behind."""

from otg_client import Lab, refusal, serving
from wall import bed


def test_a_config_that_a_device_refuses_leaves_the_traffic_running(rocemu):
    with serving(rocemu, "--testbed", bed("ring:a", "ring:a", max_frame_bytes=2000)) as server:
        lab = Lab(server.api("http"), [100, 100], subnets=False)
        flow = lab.udp("f", 0, 1, percent=0.01)
        lab.apply()
        lab.transmit("start")
        before = lab.received("f", 1).frames_rx
        flow.size.fixed = 4000
        assert "carries only 2000" in str(refusal(lab.apply))
        assert lab.flows()["f"].transmit == "started"
        lab.received("f", before + 100)
