"use strict";
const body = document.querySelector("tbody");
const headings = [...document.querySelectorAll("th")];
const filter = document.getElementById("filter");
const troubled = document.getElementById("troubled");
const rows = [...body.rows].map(row => ({row, text: [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase()}));
const collator = new Intl.Collator(undefined, {numeric: true});

function show() {
  const words = filter.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const {row, text} of rows) {
    row.hidden = (troubled.checked && !row.dataset.attention) || !words.every(word => text.includes(word));
    if (!row.hidden) shown++;
  }
  document.getElementById("shown").textContent = `${shown} of ${rows.length}`;
}

// Figures start with the largest, text with A. A missing figure is last either way.
function sortBy(heading) {
  const numeric = heading.classList.contains("n");
  const before = heading.getAttribute("aria-sort");
  const sign = before === "ascending" || (!before && numeric) ? -1 : 1;
  headings.forEach(each => each.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const keyed = rows.map(({row}) => {
    const cell = row.cells[heading.cellIndex];
    return {row, key: numeric ? cell.dataset.key : cell.textContent};
  });
  keyed.sort((a, b) => (a.key === "") - (b.key === "") || sign * (numeric ? a.key - b.key : collator.compare(a.key, b.key)));
  body.replaceChildren();
  for (const {row} of keyed) body.append(row);
}

headings.forEach(heading => heading.addEventListener("click", () => sortBy(heading)));
filter.addEventListener("input", show);
troubled.addEventListener("change", show);
show();
