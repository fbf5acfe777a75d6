"""af_packet: and af_xdp: ports, through a Linux router in network namespaces."""

import json

import pytest

from harness import needs_root, total
from wall import CPUS, PATIENT, Namespace, bed, needs_two_cpus, stalled, wait_until

pytestmark = needs_root
each_device = pytest.mark.parametrize("kind", ["af_packet", "af_xdp"])

ALL_REDUCE = ("bench", "all_reduce", "--ranks", 2, "--routed", "--speed", 1, "--json")
DATA = "udp dport 4791 meta length > 500"


@pytest.fixture
def tester():
    with Namespace() as namespace:
        yield namespace


@pytest.fixture
def router(tester):
    """It has the gateways of `bench --routed`, and an address for the tester's own kernel."""
    with Namespace() as namespace:
        tester.cable("t1", namespace, "r1")
        tester.cable("t2", namespace, "r2")
        tester.shell("ip address add 198.19.0.2/24 dev t1")
        namespace.shell("""
            echo 1 >/proc/sys/net/ipv4/ip_forward
            echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
            ip address add 198.19.0.1/24 dev r1
            ip address add 198.18.0.1/30 dev r1
            ip address add 198.18.0.5/30 dev r2
            ip address add 2001:2::1/64 dev r1 nodad
            ip address add 2001:2:0:1::1/64 dev r2 nodad
        """)
        yield namespace


def through(kind, **settings):
    return ("--testbed", bed(f"{kind}:t1", f"{kind}:t2", **settings), "--tables", "all")


def add_rule(router, rule):
    router.shell(f"""
        nft add table inet test
        nft 'add chain inet test passing {{ type filter hook forward priority 0; }}'
        nft 'add rule inet test passing {rule}'
    """)


def rule_count(router):
    rule = json.loads(router.shell("nft --json list table inet test"))["nftables"][-1]["rule"]
    return next(part["counter"]["packets"] for part in rule["expr"] if "counter" in part)


def has_xdp(tester):
    return "xdp" in tester.shell("ip link show t1")


@each_device
@pytest.mark.parametrize("version", [4, 6])
def test_marks_equal_the_routers_count(rocemu, tester, router, kind, version):
    # Some kernels ignore `ip6 ecn set`, so the header's whole first word is written.
    ipv6_mark = "@nh,0,32 set @nh,0,32 | 0x300000"
    mark, flags = ("ip ecn set ce", ()) if version == 4 else (ipv6_mark, ("--ipv6",))
    add_rule(router, f"{DATA} numgen inc mod 10 == 0 counter {mark}")
    with tester.start(rocemu, *ALL_REDUCE, "-b", "256K", *flags, *PATIENT, *through(kind)) as run:
        tables = run.result()["tables"]
    # The interfaces' MTU of 1500 allows an IB MTU of 1024.
    assert total(tables["qpairs"], "frames_rx") == 2 * 256
    assert total(tables["qpairs"], "ecn_ce_rx") == rule_count(router) == 52
    neighbours = router.shell(f"ip -{version} neighbour")
    assert ("198.18.0.6 dev r2 lladdr" if version == 4 else "2001:2:0:1::2 dev r2") in neighbours


@each_device
def test_losses_equal_the_routers_count(rocemu, tester, router, kind):
    add_rule(router, f"{DATA} numgen inc mod 211 == 50 counter drop")
    words = (*ALL_REDUCE, "-b", "256K", "--timeout", "500ms", *through(kind))
    with tester.start(rocemu, *words) as run:
        result = run.result()
    assert total(result["tables"]["qpairs"], "frames_delta") == rule_count(router) > 0
    assert result["verdict"]["tester_drops"] == 0


def test_the_kernel_keeps_its_traffic_under_af_xdp(rocemu, tester, router):
    words = (*ALL_REDUCE, "-b", "64K", "-n", 1000000, *PATIENT, *through("af_xdp"))
    with tester.start(rocemu, *words) as run:
        wait_until(lambda: router.frames_received("r1") > 500)
        assert has_xdp(tester)
        router.shell("ping -c 1 -W 10 198.19.0.2")
        with tester.start(rocemu, *words) as second:
            assert "another rocemu" in second.result(1)["errors"][0]
        assert has_xdp(tester)
        assert run.interrupt(130)["status"] == "manual"
    assert not has_xdp(tester)


@pytest.mark.usefixtures("router")
def test_a_crashed_runs_xdp_program_is_replaced(rocemu, tester):
    words = (*ALL_REDUCE, "-b", "64K", *PATIENT, *through("af_xdp"))
    with tester.start(rocemu, *words, "-n", 1000000) as crashed:
        crashed.wait_for("polls")
        crashed.process.kill()
    assert has_xdp(tester)
    with tester.start(rocemu, *words) as run:
        assert run.result()["status"] == "success"
    assert not has_xdp(tester)


def test_jumbo_tagged_frames_cross_af_packet(rocemu, tester):
    tester.cable("t1", tester, "t2", mtu=4200)
    words = ("bench", "all_reduce", "--ranks", 2, "--vlan", 7, "-b", "1M", "--speed", 1, "--json")
    with tester.start(rocemu, *words, *PATIENT, *through("af_packet")) as run:
        assert total(run.result()["tables"]["qpairs"], "frames_rx") == 2 * 256


@needs_two_cpus
@each_device
def test_a_stalled_receiver_is_the_testers_loss(rocemu, tester, kind):
    tester.cable("t1", tester, "t2")
    devices = [{"device": f"{kind}:t{i + 1}", "cores": [CPUS[i]]} for i in range(2)]
    words = ("bench", "gather", "--ranks", 2, "-b", "192M", "--speed", 1, "--timeout", "500ms")
    with tester.start(
        rocemu, *words, "--testbed", bed(*devices), "--json", "--tables", "all"
    ) as run:
        wait_until(lambda: tester.frames_received("t1") > 100)
        with stalled(run.thread("rocemu-poll0")):
            before = tester.frames_received("t1")
            wait_until(lambda: tester.frames_received("t1") > before + 8000)
        result = run.result()
    assert result["verdict"]["tester_drops"] > 0
    assert {row["side"] for row in result["tables"]["drops"]} == {"tester"}
    if kind == "af_packet":  # with XDP, veth has a queue of its own that can overflow
        lost = total(result["tables"]["ports"], "frames_tx") - total(
            result["tables"]["ports"], "frames_rx"
        )
        assert 0 <= result["verdict"]["tester_drops"] - lost < 20  # the kernel's own chatter


def test_what_the_kernel_sends_is_not_received(rocemu, tester):
    tester.cable("t1", tester, "t2")
    words = ("bench", "gather", "--ranks", 2, "-b", "2K", "-n", 1000000, "--speed", 1, "--json")
    with tester.start(rocemu, *words, *PATIENT, *through("af_packet")) as run:
        wait_until(lambda: tester.frames_received("t1") > 50)
        tester.shell("""
            ip address add 198.19.0.2/24 dev t1
            ip neighbour add 198.19.0.1 lladdr 02:00:00:00:00:99 dev t1
            bash -c 'for _ in 1 2 3; do printf %400s >/dev/udp/198.19.0.1/9; done'
        """)
        after = tester.frames_received("t1")
        wait_until(lambda: tester.frames_received("t1") > after + 20)
        ports = run.interrupt(130)["tables"]["ports"]
    assert [port["frames_rx_256_511b"] for port in ports] == [0, 3]


def test_af_xdp_says_why_it_may_have_been_refused(rocemu, tester):
    tester.cable("t1", tester, "t2", mtu=9000)
    with tester.start(rocemu, *ALL_REDUCE, *through("af_xdp")) as run:
        assert "lower MTU" in run.result(1)["errors"][0]


def test_missing_and_narrow_interfaces_are_named(rocemu, tester):
    words = ("bench", "gather", "--ranks", 2, "--mtu", 4096, "--json", *through("af_packet"))
    with tester.start(rocemu, *words) as run:
        assert "(af_packet:t1): there is no such interface" in run.result(1)["errors"][0]
    tester.cable("t1", tester, "t2")
    with tester.start(rocemu, *words) as run:
        assert "af_packet:t1 carries only 1514" in run.result(2)["errors"][0]
