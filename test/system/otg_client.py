"""Starts `rocemu serve`, and drives it with released snappi as a lab's scripts would."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
import requests
import snappi

PATIENCE = 120
both_transports = pytest.mark.parametrize("transport", ["grpc", "http"])

SUPPRESSIONS = Path(__file__).with_name("grpc.tsan-suppressions")
os.environ["TSAN_OPTIONS"] = f"{os.environ.get('TSAN_OPTIONS', '')}:suppressions='{SUPPRESSIONS}'"


def wait_for(condition):
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
    return value


def refusal(call, *arguments):
    """The OTG Error that a snappi call raises."""
    with pytest.raises(Exception, match="errors") as caught:
        call(*arguments)
    return caught.value.args[0]


def without_lag(warnings):
    """A busy machine can hold up the virtual clock under any load."""
    return [text for text in warnings if not text.startswith("virtual time is")]


class Server:
    def __init__(self, process, log):
        self.process = process
        self.log = log
        lines = process.stdout.readline() + process.stdout.readline()
        ports = re.findall(r":(\d+)\b", lines)
        assert len(ports) == 2, log.read_text()
        self.grpc, self.http = (f"127.0.0.1:{port}" for port in ports)
        self.session = requests.Session()
        self.session.trust_env = False

    def api(self, transport, **options):
        location = self.grpc if transport == "grpc" else f"http://{self.http}"
        api = snappi.api(location=location, transport=transport, **options)
        if transport == "grpc":
            api.request_timeout = PATIENCE
        return api

    def post(self, path, body, status=200):
        """Plain JSON, for the extension that released snappi lacks."""
        reply = self.session.post(f"http://{self.http}{path}", json=body, timeout=PATIENCE)
        assert reply.status_code == status, reply.text
        return reply.json()

    def config(self):
        return self.session.get(f"http://{self.http}/config", timeout=PATIENCE).json()

    def execute(self, state, status=200):
        body = {"collective_communications": {"execution": {"state": state}}}
        return self.post("/control/state", body, status)

    def execution(self):
        reply = self.post("/monitor/states", {"choice": "collective_communications"})
        return reply["collective_communications"]["execution"]

    def run(self):
        self.execute("start")
        return wait_for(lambda: self.execution().get("stopped"))

    def page(self, table, workload="single_collective", pagination=None, **selection):
        body = {"collective_communications": {workload: {table: selection}}}
        reply = self.post("/monitor/metrics", body | {"pagination": pagination})
        rows = reply["collective_communications_metrics"][workload].get(table, [])
        return rows, reply["pagination"]

    def table(self, *arguments, **options):
        return self.page(*arguments, **options)[0]


@contextlib.contextmanager
def serving(rocemu, *words):
    """A server on free ports. It must end cleanly on SIGTERM, which is where sanitizers report."""
    line = rocemu.command("serve", "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0", *words)
    log = rocemu.directory / f"serve-{next(rocemu.numbers)}.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(line, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            yield Server(process, log)
            process.send_signal(signal.SIGTERM)
            assert process.wait(PATIENCE) == 0
        except BaseException:
            process.kill()
            print(log.read_text())
            raise


class Lab:
    """Ports p0, p1, ... of the given speeds, each with a routed device and PFC turned on."""

    def __init__(self, api, speeds, mtu=4096, subnets=True):
        self.api = api
        self.config = api.config()
        self.subnets = subnets
        self.peers = {}
        self.senders = {}
        self.mtu = mtu
        for i, speed in enumerate(speeds):
            self.config.ports.add(name=f"p{i}", location=str(i + 1))
            layer1 = self.config.layer1.add(name=f"l{i}", port_names=[f"p{i}"])
            layer1.speed = f"speed_{speed}_gbps"
            layer1.mtu = 9000
            layer1.auto_negotiation.link_training = False
            layer1.flow_control.ieee_802_1qbb.pfc_delay = 0
            for priority in range(8):
                setattr(layer1.flow_control.ieee_802_1qbb, f"pfc_class_{priority}", priority)
            ethernet = self.config.devices.add(name=f"d{i}").ethernets.add(
                name=f"e{i}", mac=f"02:00:00:00:00:{i + 1:02x}", mtu=mtu
            )
            ethernet.connection.port_name = f"p{i}"
            gateway = f"198.18.{i}.1" if subnets else self.address(i ^ 1)
            ethernet.ipv4_addresses.add(
                name=f"ip{i}", address=self.address(i), gateway=gateway, prefix=24
            )

    def address(self, port):
        return f"198.18.{port}.2" if self.subnets else f"198.18.0.{port + 2}"

    def udp(self, name, source, destination, dscp=24, frames=None, size=1024, percent=100):
        flow = self.config.flows.add(name=name)
        flow.tx_rx.device.tx_names = [f"ip{source}"]
        flow.tx_rx.device.rx_names = [f"ip{destination}"]
        _, ip, udp = flow.packet.ethernet().ipv4().udp()
        ip.src.value = self.address(source)
        ip.dst.value = self.address(destination)
        ip.priority.dscp.phb.values = [dscp]
        udp.src_port.increment.start = 5000
        udp.src_port.increment.step = 1
        udp.src_port.increment.count = 1000
        flow.size.fixed = size
        flow.rate.percentage = percent
        flow.metrics.enable = flow.metrics.loss = flow.metrics.timestamps = True
        flow.metrics.latency.enable = True
        return limited(flow, frames)

    def control_flow(self, name, port, pps, frames):
        flow = self.config.flows.add(name=name)
        flow.tx_rx.port.tx_name = f"p{port}"
        flow.tx_rx.port.rx_name = f"p{port ^ 1}"
        flow.size.fixed = 64
        flow.rate.pps = pps
        flow.metrics.enable = True
        return limited(flow, frames)

    def pause(self, name, port, priority=3, quanta=0xFFFF, pps=30000, frames=None):
        """By default a storm: at 400G the longest pause lasts 83.9 us, and these come every 33."""
        flow = self.control_flow(name, port, pps, frames)
        header = flow.packet.pfcpause()[-1]
        header.src.value = "02:00:00:00:01:00"
        header.class_enable_vector.value = 1 << priority
        getattr(header, f"pause_class_{priority}").value = quanta
        return flow

    def peer(self, port, address, dcqcn=False, timeout_ms=5000, retries=254):
        """A RoCEv2 peer with the options that SONiC's tests set."""
        interfaces = self.config.devices[port].rocev2.ipv4_interfaces
        if port not in self.peers:
            interfaces.add(ipv4_name=f"ip{port}", ib_mtu=self.mtu)
            options = self.config.options.per_port_options.add(port_name=f"p{port}")
            roce = options.protocols.add().rocev2
            roce.dcqcn_settings.enable_dcqcn = dcqcn
            roce.connection_type.reliable_connection.enable_retransmission_timeout = True
            roce.connection_type.reliable_connection.retransmission_timeout_value = timeout_ms
            roce.connection_type.reliable_connection.retransmission_retry_count = retries
        name = f"peer{port}-{address}"
        self.peers[port] = interfaces[0].peers.add(name=name, destination_ip_address=address)

    def qp(self, port, number=33):
        """On the port's latest peer."""
        name = f"{self.peers[port].name}-{number}"
        connection = self.peers[port].qps.add(qp_name=name).connection_type.reliable_connection
        connection.source_qp_number = number
        connection.dscp = 24
        connection.ecn = "ect_1"
        return name

    def receiver(self, port, **options):
        self.peer(port, "0.0.0.0", **options)
        self.qp(port)

    def roce(self, name, port, number=33, percent=100):
        if port not in self.senders:
            sender = self.config.stateful_flows.rocev2.add().tx_ports.add(port_name=f"p{port}")
            self.senders[port] = sender.transmit_type.target_line_rate
            self.senders[port].value = percent
        flow = self.senders[port].flows.add(name=name, tx_endpoint=self.qp(port, number))
        flow.rocev2_verb.send_with_immediate.immediate_data = "bb"
        flow.message_size_unit = "mb"
        flow.message_size = 1

    def capture_on(self, port):
        self.config.captures.add(name=f"c{port}", port_names=[f"p{port}"], format="pcapng")

    def apply(self):
        self.api.set_config(self.config)
        wait_for(lambda: all(row.link_layer_address for row in self.neighbours()))

    def neighbours(self):
        request = self.api.states_request()
        request.ipv4_neighbors.ethernet_names = []
        return self.api.get_states(request).ipv4_neighbors

    def transmit(self, state, *names):
        control = self.api.control_state()
        control.traffic.flow_transmit.flow_names = list(names)
        control.traffic.flow_transmit.state = state
        return self.api.set_control_state(control)

    def set_port(self, what, state, *names):
        control = self.api.control_state()
        getattr(control.port, what).port_names = list(names)
        getattr(control.port, what).state = state
        self.api.set_control_state(control)

    def flows(self, *names):
        request = self.api.metrics_request()
        request.flow.flow_names = list(names)
        return {row.name: row for row in self.api.get_metrics(request).flow_metrics}

    def ports(self):
        request = self.api.metrics_request()
        request.port.port_names = []
        return list(self.api.get_metrics(request).port_metrics)

    def qps(self):
        request = self.api.metrics_request()
        request.rocev2_flow.per_qp.column_names = []
        rows = self.api.get_metrics(request).rocev2_flow_per_qp_metrics
        return {row.flow_name: row for row in rows}

    def received(self, name, frames):
        """The flow's metrics, once that many of its frames have arrived."""
        return wait_for(lambda: (row := self.flows(name)[name]).frames_rx >= frames and row)

    def settle(self):
        """Let the server sample its counters twice, however busy: rates then begin after now."""
        for _ in range(3):
            time.sleep(0.25)
            self.ports()

    def drain(self):
        warnings = without_lag(self.transmit("stop").warnings)
        wait_for(lambda: all(row.data_tx_rate == 0 for row in self.qps().values()))
        return self.qps(), warnings

    def captured(self, port):
        request = self.api.capture_request()
        request.port_name = f"p{port}"
        return self.api.get_capture(request).read()


def udp_fields(capture, *fields):
    """Of each UDP frame in a capture, as tshark reads it."""
    line = ["tshark", "-r", "-", "-Y", "udp", "-T", "fields", *(f"-e{field}" for field in fields)]
    done = subprocess.run(line, input=capture, capture_output=True, timeout=PATIENCE, check=True)
    return [row.split("\t") for row in done.stdout.decode().splitlines()]


def limited(flow, frames):
    if frames:
        flow.duration.fixed_packets.packets = frames
    else:
        flow.duration.choice = "continuous"
    return flow


def delayed(flow, microseconds):
    getattr(flow.duration, flow.duration.choice).delay.microseconds = microseconds
    return flow
