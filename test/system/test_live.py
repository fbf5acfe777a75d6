"""--live, the live page and /metrics."""

import contextlib
import fcntl
import json
import os
import pty
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import termios
from pathlib import Path
from shlex import split

import pytest
import requests

from devtools import browser_tab
from harness import RING, fabric
from otg_client import PATIENCE, serving
from test_api_server import certificate
from wall import CPUS, PATIENT, Background, needs_two_cpus, wait_until

AWKWARD = 'a\\n"} 1 </script><img src=x onerror=alert(1)>é\u202e'
SPELT = AWKWARD[:-1] + r"\u202e"
FRAME_BYTES, GAP_BYTES = 1000, 20
ENDLESS = split("bench gather --ranks 5 -b 1T --timeout 1ms")
# Pauses, marks and drops all at once.
TROUBLED = fabric(
    {"cc": "none"},
    loss=1e-4,
    buffer_bytes=4 << 20,
    ecn={"kmin_bytes": 100000, "kmax_bytes": 400000, "pmax": 0.2},
)
SAMPLE_LINE = re.compile(r'([a-z_]+)(?:\{((?:[a-z_]+="(?:[^"\\\n]|\\[\\"n])*",?)+)\})? (\S+)')


def one_flow(duration, percent=50, sender="p1"):
    """Frames of 1000 bytes between two 10G ports."""
    flow = {
        "name": "f",
        "tx_rx": {"port": {"tx_name": sender, "rx_names": ["p2"]}},
        "size": {"fixed": FRAME_BYTES},
        "rate": {"percentage": percent},
        "duration": duration,
    }
    return {
        "ports": [{"name": sender, "location": "1"}, {"name": "p2", "location": "2"}],
        "layer1": [{"name": "l", "port_names": [sender, "p2"], "speed": "speed_10_gbps"}],
        "flows": [flow],
    }


def fetch(url, method="GET", **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, url, timeout=PATIENCE, **options)


def sample(url):
    return fetch(f"{url}live/sample.json").json()


def scrape(url):
    """Each value by its metric and labels, once promtool and the format's grammar accept them."""
    reply = fetch(f"{url}metrics")
    assert reply.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    places = [str(Path(sys.executable).parent), os.environ["PATH"]]
    promtool = shutil.which("promtool", path=os.pathsep.join(places))
    assert promtool, "scripts/test unpacks promtool"
    check = subprocess.run(
        [promtool, "check", "metrics"], input=reply.content, capture_output=True, check=False
    )
    assert (check.returncode, check.stdout, check.stderr) == (0, b"", b"")

    *lines, after_last = reply.content.decode().split("\n")
    assert not after_last
    values, declared = {}, []
    for line in lines:
        if line.startswith("# TYPE "):
            declared.append(line.split()[2])
        elif not line.startswith("# HELP "):
            name, labels, value = SAMPLE_LINE.fullmatch(line).groups()
            texts = re.findall(r'="((?:[^"\\]|\\.)*)"', labels or "")
            key = (name, *(json.loads(f'"{text}"', strict=False) for text in texts))
            assert name == declared[-1]
            assert key not in values
            values[key] = float(value)
    assert len(set(declared)) == len(declared)
    return values


@contextlib.contextmanager
def watched(rocemu, *words):
    """Yields a run, and the address of its page."""
    with Background(rocemu.command(*words, "--json", "--http", 0), rocemu.directory) as run:
        run.wait_for("/\n")
        yield run, re.search(r"live view on (http://127\.0\.0\.1:\d+/)", run.stderr)[1]


def last_table(text):
    """The rows of the table of means, by port, and the lines around them."""
    title, heading, *lines = text[text.rindex("# After") :].splitlines()
    assert title.endswith("with the mean rates")
    names = heading.split()[3:]
    words = [line.split() for line in lines if not line.startswith("#")]
    rows = {w[0]: dict(zip(names, map(float, w[-len(names) :]), strict=True)) for w in words}
    return rows, [line for line in lines if line.startswith("#")]


@pytest.mark.threaded
def test_a_server_exports_what_was_sent_and_begins_again_with_each_config(rocemu):
    frames = 5000
    with serving(rocemu) as server:
        url = f"http://{server.http}/"
        assert [key[0] for key in scrape(url)] == ["rocemu_build_info"]
        server.post("/config", one_flow({"fixed_packets": {"packets": frames}}, sender=AWKWARD))
        server.post("/control/state", {"traffic": {"flow_transmit": {"state": "start"}}})
        received = f'rocemu_port_frames_rx_total{{port_name="p2"}} {frames}\n'
        wait_until(lambda: received in fetch(f"{url}metrics").text)
        values = scrape(url)
        assert values["rocemu_port_frames_tx_total", AWKWARD] == frames
        assert values["rocemu_port_bytes_tx_total", AWKWARD] == frames * FRAME_BYTES
        assert values["rocemu_port_bytes_rx_total", "p2"] == frames * FRAME_BYTES
        assert values["rocemu_port_bytes_tx_total", "p2"] == 0
        assert values["rocemu_port_link_up", "p2"] == 1

        server.post("/control/state", {"port": {"link": {"port_names": ["p2"], "state": "down"}}})
        wait_until(lambda: sample(url)["ports"][1]["link_state"] == "DOWN")
        server.post("/config", one_flow({"continuous": {}}))
        wait_until(lambda: sample(url)["ports"])
        assert {
            key[1]: value for key, value in scrape(url).items() if "frames_rx_total" in key[0]
        } == {"p1": 0, "p2": 0}


@pytest.mark.threaded
def test_rates_are_per_second_of_virtual_time(rocemu):
    config = one_flow({"continuous": {}})
    with watched(rocemu, "run", config, "--duration", "1h") as (run, url):
        begun = wait_until(lambda: (now := sample(url))["testbed_s"] > 0.01 and now)
        later = wait_until(lambda: (now := sample(url))["testbed_s"] > begun["testbed_s"] and now)
        run.interrupt(130)
    half_line = 10 * 0.5 * FRAME_BYTES / (FRAME_BYTES + GAP_BYTES)
    rates = [(port["tx_gbps"], port["rx_gbps"]) for port in later["ports"]]
    # A frame more or less in the interval.
    slack = 2 * FRAME_BYTES * 8e-9 / (later["testbed_s"] - begun["testbed_s"]) + 1e-3
    assert rates == [
        (pytest.approx(half_line, abs=slack), 0),
        (0, pytest.approx(half_line, abs=slack)),
    ]
    assert later["clock"] == "virtual"
    assert later["progress_pct"] == pytest.approx(100 * later["testbed_s"] / 3600, abs=1e-3)


def test_watching_changes_no_result_and_the_totals_are_those_of_the_tables(rocemu):
    words = [*split("bench gather --ranks 5 -b 4G -n 3 --timeout 1ms --testbed"), TROUBLED]
    words += ["--tables", "all"]
    plain = rocemu.json(*words)
    with watched(rocemu, *words, "--live") as (run, url):
        polls = 0
        with contextlib.suppress(requests.RequestException):
            while True:
                polls += fetch(f"{url}metrics").ok and fetch(f"{url}live/sample.json").ok
        assert run.result() == plain
    assert polls

    rows, (drops,) = last_table(run.stderr)
    for port in plain["tables"]["ports"]:
        for column in ("pause_frames_rx", "ecn_ce_rx"):
            assert rows[port["port_name"]][column] == port[column]
    lost = sum(row["frames"] for row in plain["tables"]["drops"] if row["reason"] == "loss")
    assert f" {lost} loss (fabric, network)" in drops
    # Four senders share one line, so each is paused for about three quarters of the time.
    assert [round(row["paused_pct"] / 25) for row in rows.values()] == [0, 3, 3, 3, 3]


@needs_two_cpus
@pytest.mark.threaded
def test_ring_ports_are_watched_by_the_wall_clock_from_another_cpu(rocemu):
    testbed = RING | {"cores": [CPUS[-1]]}
    words = [*split("bench gather --ranks 2 -b 1T --speed 1"), *PATIENT, "--testbed", testbed]
    with watched(rocemu, *words) as (run, url):
        wait_until(lambda: any(port["rx_gbps"] > 0.01 for port in sample(url)["ports"]))
        values = scrape(url)
        assert os.sched_getaffinity(run.thread("MHD-single")) == set(CPUS[:-1])
        ports = run.interrupt(130)
    assert ports["clock"] == "wall"
    assert values["rocemu_testbed_seconds_total", "wall"] > 0
    assert values["rocemu_port_bytes_rx_total", "port1"] > 0
    assert {key[1] for key in values if key[0] == "rocemu_drops_total"} == {"ports"}


def test_a_sweep_adds_its_points_up(rocemu):
    words = split("bench gather -b 8M --vary ranks=3,5 --cc none --live --tables ports --json")
    done = rocemu(*words, "--testbed", TROUBLED, "--timeout", "1ms")
    rows, _ = last_table(done.stderr)
    marks = [row["ecn_ce_rx"] for row in json.loads(done.stdout)["tables"]["ports"]]
    assert list(rows) == [f"port{number}" for number in range(1, 6)]
    assert rows["port1"]["ecn_ce_rx"] == sum(marks) > max(marks)


@pytest.mark.parametrize(
    "command",
    [
        "train llama3-8b --dp 2 --layers 1 --seq 64",
        "flows --ranks 2 --sizes 64K --load 0.5",
        "qualify --ports 2 --tests throughput",
    ],
)
def test_other_commands_are_watched_too(rocemu, command):
    rows, _ = last_table(rocemu(*split(command), "--live").stderr)
    assert len(rows) == 2
    assert all(0 < row["tx_gbps"] <= 400 for row in rows.values())


def test_a_terminal_is_redrawn_within_its_height_and_names_stay_text(rocemu):
    config = rocemu.config(*split("gather --ranks 20 -b 1T"))
    config = json.loads(json.dumps(config).replace('"port1"', json.dumps(AWKWARD)))
    ours, theirs = pty.openpty()
    height = 12
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", height, 80, 0, 0))
    command = rocemu.command("run", config, "--live")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while shown.count(b"# After") < 3:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    assert process.returncode == 130

    text = shown.decode()
    tables = re.findall(r"\x1b\[\?7l(.*?)\x1b\[\?7h\r\x1b\[K((?:\x1b\[A\x1b\[K)*)", text, re.DOTALL)
    assert len(tables) == text.count("# After") - 1
    for table, erasure in tables:
        assert table.count("\n") == erasure.count("[A") < height
    # The root of a gather is the busiest port.
    assert tables[-1][0].splitlines()[2].lstrip().startswith(SPELT)
    assert "# and 13 more" in tables[-1][0]
    assert "\u202e" not in text
    assert len(last_table(text)[0]) == 20


LINES = """Object.fromEntries([...document.querySelectorAll(":has(> .plot)")].map((section) => [
  section.querySelector("h2").textContent,
  [...section.querySelectorAll("polyline")].map((line) => [...line.points].map((p) => [p.x, p.y])),
]))"""


@pytest.mark.threaded
def test_the_page_moves_keeps_names_as_text_and_cannot_drive_the_api(rocemu, tmp_path):
    config = rocemu.config(*ENDLESS[1:])
    config = json.loads(json.dumps(config).replace('"port2"', json.dumps(AWKWARD)))
    with serving(rocemu, "--testbed", TROUBLED) as server, browser_tab(tmp_path) as tab:
        url = f"http://{server.http}/"
        tab.open(url, width=500)
        wait_until(lambda: "No ports" in tab.value("document.body?.innerText ?? ''"))
        server.post("/config", config)
        server.execute("start")

        def charts_with_trouble():
            """Once each has a line that has left the axis, on which its lowest points lie."""
            charts = tab.value(LINES)
            heights = [{y for line in lines for _, y in line} for lines in charts.values()]
            return all(len(found) > 1 for found in heights) and charts

        before = wait_until(charts_with_trouble)
        assert [len(lines) for lines in before.values()] == [5] * 5 + [6]  # and the fabric
        for heading, (line, *_) in before.items():
            # The oldest point has moved to the left, and the newest is at the right edge again.
            later = wait_until(
                lambda h=heading, x=line[0][0]: (now := tab.value(LINES)[h][0])[0][0] < x and now
            )
            assert later[-1][0] == line[-1][0]

        assert tab.value("document.body.innerText").count(SPELT) == 6 + 1
        assert tab.value("document.querySelectorAll('main :is(img, script)').length") == 0
        assert tab.value("document.documentElement.scrollWidth <= innerWidth")
        tab.value("filter.value = 'PORT3'; filter.dispatchEvent(new Event('input'))")
        assert len(tab.value(LINES)["Sent (Gb/s)"]) == 1
        assert tab.console == []
        assert all(asked.startswith((url, "data:")) for asked in tab.requested)

        post = "{method: 'POST', headers: {'Content-Type': 'application/json'}, body: '{}'}"
        for options in ("{}", post):
            assert tab.value(f"fetch('/config', {options}).then((reply) => reply.status)") == 403
        assert len(server.config()["ports"]) == 5

        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(PATIENCE) == 0
        wait_until(lambda: "ended" in tab.value("state.textContent"))
        assert tab.value(LINES)["Sent (Gb/s)"]


@pytest.mark.threaded
def test_a_run_serves_nothing_else_and_to_no_other_site(rocemu):
    with watched(rocemu, *ENDLESS, "--host-name", "tester.test") as (run, url):
        for path in ("", "metrics", "live/sample.json"):
            assert fetch(url + path, "HEAD", headers={"Host": "tester.test"}).status_code == 200
            for headers in ({"Host": "rebound.test"}, {"Origin": "http://page.test"}):
                assert fetch(url + path, headers=headers).status_code == 403
            assert fetch(url + path, "POST", json={}).status_code == 501
        assert fetch(f"{url}config").status_code == 501
        assert "rocemu serve" in fetch(f"{url}config", "POST", json={}).text
        assert run.interrupt(130)["errors"] == []


@pytest.mark.threaded
def test_the_page_needs_the_client_certificate_that_the_api_needs(rocemu, tmp_path):
    own = certificate(tmp_path, "server", "-addext", "subjectAltName=IP:127.0.0.1")
    client = certificate(tmp_path, "client")
    tls = ["--tls-cert", own[0], "--tls-key", own[1], "--tls-client-ca", client[0]]
    with serving(rocemu, *tls) as server:
        for path in ("", "metrics"):
            url = f"https://{server.http}/{path}"
            assert fetch(url, verify=own[0], cert=client).status_code == 200
            assert fetch(url, verify=own[0]).status_code == 403


def test_bad_options_are_named_before_anything_is_written(rocemu, tmp_path):
    for value in ("", "65536", "tester.test:80", "127.0.0.1", "off"):
        assert "--http" in rocemu(*ENDLESS, f"--http={value}", status=2).stderr
    assert "needs --http" in rocemu(*ENDLESS, "--host-name", "a.test", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = rocemu(*ENDLESS, "--http", port, "--out", "run.db", status=1)
    assert re.search(f"--http {port}: .*in use", done.stderr)
    assert not (tmp_path / "run.db").exists()
    predicted = rocemu(*split("train llama3-8b --dp 2 --layers 1 --predict --live"))
    assert "--live has no effect" in predicted.stderr
