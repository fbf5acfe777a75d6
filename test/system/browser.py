"""Opens a page in headless Chromium, with no network, and says what it drew."""

import html
import json
import re
import subprocess
from shlex import split

PROBE = """<script>
addEventListener("load", () => {
  const coloured = (canvas) => {
    const rgba = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    return rgba.filter((red, i) => i % 4 === 0 && Math.abs(red - rgba[i + 2]) > 40).length;
  };
  const charts = [...document.querySelectorAll("canvas")].map((canvas) => ({
    heading: canvas.closest("section").querySelector("h2").textContent,
    series: Chart.getChart(canvas).data.datasets.map((series) => series.label),
    coloured: coloured(canvas),
  }));
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  document.body.dataset.probe = JSON.stringify({
    charts,
    text: document.body.innerText,
    tags: [...new Set([...document.querySelectorAll("main *")].map((node) => node.localName))],
    overflows: document.documentElement.scrollWidth > innerWidth,
  });
});
</script>"""


def open_page(path, width=1280):
    probed = path.with_name("probed.html")
    probed.write_text(path.read_text().replace("</body>", PROBE + "</body>"))
    done = subprocess.run(
        [
            *split("chromium --headless --no-sandbox --disable-gpu --enable-logging=stderr"),
            *split("--disable-background-networking --no-proxy-server --dump-dom"),
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={path.parent / 'profile'}",
            f"--window-size={width},900",
            probed.as_uri(),
        ],
        capture_output=True,
        text=True,
        timeout=180,
        check=True,
    )
    assert [line for line in done.stderr.splitlines() if ":CONSOLE" in line] == []
    return json.loads(html.unescape(re.search('data-probe="([^"]*)"', done.stdout)[1]))
