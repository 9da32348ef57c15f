// @ts-check
"use strict";

/** @param {string} id @returns {HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".row")]);
const unfold = /** @type {HTMLInputElement} */ (byId("unfold"));
/** @type {HTMLElement | undefined} */
let current;

/** @param {HTMLElement} row @returns {boolean} */
const isShown = (row) => unfold.checked || !row.classList.contains("folded");

/**
 * An arrow between two steps, from the side of one to the facing side of the other.
 * @param {DOMRect} from @param {DOMRect} to @param {DOMRect} origin @param {number} shift
 * @returns {string}
 */
function arrow(from, to, origin, shift) {
  const sameLane = from.left < to.right && to.left < from.right;
  const rightwards = !sameLane && from.left < to.left;
  const x1 = (rightwards || sameLane ? from.right : from.left) - origin.left;
  const x2 = (rightwards ? to.left : to.right) - origin.left;
  const y1 = (from.top + from.bottom) / 2 - origin.top;
  const y2 = (to.top + to.bottom) / 2 - origin.top + shift;
  const bend = sameLane ? 30 : Math.max(30, Math.abs(x2 - x1) / 2);
  const back = rightwards ? -1 : 1;
  const out = sameLane ? bend : -back * bend;
  return `<path class="shaft" d="M${x1} ${y1}C${x1 + out} ${y1} ${x2 + back * bend} ${y2} ${x2} ${y2}"/>
    <path d="M${x2 + back * 7} ${y2 - 4}L${x2} ${y2}L${x2 + back * 7} ${y2 + 4}"/>`;
}

/** @returns {void} */
function drawArrows() {
  const origin = byId("steps").getBoundingClientRect();
  /** @param {HTMLElement} row @returns {DOMRect} */
  const box = (row) => row.children[1].getBoundingClientRect();
  let svg = "";
  for (const row of rows.filter(isShown)) {
    const links = (row.dataset.links ?? "").split(" ").filter(Boolean);
    links.forEach((link, index) => {
      const [kind, start] = link.split(":");
      const from = rows[Number(start)];
      if (!isShown(from)) return;
      const legend = /** @type {HTMLElement} */ (document.querySelector(`[data-link=${kind}]`));
      const emphasis = row === current || from === current ? "current" : "";
      const shift = (index - (links.length - 1) / 2) * 10;
      svg += `<g class="${kind} ${emphasis}" color="${legend.style.color}">
        ${arrow(box(from), box(row), origin, shift)}</g>`;
    });
  }
  byId("arrows").innerHTML = svg;
}

/** @param {HTMLElement | undefined} row @returns {void} */
function select(row) {
  if (!row) return;
  document.querySelectorAll(".current").forEach((it) => it.classList.remove("current"));
  current = row;
  row.classList.add("current");
  row.children[1].scrollIntoView({ block: "nearest", inline: "nearest" });
  const line = row.dataset.line ? document.getElementById(row.dataset.line) : null;
  line?.classList.add("current");
  line?.firstElementChild?.scrollIntoView({ block: "center" });
  drawArrows();
}

/** @param {number} distance @returns {void} */
function step(distance) {
  const shown = rows.filter((row) => isShown(row) || row === current);
  const index = (current ? shown.indexOf(current) : -1) + distance;
  select(shown[Math.max(0, Math.min(shown.length - 1, index))]);
}

unfold.onchange = () => {
  document.body.classList.toggle("unfolded", unfold.checked);
  drawArrows();
};
byId("theme").onclick = () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
};

/** @type {Record<string, () => void>} */
const keys = {
  ArrowDown: () => step(1),
  ArrowRight: () => step(1),
  j: () => step(1),
  ArrowUp: () => step(-1),
  ArrowLeft: () => step(-1),
  k: () => step(-1),
  Home: () => step(-rows.length),
  End: () => step(rows.length),
  a: () => unfold.click(),
  t: () => byId("theme").click(),
};
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in keys)) return;
  event.preventDefault();
  keys[event.key]();
});
addEventListener("resize", drawArrows);
rows.forEach((row) => (row.onclick = () => select(row)));
select(rows.findLast((row) => row.classList.contains("fault")) ?? rows.findLast(isShown));
