// Loads the Items page's data, and keeps a rebuild of the site from closing what is being read.
(() => {
  const { make, current } = window.toolkitExplorer;
  const waiting = new Map();
  const loaded = new Map();
  let isStale = false;
  let mayReload = false;

  window.toolkitLoaded = (name, data) => waiting.get(name)(data);

  // A file that failed to load is tried again when it is next wanted.
  function load(name) {
    if (!loaded.has(name)) {
      if (isStale) return new Promise(reload); // The new files don't fit the index that we have.
      loaded.set(name, new Promise((resolve, reject) => {
        waiting.set(name, resolve);
        document.head.append(make("script", { src: `items/${name}.js`, onerror: reject }));
      }).then(unpack).catch((error) => {
        loaded.delete(name);
        throw error;
      }));
    }
    return loaded.get(name);
  }

  function unpack(base64) {
    const bytes = new Blob([Uint8Array.from(atob(base64), (char) => char.charCodeAt(0))]);
    return new Response(bytes.stream().pipeThrough(new DecompressionStream("deflate"))).json();
  }

  async function loadIndex() {
    const index = await load("index");
    const heldOut = new Set(index.heldOut);
    index.items = index.items.map(([set, id, padding, gold, preview, question, position, count], row) =>
      ({ row, set, id, padding, gold, preview, question, position, count, isHeldOut: heldOut.has(row), slices: new Map(), questions: [] }));
    // An item's questions have rows of their own, after that of the whole item.
    let whole;
    for (const item of index.items) {
      if (item.question === null) whole = item;
      else whole.questions.push(item);
      item.wholeRow = whole.row;
    }
    // A slice names rows at the shortest padding, and holds for the same items at any other.
    const slicesOf = new Map();
    const name = ({ set, id }) => JSON.stringify([set, id]);
    for (const [column, value, rows] of index.slices) {
      for (const item of rows.map((row) => index.items[row])) slicesOf.set(name(item), item.slices.set(column, value));
    }
    for (const item of slicesOf.size ? index.items : []) item.slices = slicesOf.get(name(item)) ?? item.slices;
    return index;
  }

  async function loadDetail(index, { wholeRow: row }) {
    const detail = (await load(String(index.bundles.findLast((first) => first <= row))))[row];
    return {
      ...detail,
      outcomes: detail.outcomes.map(([model, run, rotation, answers, cost, latency]) =>
        ({ model, run, rotation, answers, cost, latency })),
      attempts: detail.attempts.map(([model, run, rotation, attempt, started, status, request, reply, voided, flaw]) =>
        ({ model, run, rotation, attempt, started, status, request: detail.requests[request], reply, voided, flaw })),
    };
  }

  function reload() {
    mayReload = true;
    location.reload();
  }

  // `mkdocs serve` reloads the page whenever a running recording grows. The browser's own button
  // fires no such event.
  const changed = make("p", { className: "tk-changed", role: "status" });
  window.navigation?.addEventListener("navigate", (event) => {
    const isReading = current().item || document.activeElement.matches("#tk-explorer :is(input, select)");
    if (event.navigationType !== "reload" || mayReload || !isReading) return;
    event.preventDefault();
    isStale = true;
    changed.replaceChildren("The site has been built again. ", make("button", { className: "tk-download", onclick: reload }, "Reload"));
  });

  Object.assign(window.toolkitExplorer, { loadIndex, loadDetail, loadTexts: () => load("texts"), changed });
})();
