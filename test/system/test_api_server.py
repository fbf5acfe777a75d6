"""`rocemu serve` itself: its transports, its guards, and its life cycle."""

import json
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import requests
import snappi

from harness import RING
from otg_client import PATIENCE, Lab, both_transports, refusal, serving, wait_for

pytestmark = pytest.mark.threaded

LIMIT = 64 << 20
JSON = {"Content-Type": "application/json"}


def small_lab(api):
    lab = Lab(api, [400] * 2)
    lab.udp("data", 0, 1, frames=10)
    return lab


def grpc_status(channel, method, request=b"", **options):
    try:
        channel.unary_unary(f"/otg.Openapi/{method}")(request, timeout=PATIENCE, **options)
    except grpc.RpcError as error:
        return error.code()
    return grpc.StatusCode.OK


@both_transports
def test_configs_come_back_and_survive_a_refusal(rocemu, transport):
    with serving(rocemu) as server:
        lab = small_lab(server.api(transport, version_check=True))
        assert lab.api.get_config().serialize("dict") == {}
        assert lab.flows() == {}
        lab.config.flows[0].name = name = 'd\u00e5t\U0001f600 "\\'
        lab.config.flows[0].rate.percentage = 0.5
        lab.apply()
        lab.transmit("start")
        lab.received(name, 10)

        bad = small_lab(lab.api).config
        bad.flows[0].tx_rx.device.tx_names = ["x" * 30000]
        error = refusal(lab.api.set_config, bad)
        assert (error.code, error.kind) == ({"grpc": 3, "http": 400}[transport], "validation")
        assert error.errors[0].startswith("flows[0].tx_rx.device.tx_names[0]")
        stored = lab.api.get_config()
        assert [port.name for port in stored.ports] == ["p0", "p1"]
        assert (stored.flows[0].name, stored.flows[0].rate.percentage) == (name, 0.5)
        assert lab.flows()[name].frames_rx == 10

        lab.api.set_config(lab.api.config())
        assert lab.ports() == []
        assert lab.api.get_version().app_version == rocemu("--version").stdout.strip()


def test_a_config_cannot_name_a_device(rocemu):
    with serving(rocemu, "--testbed", RING) as server:
        lab = Lab(server.api("grpc"), [10] * 2, subnets=False)
        lab.udp("data", 0, 1, frames=10)
        lab.apply()
        lab.transmit("start")
        lab.received("data", 10)
        lab.config.ports[1].location = "ring:b"
        assert "ring:b" in refusal(lab.api.set_config, lab.config).errors[0]
        assert lab.flows()["data"].frames_rx == 10


def test_streaming_twins(rocemu):
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [400] * 2)
        lab.api.enable_grpc_streaming = True
        lab.api._chunk_size = 5  # The public setter counts whole megabytes.
        lab.udp("data", 0, 1, frames=5000)
        lab.capture_on(1)
        lab.apply()
        lab.set_port("capture", "start")
        lab.transmit("start")
        lab.received("data", 5000)
        assert len(lab.api.get_config().ports) == 2
        streamed = lab.captured(1)
        request = {"port_name": "p1"}
        whole = server.session.post(f"http://{server.http}/monitor/capture", json=request).content
        assert len(whole) > 5000 * 1024
        assert streamed == whole


@pytest.mark.parametrize("ending", ["cancel", "hang up"])
def test_an_unfinished_upload_changes_nothing(rocemu, ending):
    """Its pieces so far are a valid config too."""
    part = snappi.otg_pb2.Config(ports=[{"name": "partial"}]).SerializeToString()
    sent, released = threading.Event(), threading.Event()

    def pieces():
        yield snappi.otg_pb2.Data(datum=part).SerializeToString()
        sent.set()
        released.wait()

    with serving(rocemu) as server, grpc.insecure_channel(server.grpc) as channel:
        lab = small_lab(server.api("grpc"))
        lab.apply()
        upload = channel.stream_unary("/otg.Openapi/streamSetConfig").future(pieces())
        sent.wait()
        # Each step of a call takes the server one turn, and these let it take them all.
        assert grpc_status(channel, "GetVersion") == grpc.StatusCode.OK
        (upload.cancel if ending == "cancel" else channel.close)()
        released.set()
        for _ in range(5):
            assert [port.name for port in lab.api.get_config().ports] == ["p0", "p1"]


@both_transports
def test_what_is_not_supported_is_named(rocemu, transport):
    with serving(rocemu) as server:
        api = server.api(transport)
        action = api.control_action()
        action.protocol.ipv4.ping.requests.add(src_name="ip0", dst_ip="198.18.0.1")
        assert refusal(api.set_control_action, action).code == {"grpc": 12, "http": 501}[transport]
        request = api.metrics_request()
        request.bgpv4.peer_names = ["peer"]
        assert refusal(api.get_metrics, request).errors == ["bgpv4: is not supported"]


def test_a_request_cannot_ask_for_two_things(rocemu):
    start = {"traffic": {"flow_transmit": {"state": "start"}}}
    with serving(rocemu) as server:
        reply = server.post("/control/state", {"port": {"link": {"state": "up"}}} | start, 400)
        assert reply["errors"] == ['traffic: is given, but the choice is "port"']
        server.post("/monitor/metrics", {"choice": "port", "flow": {}}, 400)


def test_columns_and_pages_of_stock_metrics(rocemu):
    with serving(rocemu) as server:
        Lab(server.api("grpc"), [400] * 4).apply()
        request = {"port": {"column_names": ["link"]}, "pagination": {"start": 1, "count": 2}}
        assert server.post("/monitor/metrics", request) == {
            "choice": "port_metrics",
            "port_metrics": [{"name": "p1", "link": "up"}, {"name": "p2", "link": "up"}],
            "pagination": {"number_of_rows_returned": 2, "total_rows": 4, "start_index": 1},
        }


def test_named_flows_come_once_each_in_the_configs_order(rocemu):
    with serving(rocemu) as server:
        lab = small_lab(server.api("grpc"))
        lab.udp("unasked", 0, 1)
        lab.udp("both", 1, 0).tx_rx.device.bidirectional = True
        lab.apply()
        request = {"flow": {"flow_names": ["both", "data", "both"]}}
        rows = server.post("/monitor/metrics", request)["flow_metrics"]
        assert [(row["name"], row["port_tx"]) for row in rows] == [
            ("data", "p0"),
            ("both", "p1"),
            ("both", "p0"),
        ]


def test_a_page_of_peers_counts_all_their_qps(rocemu):
    with serving(rocemu) as server:
        lab = Lab(server.api("grpc"), [400] * 2)
        for port in 0, 1:
            lab.peer(port, lab.address(port ^ 1))
            for number in 33, 34, 35:
                lab.qp(port, number)
        lab.apply()
        selection = {"per_peer": {"column_names": ["qp_configured"]}}
        request = {"rocev2_ipv4": selection, "pagination": {"start": 1}}
        reply = server.post("/monitor/metrics", request)
        assert reply["rocev2_ipv4_per_peer_metrics"] == [
            {"name": lab.peers[1].name, "qp_configured": "3"}
        ]
        assert reply["pagination"]["total_rows"] == 2


def test_malformed_and_oversized_requests(rocemu):
    with serving(rocemu) as server, grpc.insecure_channel(server.grpc) as channel:
        small_lab(server.api("grpc")).apply()
        for body, status, cause in [
            (b"", 400, "line"),
            (b'{"ports": [', 400, "line 1"),
            (b'{"ports": [{"nmae": "p"}]}', 400, "ports[0]"),
            (b"[" * 100000, 400, "64"),
            (b"{}".ljust(LIMIT + 1), 413, "64 MiB"),
        ]:
            reply = server.session.post(f"http://{server.http}/config", data=body, headers=JSON)
            assert reply.status_code == reply.json()["code"] == status
            assert cause in reply.json()["errors"][0]

        codes = grpc.StatusCode
        for request in (b"", b"\xff", b"\x0a\x01\xff", b"\x12\x00"):
            assert grpc_status(channel, "SetConfig", request) == codes.INVALID_ARGUMENT
        assert grpc_status(channel, "SetConfig", bytes(LIMIT + 1)) == codes.RESOURCE_EXHAUSTED
        assert grpc_status(channel, "streamGetVersion") == codes.UNIMPLEMENTED
        upload = channel.stream_unary("/otg.Openapi/streamSetConfig")
        megabyte = snappi.otg_pb2.Data(datum=bytes(1 << 20)).SerializeToString()
        assert upload.future(iter([megabyte] * 65)).code() == codes.RESOURCE_EXHAUSTED
        assert upload.future(iter([])).code() == codes.INVALID_ARGUMENT
        assert len(server.config()["ports"]) == 2


def test_a_web_page_cannot_drive_it(rocemu):
    with serving(rocemu, "--host-name", "tester.test") as server:
        small_lab(server.api("grpc")).apply()

        def send(method, headers):
            reply = server.session.request(
                method, f"http://{server.http}/config", data="{}", headers=headers
            )
            assert not any(name.lower().startswith("access-control") for name in reply.headers)
            return reply.status_code

        assert send("POST", JSON | {"Origin": "http://page.test"}) == 403
        assert send("OPTIONS", {"Origin": "http://page.test"}) == 403
        assert send("POST", {"Content-Type": "text/plain"}) == 400
        assert send("POST", {}) == 400
        assert send("POST", JSON | {"Host": "rebound.test:8443"}) == 403
        assert send("GET", {"Host": "localhost.rebound.test"}) == 403
        with grpc.insecure_channel(server.grpc) as channel:
            status = grpc_status(channel, "SetConfig", metadata=[("origin", "https://page.test")])
            assert status == grpc.StatusCode.PERMISSION_DENIED
        assert len(server.config()["ports"]) == 2
        for host in ("tester.test:8443", "localhost", "[::1]:8443"):
            assert send("GET", {"Host": host}) == 200


def certificate(directory, name, *options):
    files = directory / f"{name}.crt", directory / f"{name}.key"
    line = [
        "openssl",
        "req",
        "-x509",
        "-nodes",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
    ]
    line += ["-subj", f"/CN={name}", "-out", files[0], "-keyout", files[1], *options]
    subprocess.run(line, check=True, capture_output=True)
    return files


def test_tls_and_client_certificates(rocemu, tmp_path):
    own = certificate(tmp_path, "server", "-addext", "subjectAltName=IP:127.0.0.1")
    authority = certificate(tmp_path, "authority")
    client = certificate(tmp_path, "client", "-CA", authority[0], "-CAkey", authority[1])
    stranger = certificate(tmp_path, "stranger")
    tls = ["--tls-cert", own[0], "--tls-key", own[1]]

    def admitted(server, identity):
        pair = [path.read_bytes() for path in reversed(identity or [])]
        credentials = grpc.ssl_channel_credentials(own[0].read_bytes(), *pair)
        with grpc.secure_channel(server.grpc, credentials) as channel:
            over_grpc = grpc_status(channel, "GetVersion") == grpc.StatusCode.OK
        with requests.Session() as session:
            session.trust_env = False
            reply = session.get(f"https://{server.http}/config", verify=own[0], cert=identity)
        return over_grpc, reply.ok

    with serving(rocemu, *tls) as server:
        assert admitted(server, None) == (True, True)
        api = snappi.api(location=f"https://{server.http}")
        assert api.get_version().app_version.startswith("rocemu")
    with serving(rocemu, *tls, "--tls-client-ca", authority[0]) as server:
        assert admitted(server, client) == (True, True)
        assert admitted(server, stranger) == admitted(server, None) == (False, False)
        with grpc.insecure_channel(server.grpc) as channel:
            assert grpc_status(channel, "GetVersion") == grpc.StatusCode.UNAVAILABLE

    for words, cause in [
        (["--tls-client-ca", authority[0]], "--tls-cert"),
        (["--tls-cert", own[0], "--tls-key", client[1]], "--tls-key"),
        ([*tls, "--tls-client-ca", client[1]], "no PEM certificate"),
    ]:
        assert cause in rocemu("serve", *words, status=2).stderr


def test_bad_and_busy_addresses(rocemu):
    for address in ("127.0.0.1", "localhost:1", "127.0.0.1:65536", ":1"):
        assert "--grpc" in rocemu("serve", "--grpc", address, status=2).stderr
    assert "nonsense" in rocemu("serve", "--cc", "nonsense", status=2).stderr
    assert "--threads" in rocemu("serve", "--threads", 2, "--testbed", RING, status=2).stderr
    with serving(rocemu) as server:
        for words in (["--grpc", server.grpc, "--http", "off"], ["--http", server.http]):
            assert "in use" in rocemu("serve", *words, status=1).stderr


def test_port_0_is_a_free_port(rocemu):
    with serving(rocemu) as first, serving(rocemu) as second:
        assert len({first.grpc, first.http, second.grpc, second.http}) == 4


def test_stalled_clients_hold_up_neither_others_nor_sigterm(rocemu):
    released = threading.Event()

    def stalled_upload():
        yield b""
        released.wait()

    with socket.socket() as half_request:
        with serving(rocemu) as server:
            channel = grpc.insecure_channel(server.grpc)
            upload = channel.stream_unary("/otg.Openapi/streamSetConfig").future(stalled_upload())
            host, port = server.http.split(":")
            half_request.connect((host, int(port)))
            half_request.sendall(b"POST /config HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")
            lab = Lab(server.api("grpc"), [400] * 2)
            lab.udp("endless", 0, 1)
            lab.apply()
            lab.transmit("start")
            lab.received("endless", 1)
            assert len(server.config()["ports"]) == 2
        assert upload.code() != grpc.StatusCode.OK
        released.set()
        channel.close()


@pytest.mark.timeout(1200)
def test_200_cycles_with_four_clients_polling(rocemu):
    collective = rocemu.config("all_reduce", "--ranks", 4, "-b", "256K", "-n", 2)
    done = threading.Event()

    def poll(lab):
        polls = 0
        while not done.wait(0.1):
            assert len(lab.ports()) in (0, 2, 4)
            assert len(lab.qps()) <= 1
            assert len(lab.neighbours()) <= 4
            polls += 1
        return polls

    with serving(rocemu) as server, ThreadPoolExecutor(4) as pool:
        lab = Lab(server.api("grpc"), [400] * 2)
        lab.receiver(1)
        lab.peer(0, lab.address(1))
        lab.roce("roce", 0, percent=1)
        lab.udp("data", 0, 1, frames=20, percent=10)
        lab.capture_on(0)
        stock = json.loads(lab.config.serialize())
        pollers = [pool.submit(poll, Lab(server.api(kind), [])) for kind in ["grpc", "http"] * 2]
        try:
            for cycle in range(100):
                server.post("/config", collective)
                if cycle % 2:
                    assert server.run()["choice"] == "success"
                    assert len(server.table("iteration")) == 2
                else:
                    server.execute("start")
                    server.execute("stop")
                    wait_for(lambda: server.execution().get("stopped"))
                    assert len(server.table("ports")) == 4

                server.post("/config", stock)
                lab.set_port("capture", "start")
                lab.transmit("start")
                lab.received("data", 20)
                assert lab.drain()[0]["roce"].frame_delta == 0
                assert lab.captured(0)
        finally:
            done.set()
        assert all(poller.result() for poller in pollers)
