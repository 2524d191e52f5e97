"use strict";
document.documentElement.classList.add("scripted");
const phone = matchMedia("screen and (max-width: 640px)");
const collator = new Intl.Collator(undefined, {numeric: true});
const figure = number => number.toLocaleString("en");
const LEAST_STEP = 10;
let filter, troubled, lists, printing = false;

// The findings or a table. Only the first `limit` items that pass the filter are in the document.
function readList(section) {
  const items = [...section.querySelectorAll("[data-names]")].map(node => (
    {node, names: node.dataset.names.toLowerCase(), text: node.querySelector("p")?.textContent.toLowerCase() ?? ""}
  ));
  section.querySelector(".rest").remove();
  const part = selector => section.querySelector(selector);
  return {section, items, box: part(".box"), shown: part(".shown"), more: part(".more"), all: part(".all")};
}

const atFirst = list => Number(list.section.dataset.atFirst.split(" ")[phone.matches ? 1 : 0]);
const step = list => Math.max(atFirst(list), LEAST_STEP);

// Every term must be in an item's names. A finding's sentence counts too, but not for a figure or a kind of finding.
// "no backup" and "not run" are one term each.
function passing(items) {
  const kinds = filter.dataset.kinds.toLowerCase().split(",");
  const terms = (filter.value.toLowerCase().replace(/\s+/g, " ").match(/(not? )?\S+/g) ?? []).map(term => (
    {term, inText: !/\d/.test(term) && !kinds.includes(term)}
  ));
  return items.filter(({node, names, text}) => (
    (!troubled.checked || "attention" in node.dataset)
    && terms.every(({term, inText}) => names.includes(term) || (inText && text.includes(term)))
  ));
}

function draw(list) {
  const {section, items, box, shown, more, all, limit} = list;
  const wanted = passing(items), query = filter.value.trim();
  shown.replaceChildren();
  for (const {node} of wanted.slice(0, limit)) shown.append(node);
  section.querySelector("output").textContent = (
    wanted.length === items.length ? figure(items.length) : `${figure(wanted.length)} of ${figure(items.length)}`
  );
  const nothing = section.querySelector(".nothing");
  box.hidden = !wanted.length;
  nothing.hidden = !box.hidden;
  nothing.textContent = `Nothing here ${[query && `matches \u201c${query}\u201d`, troubled.checked && "needs attention"].filter(Boolean).join(" and ")}.`;
  more.hidden = wanted.length <= limit + step(list);
  more.textContent = `Show ${step(list)} more`;
  all.hidden = wanted.length <= limit;
  all.textContent = `Show all ${figure(wanted.length)}`;
}

function drawFromTheTop(list) {
  list.limit = atFirst(list);
  list.expanded = false;
  draw(list);
  list.box.scrollTop = 0;
}

function applyFilter() {
  document.body.classList.toggle("filtered", Boolean(filter.value.trim()));
  for (const each of document.querySelectorAll("#kinds button")) each.ariaPressed = each.value === filter.value;
  lists.forEach(drawFromTheTop);
}

// The button may go, so the focus moves to the first item that is new.
function showMore(list, number) {
  const before = list.limit;
  list.limit += number;
  list.expanded = true;
  draw(list);
  const first = list.shown.children[before];
  first.tabIndex = -1;
  first.focus();
}

// Figures start with the largest, text with A, a status with the worst. An unknown figure is last either way.
function sortBy(list, heading) {
  const numeric = heading.classList.contains("n");
  const before = heading.getAttribute("aria-sort");
  const sign = before === "ascending" || (!before && numeric) ? -1 : 1;
  list.section.querySelectorAll("th").forEach(each => each.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  for (const item of list.items) {
    const cell = item.node.cells[heading.cellIndex];
    item.key = cell.dataset.key ?? (numeric ? "" : cell.title || cell.textContent);
  }
  list.items.sort((a, b) => (a.key === "") - (b.key === "") || sign * (numeric ? a.key - b.key : collator.compare(a.key, b.key)));
  drawFromTheTop(list);
}

// A browser takes a heading under the pinned column for visible, and does not scroll to it.
function uncover(list, heading) {
  if (!heading.cellIndex || phone.matches) return;
  const {left, right} = heading.getBoundingClientRect();
  const from = heading.parentNode.cells[0].getBoundingClientRect().right;
  const to = list.box.getBoundingClientRect().left + list.box.clientWidth;
  list.box.scrollLeft += left < from ? Math.floor(left - from) : Math.max(0, Math.ceil(right - to));
}

// A page that is served over plain HTTP has no navigator.clipboard.
async function copy(button) {
  const command = button.previousElementSibling;
  let copied = true;
  try {
    await navigator.clipboard.writeText(command.textContent);
  } catch {
    getSelection().selectAllChildren(command);
    copied = document.execCommand("copy");
  }
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => button.textContent = "Copy", 2000);
}

function start() {
  filter = document.getElementById("filter");
  troubled = document.getElementById("troubled");
  lists = [...document.querySelectorAll(".listing")].map(readList);
  for (const list of lists) {
    for (const heading of list.section.querySelectorAll("th")) {
      heading.addEventListener("click", () => sortBy(list, heading));
      heading.addEventListener("focusin", ({target}) => target.matches(":focus-visible") && uncover(list, heading));
    }
    list.more.addEventListener("click", () => showMore(list, step(list)));
    list.all.addEventListener("click", () => showMore(list, Infinity));
  }
  const attention = document.getElementById("attention");
  attention.addEventListener("focusin", ({target}) => target.matches("pre") && getSelection().selectAllChildren(target));
  attention.addEventListener("click", ({target}) => {
    if (target.matches(".copy")) copy(target);
    if (target.matches("#kinds button")) {
      filter.value = filter.value === target.value ? "" : target.value;
      applyFilter();
    }
  });
  filter.addEventListener("input", applyFilter);
  troubled.addEventListener("change", applyFilter);
  phone.addEventListener("change", () => printing || lists.filter(list => !list.expanded).forEach(drawFromTheTop));
  // After Back, a browser fills in the controls once this script has run, and sends no event for it.
  addEventListener("pageshow", () => setTimeout(() => (filter.value || troubled.checked) && applyFilter()));
  addEventListener("beforeprint", () => {
    printing = true;
    lists.forEach(list => draw({...list, limit: Infinity}));
  });
  addEventListener("afterprint", () => {
    printing = false;
    lists.forEach(draw);
  });
  applyFilter();
}

addEventListener("DOMContentLoaded", start);
