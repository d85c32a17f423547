const [table, list, panel, filter, matches, words] =
  ["kernels", "list", "panel", "filter", "matches", "words"].map(name => document.getElementById("the-" + name));
const rows = [...table.tBodies[0].rows];
const collator = new Intl.Collator(undefined, {numeric: true});
const explanations = new Map([...words.content.children].map(each => [each.title, each.textContent]));
const linkOf = row => row.querySelector("a");
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
let current, showings = 0;

// As packed text, hundreds of panels cost next to nothing until one is opened.
function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).text();
}

function wantedName() {
  try {
    return decodeURIComponent(location.hash.slice(1));
  } catch {
    return location.hash.slice(1);
  }
}

function rowsNamed(name) {
  const found = rows.filter(row => row.dataset.names.split("\n").includes(name));
  const own = found.find(row => row.dataset.names.split("\n")[0] === name);
  return own ? [own] : found;
}

function fillWithKernel(markup) {
  panel.innerHTML = markup;
  for (const each of panel.querySelectorAll("[data-words]")) each.textContent = explanations.get(each.dataset.words);
  const refused = panel.querySelector(".refused");
  if (refused) refused.parentNode.scrollTop = refused.offsetTop - 80;
}

function fillWithChoice(name, found) {
  const title = found.length ? `${found.length} kernels are called ${name}` : `No such kernel: ${name}`;
  const advice = found.length ? "Choose one." : "It may have been renamed or removed. Choose one from the list.";
  panel.replaceChildren(element("h2", {textContent: title, tabIndex: -1}), element("p", {textContent: advice}));
  for (const link of found.map(linkOf)) {
    const choice = element("a", {href: link.hash, textContent: decodeURIComponent(link.hash.slice(1))});
    panel.appendChild(element("p")).append(choice);
  }
}

async function show() {
  const name = wantedName(), found = name ? rowsNamed(name) : rows.slice(0, 1), showing = ++showings;
  const row = found.length === 1 ? found[0] : undefined;
  panel.setAttribute("aria-busy", "true");
  const markup = row && await unpacked(row.dataset.panel).catch(() => "<h2>This browser cannot unpack the page</h2>");
  if (showing !== showings) return;
  current?.removeAttribute("aria-current");
  (current = row)?.setAttribute("aria-current", "true");
  if (row) fillWithKernel(markup);
  else if (name) fillWithChoice(name, found);
  if (name) {
    row?.scrollIntoView({block: "nearest"});
    panel.scrollIntoView();
    panel.querySelector("h2").focus({preventScroll: true});
  }
  panel.removeAttribute("aria-busy");
}

function backToList() {
  scrollTo(0, 0);
  (current && !current.hidden ? linkOf(current) : filter).focus();
}

function sortBy(heading) {
  const isNumber = "numeric" in heading.dataset, before = heading.getAttribute("aria-sort");
  const rises = before ? before === "descending" : !isNumber;
  const key = row => row.cells[heading.cellIndex].dataset.key ?? row.cells[heading.cellIndex].textContent;
  const compare = isNumber ? (a, b) => key(a) - key(b) : (a, b) => collator.compare(key(a), key(b));
  table.querySelectorAll("th").forEach(each => each.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", rises ? "ascending" : "descending");
  table.tBodies[0].append(...[...rows].sort((a, b) => rises ? compare(a, b) : compare(b, a)));
  list.scrollTop = 0;
}

// Each word must be somewhere in the row, so "no gain" finds no-gain. The history keeps the text for a return.
function applyFilter() {
  const wanted = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  rows.forEach(row => { row.hidden = !wanted.every(word => row.dataset.words.toLowerCase().includes(word)); });
  const count = rows.filter(row => !row.hidden).length;
  list.hidden = !count;
  matches.textContent = !wanted.length ? "" : count ? `${count} of ${rows.length} kernels` : "No kernel matches.";
  history.replaceState({filter: filter.value}, "");
}

table.addEventListener("click", event => {
  const heading = event.target.closest("th"), row = event.target.closest("tbody tr");
  if (heading) sortBy(heading);
  if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (location.hash === linkOf(row).hash) show();
  else location.hash = linkOf(row).hash;
});
panel.addEventListener("click", event => { if (event.target.matches(".back")) backToList(); });
panel.addEventListener("change", event => {
  panel.querySelectorAll("[data-twin]").forEach(each => { each.hidden = each.dataset.twin !== event.target.value; });
});
filter.addEventListener("input", applyFilter);
addEventListener("hashchange", () => {
  applyFilter();
  show();
});
filter.value = history.state?.filter ?? "";
applyFilter();
show();
