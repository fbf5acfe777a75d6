/* SPDX-License-Identifier: BSD-3-Clause */
/* Draws the document that page.h describes. Text only ever goes in as text nodes. */
"use strict";

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#444444"];
const RAMP = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const BADGES = { pass: "good", success: "good", fail: "bad", failure: "bad" };
const MOST_MARKED_POINTS = 40;
const CHART_HEIGHT = 280;
const LEGEND_HEIGHT = 30;

function add(parent, tag, text, className) {
  const element = parent.appendChild(document.createElement(tag));
  if (text !== undefined) element.textContent = text;
  if (className) element.className = className;
  return element;
}

function number(value) {
  const whole = Number.isInteger(value) || Math.abs(value) >= 1000;
  return value.toLocaleString("en", whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

function bytes(value) {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 4);
  return `${number(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function extreme(pick, points, key) {
  return points.reduce((most, point) => pick(most, point[key]), points[0][key]);
}

function rampColour(share) {
  const place = share * (RAMP.length - 1);
  const low = Math.min(Math.floor(place), RAMP.length - 2);
  return `rgb(${RAMP[low].map((c, i) => Math.round(c + (RAMP[low + 1][i] - c) * (place - low)))})`;
}

function axis(label, more) {
  return { title: { display: Boolean(label), text: label }, grid: { color: "#edf0f4" }, ...more };
}

/* As few round numbers a decade as will give several. */
function logTicks(min, max) {
  const decades = Math.log10(max / min);
  const digits = decades > 3 ? [1] : decades > 1 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  const values = [];
  for (let power = Math.floor(Math.log10(min)); power <= Math.log10(max); power++) {
    values.push(...digits.map((digit) => digit * 10 ** power));
  }
  return values.filter((value) => value >= min && value <= max).map((value) => ({ value }));
}

function xAxis(chart) {
  if (chart.type === "bar") {
    const lines = function (index) {
      return String(this.getLabelForValue(index)).split("\n");
    };
    return axis(chart.xLabel, { type: "category", ticks: { callback: lines, autoSkip: false } });
  }
  const scale = axis(chart.xLabel, chart.xLog ? { type: "logarithmic" } : { type: "linear", beginAtZero: true });
  scale.ticks = { includeBounds: false, maxRotation: 0, autoSkipPadding: 12, callback: chart.xBytes ? bytes : number };
  if (chart.xBytes) {
    const sizes = [...new Set(chart.points.map((point) => point.x))].sort((a, b) => a - b);
    Object.assign(scale, { min: sizes[0], max: sizes[sizes.length - 1] });
    scale.afterBuildTicks = (built) => (built.ticks = sizes.map((value) => ({ value })));
  } else if (chart.xLog) {
    scale.afterBuildTicks = (built) => (built.ticks = logTicks(built.min, built.max));
  }
  return scale;
}

/* Bars whose labels have several lines lie on their sides, one to a row. */
function barRows(chart) {
  const labels = chart.type === "bar" ? [...new Set(chart.points.map((point) => String(point.x)))] : [];
  return labels.some((label) => label.includes("\n")) ? labels.length : 0;
}

function seriesConfig(chart) {
  const sideways = barRows(chart) > 0;
  const [x, y] = [xAxis(chart), axis(chart.yLabel, { beginAtZero: true })];
  if (chart.type === "shares") Object.assign(y, { stacked: true, max: 100 });
  const series = new Map();
  for (const point of chart.points) {
    if (!series.has(point.series)) series.set(point.series, []);
    series.get(point.series).push(point);
  }
  /* Guides come last, so that a run has the same colour in every chart. */
  const isGuide = ([, data]) => Number(Boolean(data[0].guide));
  const datasets = [...series].sort((a, b) => isGuide(a) - isGuide(b)).map(([label, data], index) => {
    const colour = COLOURS[index] ?? `hsl(${(index * 137) % 360}, 60%, 45%)`;
    return {
      label,
      data: sideways ? data.map((point) => ({ x: point.y, y: point.x })) : data,
      borderColor: colour,
      backgroundColor: data[0].guide ? "transparent" : colour,
      borderDash: data[0].guide ? [6, 4] : [],
      borderWidth: 1.8,
      pointRadius: data.length > MOST_MARKED_POINTS ? 0 : 2.5,
      stepped: chart.type === "steps",
      ...(chart.type === "shares" && { fill: index ? "-1" : "origin", stepped: "after", borderWidth: 0, pointRadius: 0 }),
      maxBarThickness: 64,
      skipNull: true,
    };
  });
  return {
    type: chart.type === "bar" ? "bar" : "line",
    data: { datasets },
    options: {
      interaction: { mode: "nearest", intersect: false },
      indexAxis: sideways ? "y" : "x",
      scales: sideways ? { x: y, y: { ...x, title: {} } } : { x, y },
      plugins: { legend: { display: !series.has(undefined), labels: { boxWidth: 14, boxHeight: 8 } } },
    },
  };
}

function drawRamp(ctx, area, label, most) {
  const width = 90;
  const end = `${number(most)} ${label}`;
  const left = area.right - ctx.measureText(end).width - width - 6;
  for (let x = 0; x < width; x++) {
    ctx.fillStyle = rampColour(x / (width - 1));
    ctx.fillRect(left + x, 6, 1.5, 10);
  }
  ctx.fillStyle = Chart.defaults.color;
  ctx.fillText("0", left - 12, 15);
  ctx.fillText(end, left + width + 6, 15);
}

/* Unseen points at the cells' centres give the tooltips; a plug-in paints the cells. */
function cellsConfig(chart) {
  const cells = chart.points;
  const most = extreme(Math.max, cells, "value");
  const paint = ({ ctx, scales, chartArea }) => {
    ctx.save();
    for (const cell of cells) {
      const [left, right] = [cell.x, cell.x2].map((x) => Math.round(scales.x.getPixelForValue(x)));
      const [top, bottom] = [cell.y, cell.y2].map((y) => Math.round(scales.y.getPixelForValue(y)));
      const gap = bottom - top > 8 ? 1 : 0;
      ctx.fillStyle = rampColour(most ? cell.value / most : 0);
      ctx.fillRect(left, top, Math.max(right - left, 1), Math.max(bottom - top - gap, 1));
    }
    ctx.font = `12px ${Chart.defaults.font.family}`;
    drawRamp(ctx, chartArea, chart.valueLabel, most);
    ctx.restore();
  };
  /* Ranks are cells from r - 0.5 to r + 0.5, labelled at their middles. */
  const span = (label, from, to) => {
    const [min, max] = [extreme(Math.min, cells, from), extreme(Math.max, cells, to)];
    const ticks = { includeBounds: false, maxRotation: 0, precision: min % 1 ? 0 : undefined };
    return axis(label, { type: "linear", min, max, ticks, grid: { drawOnChartArea: false } });
  };
  const data = cells.map((cell) => ({ x: (cell.x + cell.x2) / 2, y: (cell.y + cell.y2) / 2, cell }));
  const label = ({ raw }) =>
    `${chart.yLabel} ${number(raw.y)}, ${chart.xLabel} ${number(raw.x)}: ${number(raw.cell.value)} ${chart.valueLabel}`;
  return {
    type: "scatter",
    data: { datasets: [{ data, pointRadius: 0, pointHoverRadius: 0 }] },
    plugins: [{ id: "cells", afterDatasetsDraw: paint }],
    options: {
      layout: { padding: { top: LEGEND_HEIGHT } },
      interaction: { mode: "nearest", intersect: false },
      scales: { x: span(chart.xLabel, "x", "x2"), y: { ...span(chart.yLabel, "y", "y2"), reverse: true } },
      plugins: { legend: { display: false }, tooltip: { displayColors: false, callbacks: { label } } },
    },
  };
}

const PARTS = {
  text(parent, part) {
    add(parent, "p", part.text);
  },

  table(parent, part) {
    const keys = [...new Set(part.rows.flatMap(Object.keys))];
    const numeric = keys.map((key) => part.rows.some((row) => typeof row[key] === "number"));
    const table = add(add(parent, "div", undefined, "scroll"), "table");
    const addRow = (tag, cells) => {
      const row = add(table, "tr");
      cells.forEach((cell, i) => add(row, tag, typeof cell === "number" ? number(cell) : cell, numeric[i] && "number"));
    };
    addRow("th", keys);
    for (const row of part.rows) addRow("td", keys.map((key) => row[key] ?? "–"));
  },

  details(parent, part) {
    const details = add(parent, "details");
    add(details, "summary", part.label);
    add(details, "pre", JSON.stringify(part.value, null, 2));
  },

  chart(parent, part) {
    if (!part.points.length) return;
    const canvas = add(add(parent, "div", undefined, "chart"), "canvas");
    canvas.setAttribute("role", "img");
    canvas.setAttribute("aria-label", `${part.yLabel} by ${part.xLabel}`);
    const config = part.type === "cells" ? cellsConfig(part) : seriesConfig(part);
    const beyond = Math.max(config.data.datasets.length - COLOURS.length, 0) + Math.max(1.2 * barRows(part) - 6, 0);
    canvas.parentNode.style.height = `${CHART_HEIGHT + beyond * LEGEND_HEIGHT}px`;
    new Chart(canvas, config);
  },
};

function drawPage(page) {
  Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: "#4d5968", locale: "en" });
  Chart.defaults.font.family = "system-ui, sans-serif";
  document.title = page.title;

  const header = add(document.body, "header");
  add(header, "h1", page.title);
  add(header, "p", page.subtitle);

  const main = add(document.body, "main");
  for (const section of page.sections) {
    const element = add(main, "section", undefined, section.style);
    const heading = add(element, "h2", section.heading);
    if (section.badge) add(heading, "span", section.badge, `badge ${BADGES[section.badge] ?? ""}`);
    for (const part of section.parts) PARTS[part.kind](element, part);
  }
}

drawPage(JSON.parse(document.getElementById("page").textContent));
