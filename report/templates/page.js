// Filters, folding and two conveniences. The page can be read whole without it.
"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
document.documentElement.classList.add("js");

const form = document.querySelector(".filters");

function filter() {
  const { paper, verdict, metric, name, found } = form.elements;
  const words = name.value.toLowerCase().split(/\s+/).filter(Boolean);
  const byVerdict = Boolean(verdict.value || metric.value);
  const active = byVerdict || words.length > 0;
  const fits = ({ dataset }) =>
    [dataset.verdict, ""].includes(verdict.value) && [dataset.metric, ""].includes(metric.value);
  let claims = 0, figures = 0, rows = 0;

  document.body.classList.toggle("filtered", active);
  for (const section of all("[data-paper]")) {
    section.hidden = ![section.dataset.paper, ""].includes(paper.value);
    for (const item of all(".item", section)) {
      const isClaim = item.matches(".claim");
      const judged = isClaim ? [item] : all("[data-verdict]", item);
      const named = isClaim ? all("summary, .traced", item) : [item];
      const text = [item.id, ...named.map((each) => each.textContent)].join(" ").toLowerCase();
      const matching = judged.filter(fits);
      item.hidden =
        section.hidden || !words.every((word) => text.includes(word)) || (byVerdict && !matching.length);
      for (const each of judged) each.classList.toggle("match", byVerdict && !isClaim && fits(each));
      if (item.hidden) continue;
      if (isClaim) claims += 1;
      else if (judged.length) figures += matching.length;
      else rows += 1;
    }
    for (const holder of all(".sheet, .more, section", section)) {
      holder.hidden = active && !holder.querySelector(".item:not([hidden])");
    }
  }
  const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
  const said = [counted(claims, "claim"), counted(figures, "printed figure")];
  if (words.length) said.push(counted(rows, "other row"));
  found.value = active || paper.value ? said.join(", ") : "";
}

function clear() {
  for (const field of all("select, input", form)) field.value = "";
  filter();
}

// A link's target may be folded, filtered away or closed.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (target.closest("[hidden], .filtered .unfiltered")) clear();
  for (let at = target; (at = at.closest("details")); at = at.parentElement) at.open = true;
  target.scrollIntoView();
}

if (form) {
  const metrics = new Set(all("[data-metric]").map((each) => each.dataset.metric));
  form.elements.metric.append(...[...metrics].map((metric) => new Option(metric)));
  form.addEventListener("input", () => {
    filter();
    // Far down the page, the first matches would lie above the screen.
    if (form.parentElement.getBoundingClientRect().top < 0) form.parentElement.scrollIntoView();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", clear);
}

addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);

addEventListener("click", async ({ target }) => {
  const link = target.closest("a"), button = target.closest("[data-copy]");
  if (link?.matches("[data-svg]")) {
    const svg = new XMLSerializer().serializeToString(link.closest("figure").querySelector("svg"));
    link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  } else if (link?.hash && link.hash === location.hash) {
    reveal(link.hash);
  } else if (button) {
    const list = document.getElementById(button.dataset.copy);
    const lines = all("li > span", list).map((each, at) => `${at + 1}. ${each.textContent}\n`);
    try {
      await navigator.clipboard.writeText(lines.join(""));
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(list);
      button.textContent = "Selected; now copy";
    }
  }
});
