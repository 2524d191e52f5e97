"use strict";
const PAGE = 100; // rows in a table until more are asked for: laying out thousands is what takes time
const filter = document.getElementById("filter");
const troubled = document.getElementById("troubled");
const folded = document.querySelector("details");
const collator = new Intl.Collator(undefined, {numeric: true});
const item = node => ({node, text: [...node.children].map(each => each.textContent).concat(node.dataset.words).join(" ").toLowerCase()});
const findings = [...document.querySelectorAll("#attention li")].map(item);
const tables = [...document.querySelectorAll(".listing")].map(section => (
  {section, rows: [...section.querySelectorAll("tbody tr")].map(item), limit: PAGE}
));

function passing(items) {
  const words = filter.value.toLowerCase().split(/\s+/);
  return items.filter(({node, text}) => (!troubled.checked || node.dataset.attention) && words.every(word => text.includes(word)));
}

function draw({section, rows, limit}) {
  const wanted = passing(rows);
  const body = section.querySelector("tbody");
  body.replaceChildren();
  for (const {node} of wanted.slice(0, limit)) body.append(node);
  section.querySelector("output").textContent = `${wanted.length} of ${rows.length}`;
  const more = section.querySelector(".more");
  more.hidden = wanted.length <= limit;
  more.textContent = `These are the first ${limit}. Show all ${wanted.length}`;
}

function show() {
  const wanted = new Set(passing(findings));
  for (const each of findings) each.node.hidden = !wanted.has(each);
  document.querySelector("#attention output").textContent = findings.length ? `${wanted.size} of ${findings.length}` : "";
  if (folded && filter.value.trim()) folded.open = true;
  tables.forEach(draw);
}

// Figures start with the largest, text with A, a status with the worst. An unknown figure is last either way.
function sortBy(table, heading) {
  const numeric = heading.classList.contains("n");
  const before = heading.getAttribute("aria-sort");
  const sign = before === "ascending" || (!before && numeric) ? -1 : 1;
  table.section.querySelectorAll("th").forEach(each => each.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  for (const row of table.rows) {
    const cell = row.node.cells[heading.cellIndex];
    row.key = numeric ? cell.dataset.key : (cell.querySelector(".badge.ok") ? "z" : "") + cell.textContent;
  }
  table.rows.sort((a, b) => (a.key === "") - (b.key === "") || sign * (numeric ? a.key - b.key : collator.compare(a.key, b.key)));
  table.limit = PAGE;
  draw(table);
}

for (const table of tables) {
  table.section.querySelectorAll("th").forEach(heading => heading.addEventListener("click", () => sortBy(table, heading)));
  table.section.querySelector(".more").addEventListener("click", () => draw(Object.assign(table, {limit: Infinity})));
}
filter.addEventListener("input", show);
troubled.addEventListener("change", show);
// After Back, a browser fills in the controls once this script has run, and sends no event for it.
addEventListener("pageshow", () => setTimeout(show));
addEventListener("beforeprint", () => {
  if (folded) folded.open = true;
  tables.forEach(table => draw({...table, limit: Infinity}));
});
addEventListener("afterprint", show);
show();
