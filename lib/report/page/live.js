/* SPDX-License-Identifier: BSD-3-Clause */
/* Polls the latest sample, and draws the last minute of them. */
"use strict";

const POLL_MS = 250;
const RETRY_MS = 2000;
const WINDOW_S = 60;
const MAX_TABLE_ROWS = 256;
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#444444"];
const PLOT = { width: 580, height: 190, left: 52, right: 570, top: 10, bottom: 166 };
const PORT_COLUMNS = ["port_name", "link_state", "tx_gbps", "rx_gbps", "paused_pct", "pause_frames_rx", "ecn_ce_rx", "drops"];
const CHARTS = [
  { key: "tx_gbps", heading: "Sent (Gb/s)" },
  { key: "rx_gbps", heading: "Received (Gb/s)" },
  { key: "paused_pct", heading: "Time paused (%)" },
  { key: "pause_frames_rx_rate", heading: "Pause frames received (per second)" },
  { key: "ecn_ce_rx_rate", heading: "Frames marked CE (per second)" },
  { key: "drops_rate", heading: "Drops (per second)", fabricKey: "fabric_drops_rate" },
];

const byId = (id) => document.getElementById(id);
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
let samples = [];

function addShape(parent, tag, attributes, text) {
  const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  if (text !== undefined) shape.textContent = text;
  return shape;
}

function addChart(chart) {
  const section = byId("ports").insertAdjacentElement("beforebegin", document.createElement("section"));
  add(section, "h2", chart.heading);
  const viewBox = `0 0 ${PLOT.width} ${PLOT.height}`;
  chart.svg = addShape(section, "svg", { class: "plot", viewBox, role: "img", "aria-label": chart.heading });
  chart.legend = add(section, "p", undefined, "legend");
  chart.colours = new Map();
}

/* The ports that pass the filter, with their places in the samples. */
function chosenPorts(latest) {
  const wanted = byId("filter").value.toLowerCase();
  return [...latest.ports.entries()].filter(([, port]) => port.port_name.toLowerCase().includes(wanted));
}

/* As many as there are colours: those with the most in the window, if not all fit. */
function seriesOf(chart, ports, latest) {
  const series = ports.map(([id, port]) => ({ id, name: port.port_name, value: (sample) => sample.ports[id]?.[chart.key] }));
  if (chart.fabricKey in latest) series.push({ id: -1, name: "built-in fabric", value: (sample) => sample[chart.fabricKey] });
  if (series.length <= COLOURS.length) return { shown: series, hidden: 0 };
  for (const line of series) {
    /* A line that is drawn keeps its place unless another is clearly higher. */
    const favour = chart.colours.has(line.id) ? 1.05 : 1;
    line.weight = favour * samples.reduce((sum, sample) => sum + (line.value(sample) ?? 0), 0);
  }
  const shown = series.sort((a, b) => b.weight - a.weight).slice(0, COLOURS.length);
  return { shown: shown.sort((a, b) => a.id - b.id), hidden: series.length - shown.length };
}

/* A line keeps its colour for as long as it is drawn. A port gets the same one in each chart, if it is free. */
function assignColours(colours, shown) {
  for (const id of colours.keys()) if (!shown.some((line) => line.id === id)) colours.delete(id);
  for (const { id } of shown.filter((line) => !colours.has(line.id))) {
    const free = [COLOURS.at(id % COLOURS.length), ...COLOURS].find((colour) => ![...colours.values()].includes(colour));
    colours.set(id, free);
  }
}

/* The least of 1, 2 or 5 times a power of ten that reaches `highest` in four steps. */
function tickStep(highest) {
  const power = 10 ** Math.floor(Math.log10(highest / 4));
  return power * [1, 2, 5, 10].find((factor) => 4 * factor * power >= highest);
}

function drawChart(chart, ports, latest) {
  const { shown, hidden } = seriesOf(chart, ports, latest);
  const highest = Math.max(0, ...shown.flatMap((line) => samples.map((sample) => line.value(sample) ?? 0))) || 1;
  const step = tickStep(highest);
  const steps = Math.ceil(highest / step);
  const x = (age) => PLOT.right - (age / WINDOW_S) * (PLOT.right - PLOT.left);
  const y = (value) => PLOT.bottom - (value / (steps * step)) * (PLOT.bottom - PLOT.top);

  chart.svg.replaceChildren();
  chart.legend.replaceChildren();
  for (let i = 0; i <= steps; i++) {
    addShape(chart.svg, "line", { x1: PLOT.left, x2: PLOT.right, y1: y(i * step), y2: y(i * step) });
    addShape(chart.svg, "text", { x: PLOT.left - 6, y: y(i * step) + 4, "text-anchor": "end" }, compact.format(i * step));
  }
  for (let age = 0; age <= WINDOW_S; age += WINDOW_S / 4) {
    const anchor = age ? "middle" : "end";
    addShape(chart.svg, "text", { x: x(age), y: PLOT.height - 6, "text-anchor": anchor }, age ? `${age} s ago` : "now");
  }
  assignColours(chart.colours, shown);
  for (const line of shown) {
    const points = samples
      .filter((sample) => line.value(sample) !== undefined)
      .map((sample) => `${x(latest.elapsed_s - sample.elapsed_s).toFixed(1)},${y(line.value(sample)).toFixed(1)}`);
    addShape(chart.svg, "polyline", { points: points.join(" "), stroke: chart.colours.get(line.id) });
    add(chart.legend, "span", line.name).style.borderColor = chart.colours.get(line.id);
  }
  if (hidden) chart.legend.append(`and ${number(hidden)} more, about as high or lower`);
}

function drawTable(section, remark, rows, keys) {
  const scroll = section.querySelector(".scroll");
  const { scrollTop, scrollLeft } = scroll;
  section.querySelector("p").textContent = remark;
  scroll.replaceChildren();
  if (rows.length) addTable(scroll, rows, keys);
  scroll.scrollTo(scrollLeft, scrollTop);
}

function describeClock(latest) {
  if (!latest.clock) return "No ports are in use yet.";
  const done = "progress_pct" in latest ? ` ${latest.progress_pct.toFixed(0)}% of the traffic has been sent.` : "";
  if (latest.clock === "wall") return `Counted for ${latest.testbed_s.toFixed(1)} s, on devices.${done}`;
  return `Counted for ${number(latest.testbed_s * 1000)} ms of virtual time. Rates are per second of that time.${done}`;
}

function draw() {
  const latest = samples.at(-1);
  if (!latest) return;
  const ports = chosenPorts(latest);
  const rows = ports.slice(0, MAX_TABLE_ROWS).map(([, port]) => port);
  const some = rows.length < latest.ports.length ? `${number(rows.length)} of ${number(latest.ports.length)} ports are listed.` : "";
  const unseen = latest.clock === "wall" ? "Frames that a switch drops are not seen here." : "";

  byId("clock").textContent = describeClock(latest);
  for (const chart of CHARTS) drawChart(chart, ports, latest);
  drawTable(byId("ports"), some, rows, PORT_COLUMNS);
  drawTable(byId("drops"), `${latest.drops.length ? "" : "None so far. "}${unseen}`, latest.drops);
}

/* Ports are only ever added, unless a server has loaded a config or another run has the address. */
function continues(last, sample) {
  const samePorts = last.ports.every((port, i) => port.port_name === sample.ports[i]?.port_name);
  return samePorts && sample.elapsed_s > last.elapsed_s;
}

function take(sample) {
  const last = samples.at(-1);
  if (last?.elapsed_s === sample.elapsed_s) return;
  samples = last && continues(last, sample) ? samples.filter((old) => sample.elapsed_s - old.elapsed_s <= WINDOW_S) : [];
  samples.push(sample);
  draw();
}

async function poll() {
  const sample = await fetch("live/sample.json").then((reply) => (reply.ok ? reply.json() : null)).catch(() => null);
  byId("state").textContent = sample ? "live" : "ended, or out of reach";
  byId("state").className = sample ? "badge good" : "badge";
  if (sample) take(sample);
  setTimeout(poll, sample ? POLL_MS : RETRY_MS);
}

CHARTS.forEach(addChart);
byId("filter").addEventListener("input", draw);
poll();
