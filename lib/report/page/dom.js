/* SPDX-License-Identifier: BSD-3-Clause */
/* What the report and the live page share. Text only ever goes in as text nodes. */
"use strict";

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

/* `rows` are objects, and `keys` are the columns to show. */
function addTable(parent, rows, keys = [...new Set(rows.flatMap(Object.keys))]) {
  const numeric = keys.map((key) => rows.some((row) => typeof row[key] === "number"));
  const table = add(parent, "table");
  const addRow = (tag, cells) => {
    const row = add(table, "tr");
    cells.forEach((cell, i) => add(row, tag, typeof cell === "number" ? number(cell) : cell, numeric[i] && "number"));
  };
  addRow("th", keys);
  for (const row of rows) addRow("td", keys.map((key) => row[key] ?? "–"));
  return table;
}
