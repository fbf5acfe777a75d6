"""Opens a page in headless Chromium, with no network, and says what it drew."""

import html
import json
import re
import subprocess
from shlex import split

PROBE = """<script>
addEventListener("load", () => {
  const isColour = (paint) => {
    const [red, , blue] = paint.match(/\\d+/g) ?? [];
    return Math.abs(red - blue) > 40;
  };
  /* The area that the boxes of the marks cover, in pixels. */
  const coloured = (svg) =>
    [...svg.querySelectorAll(".series :is(path, rect), .cells rect")]
      .filter((mark) => ["fill", "stroke"].some((key) => isColour(getComputedStyle(mark)[key])))
      .map((mark) => mark.getBoundingClientRect())
      .reduce((sum, box) => sum + box.width * box.height, 0);
  const tipAt = (mark) => {
    const box = mark.getBoundingClientRect();
    const [clientX, clientY] = [box.x + box.width / 2, box.y + box.height / 2];
    mark.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY, bubbles: true }));
    return mark.closest(".chart").querySelector(".tip:not([hidden])")?.textContent;
  };
  const withoutFirst = (svg) => {
    svg.querySelector(".key")?.dispatchEvent(new MouseEvent("click"));
    const all = [...svg.querySelectorAll(".series")];
    return all.map((series) => getComputedStyle(series).display !== "none");
  };
  const charts = [...document.querySelectorAll(".chart svg")].map((svg) => ({
    heading: svg.closest("section").querySelector("h2").textContent,
    series: [...svg.querySelectorAll(".key")].map((key) =>
      [...key.querySelectorAll("text")].map((line) => line.textContent).join(" ")),
    coloured: coloured(svg),
    tip: tipAt(svg.querySelector(".series .marker, .cells rect") ?? svg),
    shownAfterClick: withoutFirst(svg),
    downloads: [...svg.closest("section").querySelectorAll("a")].map((link) => link.download),
  }));
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  document.body.dataset.probe = JSON.stringify({
    charts,
    text: document.body.innerText,
    tags: [...new Set([...document.querySelectorAll("main *")].map((node) => node.localName))],
    height: document.documentElement.scrollHeight,
    overflows: document.documentElement.scrollWidth > innerWidth,
  });
});
</script>"""


def run_chromium(path, *flags):
    done = subprocess.run(
        [
            *split("chromium --headless --no-sandbox --disable-gpu --enable-logging=stderr"),
            *split("--disable-background-networking --no-proxy-server"),
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={path.parent / 'profile'}",
            *flags,
            path.as_uri(),
        ],
        capture_output=True,
        text=True,
        timeout=180,
        check=True,
    )
    assert [line for line in done.stderr.splitlines() if ":CONSOLE" in line] == []
    return done.stdout


def open_page(path, width=1280):
    probed = path.with_name("probed.html")
    probed.write_text(path.read_text().replace("</body>", PROBE + "</body>"))
    document = run_chromium(probed, "--dump-dom", f"--window-size={width},900")
    return json.loads(html.unescape(re.search('data-probe="([^"]*)"', document)[1]))


def print_page(path):
    """Returns the number of sheets."""
    run_chromium(path, f"--print-to-pdf={path.with_suffix('.pdf')}")
    return len(re.findall(rb"/Type /Page\b", path.with_suffix(".pdf").read_bytes()))
