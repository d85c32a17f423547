const table = document.getElementById("kernels"), panel = document.getElementById("panel");
const rows = [...table.tBodies[0].rows];
const collator = new Intl.Collator(undefined, {numeric: true});

function show(scrolls) {
  const row = rows.find(each => each.querySelector("a").hash === location.hash) || rows[0];
  if (!row) return;
  rows.forEach(each => each.toggleAttribute("aria-current", each === row));
  panel.innerHTML = document.getElementById("text-" + row.querySelector("a").hash.slice(1)).textContent;
  for (const code of panel.querySelectorAll(".code")) {
    const start = code.querySelector(".refused") || [...code.children].find(line => line.textContent.includes("__global__"));
    code.scrollTop = (start?.offsetTop ?? 0) - (start?.matches(".refused") ? 80 : 5);
  }
  if (scrolls) panel.querySelector("h2").scrollIntoView({block: "nearest"});
}

function sortBy(heading) {
  const isNumber = heading.classList.contains("number"), before = heading.getAttribute("aria-sort");
  const rises = before ? before === "descending" : !isNumber;
  const cell = row => row.cells[heading.cellIndex];
  const compare = isNumber ? (a, b) => cell(a).dataset.key - cell(b).dataset.key
                           : (a, b) => collator.compare(cell(a).textContent, cell(b).textContent);
  table.querySelectorAll("th").forEach(each => each.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", rises ? "ascending" : "descending");
  table.tBodies[0].append(...[...rows].sort((a, b) => rises ? compare(a, b) : compare(b, a)));
}

table.addEventListener("click", event => {
  const heading = event.target.closest("th"), link = event.target.closest("tr")?.querySelector("a");
  if (heading) sortBy(heading);
  else if (link) location.hash = link.hash;
});
document.getElementById("filter").addEventListener("input", event => {
  const wanted = event.target.value.toLowerCase();
  rows.forEach(row => { row.hidden = !row.textContent.toLowerCase().includes(wanted); });
});
addEventListener("hashchange", () => show(true));
show(false);
