/* SPDX-License-Identifier: BSD-3-Clause */
/* Lays out the document that page.h describes. Outside its SVG, text only goes in as text nodes. */
"use strict";

const BADGES = { pass: "good", success: "good", fail: "bad", failure: "bad" };
const FIELD = /(?:"((?:[^"]|"")*)"|([^,\r]*))(,|\r\n)/g;

/* Lines of fields. Text is quoted, and loses the apostrophe that guards a spreadsheet. */
function readCsv(csv) {
  const lines = [[]];
  for (const [, quoted, bare, end] of csv.matchAll(FIELD)) {
    const plain = lines.length > 1 && bare ? number(Number(bare)) : bare || "–";
    lines.at(-1).push(quoted?.replaceAll('""', '"').replace(/^'(?= *[=+\-@\t\r\n])/, "") ?? plain);
    if (end !== ",") lines.push([]);
  }
  return lines;
}

/* The cell under the pointer, or else the nearest point of a series that is shown. */
function pointedRow(svg, places, hidden, event) {
  const cells = event.target.closest(".cells");
  if (cells) return { row: [...cells.children].indexOf(event.target) };
  const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  let nearest;
  for (const [row, series, x, y] of places) {
    const distance = Math.hypot(x - at.x, y - at.y);
    if (!hidden.has(series) && !(nearest?.distance <= distance)) nearest = { row, x, y, distance };
  }
  return event.target.closest(".key, .note") ? undefined : nearest;
}

function addTooltip(figure, svg, part, hidden) {
  const [ring, tip] = [add(figure, "div", undefined, "ring"), add(figure, "div", undefined, "tip")];
  const hide = () => (ring.hidden = tip.hidden = true);
  let lines;
  hide();
  svg.addEventListener("pointerleave", hide);
  svg.addEventListener("pointermove", (event) => {
    const point = pointedRow(svg, part.places, hidden, event);
    hide();
    if (!point) return;
    lines ??= readCsv(part.csv);
    const box = svg.getBoundingClientRect();
    const scale = box.width / svg.viewBox.baseVal.width;
    const [x, y] = "x" in point ? [point.x * scale, point.y * scale] : [event.clientX - box.x, event.clientY - box.y];
    tip.textContent = lines[point.row + 1]
      .map((field, i) => (lines[0][i] === "series" ? field : `${lines[0][i]}: ${field}`))
      .join("\n");
    tip.classList.toggle("left", x > box.width / 2);
    for (const element of [ring, tip]) {
      Object.assign(element.style, { left: `${x}px`, top: `${y}px` });
      element.hidden = false;
    }
  });
}

/* A click in the legend hides a series, or shows it again. */
function addSwitches(svg, hidden) {
  for (const key of svg.querySelectorAll(".key")) {
    const series = Number(key.dataset.series);
    key.addEventListener("click", () => {
      if (!hidden.delete(series)) hidden.add(series);
      for (const element of svg.querySelectorAll(`[data-series="${series}"]`)) {
        element.classList.toggle("off", hidden.has(series));
      }
    });
  }
}

function addDownloads(parent, part) {
  const links = add(parent, "div", undefined, "downloads");
  for (const [ending, type] of [["svg", "image/svg+xml"], ["csv", "text/csv"]]) {
    const link = add(links, "a", ending.toUpperCase());
    link.download = `${part.name}.${ending}`;
    link.href = URL.createObjectURL(new Blob([part[ending]], { type }));
  }
}

const PARTS = {
  text(parent, part) {
    add(parent, "p", part.text);
  },

  code(parent, part) {
    add(parent, "pre", part.text, "code");
  },

  table(parent, part) {
    const table = addTable(add(parent, "div", undefined, "scroll"), part.rows);
    const [heading, ...rows] = table.rows;
    const column = [...heading.cells].findIndex((cell) => cell.textContent === "verdict");
    for (const verdict of rows.map((row) => row.cells[column])) {
      if (verdict?.textContent) verdict.className = `verdict ${BADGES[verdict.textContent] ?? ""}`;
    }
  },

  details(parent, part) {
    const details = add(parent, "details");
    add(details, "summary", part.label);
    add(details, "pre", JSON.stringify(part.value, null, 2));
  },

  chart(parent, part) {
    const figure = add(parent, "div", undefined, "chart");
    const svg = figure.appendChild(new DOMParser().parseFromString(part.svg, "image/svg+xml").documentElement);
    const hidden = new Set();
    /* As an element, the title would be a second tooltip. */
    svg.setAttribute("aria-label", svg.removeChild(svg.querySelector("title")).textContent);
    addTooltip(figure, svg, part, hidden);
    addSwitches(svg, hidden);
    addDownloads(parent, part);
  },
};

function drawPage(page) {
  document.title = page.title;

  const header = add(document.body, "header");
  add(header, "h1", page.title);
  add(header, "p", page.subtitle);

  const main = add(document.body, "main");
  for (const section of page.sections) {
    const element = add(main, "section", undefined, section.style);
    if (section.class) element.classList.add(section.class);
    const heading = add(element, "h2", section.heading);
    if (section.badge) add(heading, "span", section.badge, `badge ${BADGES[section.badge] ?? ""}`);
    for (const part of section.parts) PARTS[part.kind](element, part);
  }
}

drawPage(JSON.parse(document.getElementById("page").textContent));
