// Sorting and filtering tables, and the selector of a page's task set, question and padding.
// Without this script, and in print, every scope is shown.
(() => {
  const keyOf = (cell) => {
    const sort = cell.dataset.sort;
    if (sort === undefined) return cell.textContent;
    return sort === "" ? null : Number(sort);
  };
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) =>
    typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b);

  // Empty cells go last either way.
  function sortBy(heading) {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const keyed = [...body.rows].map((row) => [keyOf(row.cells[heading.cellIndex]), row]);
    keyed.sort(([a], [b]) => (a === null) - (b === null) || (a !== null && sign * compare(a, b)));
    body.append(...keyed.map(([, row]) => row));
  }

  window.toolkitSortable = (root) => {
    for (const heading of root.querySelectorAll(".tk-table thead th")) {
      const button = document.createElement("button");
      button.append(...heading.childNodes);
      button.addEventListener("click", () => sortBy(heading));
      heading.append(button);
    }
  };
  window.toolkitSortable(document);

  const make = (window.toolkitMake = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.flat().filter((child) => child !== null && child !== false));
    return element;
  });

  // The address holds the view, so "Skip to content" must move the focus and leave it alone.
  document.querySelector(".md-skip")?.addEventListener("click", (event) => {
    event.preventDefault();
    Object.assign(document.querySelector("article h1"), { tabIndex: -1 }).focus();
  });

  const ROWS_WORTH_A_FILTER = 15;
  const EVERY = "*";
  const WHOLE = "all";
  const PARTS = { task_set: "Task set", question: "Question", padding: "Padding" };
  const scopes = JSON.parse(document.getElementById("tk-scopes").dataset.scopes).map(
    ([set, question, padding]) => [set, question ?? WHOLE, padding === null ? EVERY : String(padding)]);
  const selector = document.getElementById("tk-selector");
  const tables = [...document.querySelectorAll(".tk-tabled")].map(withFilter);
  let chosen = [EVERY, EVERY, EVERY];
  let wanted = []; // What the reader last asked for, which the chosen task set may lack.

  const fits = (scope, parts) => parts.every((part, at) => [part, scope[at]].includes(EVERY) || part === scope[at]);
  const valuesOf = (at, before) =>
    [...new Set(scopes.filter((scope) => fits(scope, before)).map((scope) => scope[at]))].filter((one) => one !== EVERY);

  function withFilter(box) {
    const rows = [...box.querySelector("tbody").rows];
    const status = make("p", { role: "status" });
    const input = make("input", { type: "search", oninput: () => refresh() });
    const controls = make("div", { className: "tk-controls tk-filter" }, make("label", {}, "Filter", input), status);
    const nothing = make("p", { className: "tk-note tk-filter" }, "This table has nothing for that choice.");
    box.prepend(controls);
    // A table that follows findings, or stands beside another table, goes without a word.
    const isAlone = !box.previousElementSibling?.matches("section, .tk-tabled") && !box.nextElementSibling?.matches(".tk-tabled");
    if (isAlone) box.before(nothing);
    function refresh() {
      const inScope = rows.filter((row) => !row.classList.contains("tk-elsewhere"));
      const words = input.value.toLowerCase().split(/\s+/);
      const textOf = (row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      const found = new Set(inScope.filter((row) => !input.value || words.every((word) => textOf(row).includes(word))));
      for (const row of rows) row.classList.toggle("tk-filtered", !found.has(row));
      controls.hidden = inScope.length < ROWS_WORTH_A_FILTER && !input.value;
      status.textContent = `${input.value ? `${found.size} of ` : ""}${inScope.length} rows`;
      box.classList.toggle("tk-elsewhere", !inScope.length);
      nothing.hidden = inScope.length > 0;
      Object.keys(PARTS).forEach((name, at) => {
        const heading = rows[0].dataset.scope && box.querySelector(`th[data-name=${name}]`);
        for (const row of heading ? box.querySelector("table").rows : []) {
          row.cells[heading.cellIndex].classList.toggle("tk-elsewhere", chosen[at] !== EVERY);
        }
      });
    }
    function clear() {
      input.value = "";
      refresh();
    }
    return { refresh, clear };
  }

  // A pool's "full" stands for the longest padding of each of its task sets.
  function nearestPadding(values, padding) {
    const tokens = (value) => (value === "full" ? Number.MAX_SAFE_INTEGER : Number(value));
    const distance = (value) => Math.abs(tokens(value) - tokens(padding));
    return tokens(padding) > 0 ? values.filter(tokens).sort((a, b) => distance(a) - distance(b))[0] : undefined;
  }

  // Each part keeps the wanted value if the parts before it allow that. Else a padding takes the
  // nearest one, and another part its first value.
  function choose(parts) {
    [wanted, chosen] = [[...parts], []];
    Object.keys(PARTS).forEach((name, at) => {
      const values = valuesOf(at, chosen);
      const nearest = name === "padding" ? nearestPadding(values, wanted[at]) : undefined;
      const otherwise = nearest ?? ("every" in selector.dataset ? EVERY : values[0] ?? EVERY);
      chosen.push([EVERY, ...values].includes(wanted[at]) ? wanted[at] : otherwise);
      const select = selector.querySelector(`[name=${name}]`);
      const named = (value) => (at === 1 && value === WHOLE ? "Whole items" : at === 2 && value === "0" ? "None" : value);
      if (at === 2) values.sort(collator.compare);
      select.replaceChildren(...values.map((value) => new Option(named(value), value)), new Option("Every one", EVERY));
      select.value = chosen[at];
      select.parentElement.hidden = valuesOf(at, []).length < 2;
    });
    for (const element of document.querySelectorAll("[data-scope]")) {
      element.classList.toggle("tk-elsewhere", !fits(scopes[element.dataset.scope], chosen));
    }
    document.body.classList.toggle("tk-one-scope", !chosen.includes(EVERY));
    for (const table of tables) table.refresh();
  }

  const address = () => `#${new URLSearchParams(Object.keys(PARTS).map((name, at) => [name, chosen[at]]))}`;

  // The study's other pages open on the reader's choice, even past a page that lacks it.
  // The explorer has filters of its own.
  function carry() {
    const isExplorer = ({ pathname }) => pathname.endsWith("/items.html");
    if (!location.hash.startsWith("#task_set=") || isExplorer(location)) return;
    const folder = new URL(".", location.href).href;
    for (const link of document.querySelectorAll("nav a[href$='.html'], nav a[href*='.html#task_set=']")) {
      if (link.href.startsWith(folder) && !isExplorer(link)) link.hash = location.hash;
    }
  }
  carry();
  window.addEventListener("hashchange", carry);

  const hasSelector = selector && scopes.length > 1;

  // The address names either a scope or an element. A row that it names must be in view.
  function follow() {
    const target = location.hash.includes("=") ? null : document.getElementById(location.hash.slice(1));
    if (target?.dataset.scope) {
      for (const table of tables) table.clear();
      if (hasSelector) choose(scopes[target.dataset.scope]);
      target.scrollIntoView({ block: "center" });
    } else if (hasSelector && (!target || chosen.every((part) => part === EVERY))) {
      const given = new URLSearchParams(location.hash.slice(1));
      choose(Object.keys(PARTS).map((name) => given.get(name)));
    }
  }

  // A link that was sent opens at its choice. The study's own pages carry the choice too, but
  // their reader expects the top of a page.
  function scrollToSharedChoice() {
    const isNew = performance.getEntriesByType("navigation")[0].type === "navigate";
    const isCarried = document.referrer.startsWith(new URL(".", location.href).href);
    const isLow = selector.getBoundingClientRect().top > innerHeight / 2;
    if (location.hash.startsWith("#task_set=") && isNew && !isCarried && isLow) selector.scrollIntoView();
  }

  if (hasSelector) {
    const onchange = ({ target }) => {
      const changed = Object.keys(PARTS).indexOf(target.name);
      choose(chosen.map((part, at) => (at === changed ? target.value : wanted[at] ?? part)));
      history.pushState(null, "", address());
      carry();
    };
    selector.append(...Object.entries(PARTS).map(([name, label]) => make("label", {}, label, make("select", { name, onchange }))));
    selector.hidden = false;
    follow();
    scrollToSharedChoice();
  } else {
    for (const table of tables) table.refresh();
  }
  window.addEventListener("hashchange", follow);
  // A link to the address that the page already has changes no hash.
  document.addEventListener("click", ({ target }) => {
    if (location.hash && target.closest("a")?.getAttribute("href") === location.hash) follow();
  });
})();
