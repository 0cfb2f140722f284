// The item explorer. The address holds the whole view, and data reaches the page only as text.
(() => {
  const PAGE_SIZE = 50;
  const FAILED = "iftlpIFTLP";
  const FAILURE_NAMES = { i: "invalid", f: "refused", t: "truncated", l: "too long", p: "provider error" };
  const root = document.getElementById("tk-explorer");
  const waiting = new Map();
  const loaded = new Map();
  const make = window.toolkitMake;
  let index, filters, output, texts, heldOut;

  window.toolkitLoaded = (name, data) => waiting.get(name)(data);

  // A file that failed to load is tried again when it is next wanted.
  function load(name) {
    if (!loaded.has(name)) {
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

  const current = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const address = (view) =>
    `#${new URLSearchParams(Object.entries(view).filter(([, value]) => (value ?? "") !== ""))}`;
  const raw = (text) => make("pre", { className: "tk-raw", tabIndex: 0 }, text);
  const note = (...text) => make("p", { className: "tk-note" }, ...text);
  const digits = (value) => (value === null ? "–" : String(Number(value.toPrecision(3))));

  const isHidden = (view, row) => heldOut.has(row) && view.held_out !== "shown";

  function heldOutNote(view) {
    const shown = view.held_out === "shown";
    const onclick = () => { location.hash = address({ ...view, held_out: shown ? "" : "shown" }); };
    return heldOut.size > 0 && note(
      shown ? "Held-out texts are shown. If you change a wording after reading them, judge it on new items. "
        : "Held-out texts are hidden, and are not searched. Advice on a new wording rests on them, and holds only if its author has not read them. ",
      make("button", { id: "tk-held-out", className: "tk-download", onclick }, shown ? "Hide them" : "Show them"));
  }

  // Each filter is a name, and the letters of the outcomes that it keeps.
  function outcomeFilters() {
    const { scoredFailures } = index;
    return new Map([
      ["wrong", ["Wrong", `wW${scoredFailures}`]],
      ["confident-wrong", ["Confidently wrong", "W"]],
      ["failed", ["Failed", FAILED]],
      ["disagree", ["Models disagree", ""]],
      ["right", ["Right", "rR"]],
      ["confident", ["Confident", "RW"]],
      ["scored", ["Scored", `rRwW${scoredFailures}`]],
      ["scored-failed", ["Failed and scored", scoredFailures]],
      ...Object.entries(FAILURE_NAMES).map(([letter, name]) => [name.replace(" ", "_"), [`Failed: ${name}`, letter + letter.toUpperCase()]]),
    ]);
  }

  function runsIn(view, model = view.model) {
    const byModel = new Map();
    for (const run of index.runs) {
      const wanted = (!model || run.model === model) && (!view.run || run.run === Number(view.run));
      if (wanted && !byModel.has(run.model)) byModel.set(run.model, run);
    }
    return [...byModel.values()];
  }

  function rowsIn(view) {
    const sets = new Map(index.pools).get(view.task_set) ?? (view.task_set ? [view.task_set] : null);
    const longest = new Map(index.levels.map(([name, levels]) => [name, Math.max(...levels)]));
    const runs = runsIn(view);
    const everyModel = runsIn(view, "");
    const letters = filters.get(view.show)?.[1];
    const words = view.search?.toLowerCase().split(/\s+/);
    const holdsAll = (text) => words.every((word) => text.includes(word));
    const kept = (run, row) =>
      (!letters || letters.includes(run.codes[row])) && (!view.choice || run.choices[row] === view.choice);
    const disagree = (row) => new Set(everyModel.map((run) => run.choices[row]).filter(Boolean)).size > 1;
    return [...index.items.keys()].filter((row) => {
      const [set, id, padding, gold, preview, question] = index.items[row];
      const level = view.padding === "full" ? longest.get(set) : Number(view.padding);
      return (!sets || sets.includes(set))
        && question === (view.question ?? null)
        && (Number.isNaN(level) || padding === level)
        && (!view.gold || gold === view.gold)
        && (!view.search || holdsAll(`${id} ${isHidden(view, row) ? "" : texts[set]?.[id] ?? preview}`.toLowerCase()))
        && (view.show === "disagree" ? disagree(row) : runs.some((run) => kept(run, row)));
    });
  }

  function controls() {
    const change = (name) => (event) => {
      location.hash = address({ ...current(), [name]: event.target.value, page: "", item: "", open: "" });
    };
    const type = (event) => {
      history.replaceState(null, "", address({ ...current(), search: event.target.value, page: "" }));
      refresh();
    };
    const select = (name, label, any, choices) => choices.length > 1 && make("label", {}, label,
      make("select", { name, onchange: change(name) }, [["", any], ...choices].map(
        ([value, text]) => make("option", { value }, String(text ?? value)))));
    const distinct = (values) => [...new Set(values)].map((value) => [value]);
    const levels = distinct(index.levels.flatMap(([, levels]) => levels).sort((a, b) => a - b));
    const questions = distinct(index.items.map((item) => item[5]).filter(Boolean));
    return make("div", { className: "tk-controls" },
      select("task_set", "Task set", "Any", distinct([...index.levels, ...index.pools].map(([name]) => name))),
      select("question", "Question", "Whole items", questions),
      select("padding", "Padding", "Any", levels.length > 1 ? [...levels, ["full"]] : []),
      select("model", "Model", "Any", distinct(index.runs.map((run) => run.model))),
      select("run", "Run", "First", distinct(index.runs.map((run) => run.run))),
      select("show", "Show", "All", [...filters].map(([value, [text]]) => [value, text])),
      make("label", {}, "Search", make("input", { name: "search", type: "search", oninput: type })));
  }

  function table(headings, rows, classes, heading = (text) => text) {
    const cell = (tag) => (content, at) =>
      make(tag, { className: classes[at] ?? "" }, tag === "th" ? heading(content, at) : content);
    return make("div", { className: "tk-scroll", tabIndex: 0 }, make("table", { className: "tk-table" },
      make("thead", {}, make("tr", {}, headings.map(cell("th")))),
      make("tbody", {}, rows.map((cells) => make("tr", {}, cells.map(cell("td")))))));
  }

  function download(headings, rows) {
    const quoted = (value) =>
      `"${String(value ?? "").replace(/^(?=[=+@\s-])/, "'").replaceAll('"', '""')}"`;
    const onclick = (event) => {
      const text = [headings, ...rows].map((cells) => cells.map(quoted).join(",")).join("\r\n");
      event.target.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    };
    return make("a", { className: "tk-download", href: "#", download: "items.csv", onclick }, "CSV");
  }

  // The list's columns: a heading, a class, and the value for a row.
  function listColumns(view) {
    const runs = runsIn(view);
    const field = (at) => (row) => index.items[row][at];
    const [run] = runs;
    const tally = (letters) => (row) => runs.filter((one) => letters.includes(one.codes[row])).length;
    const labelled = index.items.some((item) => item[3] !== null);
    const ifLabelled = (value) => (row) => (index.items[row][3] === null ? null : value(row));
    return [
      ["Item", "text", field(1)],
      index.levels.length > 1 && ["Task set", "text", field(0)],
      index.items.some((item) => item[2]) && ["Padding", "", field(2)],
      index.items.some((item) => item[6]) && ["Position", "text", (row) => index.items[row][6] ?? null],
      index.items.some((item) => item[4]) && ["Text", "text long", (row) => (isHidden(view, row) ? "(held out)" : field(4)(row))],
      labelled && ["Right label", "text", field(3)],
      ...(runs.length === 1 ? [
        ["Answer", "text", (row) => run.choices[row] ?? `(${FAILURE_NAMES[run.codes[row].toLowerCase()] ?? "not asked"})`],
        ["Confidence", "", (row) => run.confidence[row]],
      ] : [
        labelled && ["Models right", "", ifLabelled(tally("rR"))],
        labelled && ["Wrong", "", ifLabelled(tally("wW"))],
        !labelled && ["Answers", "text long", (row) => runs.map((one) => `${one.model}: ${one.choices[row] ?? "–"}`).join(", ")],
        ["Failed", "", tally(FAILED)],
      ]),
    ].filter(Boolean);
  }

  const placeOf = ([set, , padding, , , , position]) => `${padding}${position ?? ""}:${set}`;

  function list(view) {
    const columns = listColumns(view);
    const headings = columns.map(([heading]) => heading);
    const rows = rowsIn(view).map((row) => [row, columns.map(([, , value]) => value(row))]);
    const by = Math.max(0, headings.indexOf(view.sort));
    const collator = new Intl.Collator("en", { numeric: true });
    const order = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
    rows.sort(([, a], [, b]) => (view.down ? -1 : 1) * order(a[by], b[by]));

    const pages = Math.max(1, Math.ceil(rows.length / PAGE_SIZE));
    const page = Math.min(Math.max(1, Math.floor(view.page) || 1), pages);
    const button = (id, text, changes, disabled = false) => make("button",
      { id, disabled, onclick: () => { location.hash = address({ ...view, ...changes }); } }, text);
    const sorter = (text, at) =>
      button(`tk-sort-${at}`, text, { sort: text, down: at === by && !view.down ? 1 : "", page: "" });
    const shown = rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(([row, [id, ...rest]]) => {
      const link = make("a", { href: address({ ...view, item: id, open: placeOf(index.items[row]) }) }, id);
      return [link, ...rest.map((value) => value?.toLocaleString("en", { maximumFractionDigits: 4 }) ?? "–")];
    });
    const narrowed = [view.gold && `right label ${view.gold}`, view.choice && `answer ${view.choice}`].filter(Boolean);
    const grid = table(headings, shown, columns.map(([, kind]) => kind), sorter);
    grid.querySelectorAll("th")[by].setAttribute("aria-sort", view.down ? "descending" : "ascending");
    return [
      heldOutNote(view),
      make("p", { id: "tk-count", role: "status" },
        `${rows.length.toLocaleString("en")} item${rows.length === 1 ? "" : "s"}`,
        narrowed.length > 0 && ` with ${narrowed.join(" and ")}. `,
        narrowed.length > 0 && make("a", { href: address({ ...view, gold: "", choice: "" }) }, "Show all labels")),
      grid,
      make("div", { className: "tk-controls" },
        button("tk-previous", "Previous", { page: page - 1 }, page === 1),
        button("tk-next", "Next", { page: page + 1 }, page === pages),
        make("p", {}, `Page ${page} of ${pages} `, download(headings, rows.map(([, cells]) => cells)))),
    ];
  }

  const runName = ({ model, run, rotation }) =>
    model + (index.runs.some((one) => one.run > 1) ? `, run ${run}` : "") + (rotation ? `, rotation ${rotation}` : "");

  function answersTable(answers, gold) {
    const bar = ([label, p]) => make("div", {},
      make("span", { className: "tk-bar", style: `width:${p * 5}em` }), `${label}: ${Number(p.toPrecision(6))}`);
    const vector = (probabilities) => {
      const ranked = [...probabilities].sort((a, b) => b[1] - a[1]);
      const more = make("a", { href: "#", onclick: (event) => {
        event.preventDefault();
        more.replaceWith(...ranked.slice(4).map(bar));
      } }, `${ranked.length - 4} more`);
      return ranked.length ? [...ranked.slice(0, 4).map(bar), ranked.length > 4 && more] : "–";
    };
    const headings = ["Model", "Answer", "Probabilities", "Latency (s)", "Cost (USD)"];
    const grid = table(headings, answers.map((answer) => [
      runName(answer),
      gold === null ? answer.choice ?? `(${answer.status})` : make("span", { className: answer.choice === gold ? "" : "tk-wrong" },
        answer.choice === gold ? `${gold} ✓` : `${answer.choice ?? `(${answer.status})`} ✗`),
      vector(answer.probabilities), digits(answer.latency), digits(answer.cost),
    ]), ["text", "text", "text"]);
    [...grid.querySelectorAll("tbody tr")].forEach((row, at) => {
      row.cells[3].dataset.sort = answers[at].latency ?? "";
      row.cells[4].dataset.sort = answers[at].cost ?? "";
    });
    window.toolkitSortable(grid);
    const values = answers.map((a) => [runName(a), a.choice, JSON.stringify(Object.fromEntries(a.probabilities)), a.latency, a.cost]);
    return [grid, note(download(headings, values))];
  }

  function attempt(one, detail) {
    const outcome = typeof one.status === "number" ? `HTTP ${one.status}` : one.status;
    const summary = `${runName(one)}, attempt ${one.attempt}: ${outcome}${one.voided ? " (voided)" : ""}`;
    const box = make("details", {}, make("summary", {}, summary));
    box.addEventListener("toggle", () => box.append(
      note(`Sent ${one.started}`, one.voided ? `. Voided: ${one.voided}` : ""),
      raw(detail.requests[one.request].join(JSON.stringify(detail.text).slice(1, -1))),
      note("Reply"), raw(one.reply || "(empty)"),
    ), { once: true });
    return box;
  }

  function question({ name, text, options, gold, answers }, chosenFirst) {
    const lines = options.map(([label, meaning]) => `${label}${meaning ? `: ${meaning}` : ""}${label === gold ? " ✓" : ""}`);
    return [
      name && make("h3", {}, `Question ${name}`),
      make("p", {}, text ? `${text} ` : "", "Right label: ", make("strong", {}, gold ?? "unknown")),
      raw(lines.join("\n")),
      !name && make("h3", {}, "Answers"),
      ...answersTable(chosenFirst(answers), gold),
    ];
  }

  const withoutTexts = (detail) => ({
    attempts: [],
    questions: detail.questions.map((one) => ({ ...one, text: "", options: one.options.map(([label]) => [label]) })),
  });

  async function item(view) {
    const place = view.open ?? `${view.padding ?? 0}:${view.task_set ?? index.levels[0][0]}`;
    const row = index.items.findIndex((one) => one[1] === view.item && placeOf(one) === place);
    const back = make("p", {}, make("a", { href: address({ ...view, item: "", open: "" }) }, "← Back to the list"));
    if (row < 0) return [back, make("p", {}, "There is no such item.")];
    const [set, id, padding, , , , position] = index.items[row];
    const whole = (await load(String(index.bundles.findLast((first) => first <= row))))[row];
    const detail = isHidden(view, row) ? withoutTexts(whole) : whole;
    const chosenFirst = (rows) => [...rows].sort((a, b) => (b.model === view.model) - (a.model === view.model));
    const facts = [set, padding && `padded to ${padding.toLocaleString("en")} tokens`, position && `position: ${position}`, ...(detail.extra ?? []).map((pair) => pair.join(": "))];
    return [
      back,
      make("h2", { id: "tk-item", tabIndex: -1 }, `Item ${id}`),
      note(facts.filter(Boolean).join(" · ")),
      heldOut.has(row) && heldOutNote(view),
      detail.text ? raw(detail.text) : null,
      detail.questions.length > 1 && note("Latency and cost are those of the one request that asked all its questions."),
      ...detail.questions.flatMap((one) => question(one, chosenFirst)),
      detail.attempts.length ? make("h3", {}, "Exchanges") : null,
      ...chosenFirst(detail.attempts).map((one) => attempt(one, detail)),
    ];
  }

  async function show() {
    const hash = location.hash;
    const view = current();
    const focused = document.activeElement.id;
    for (const control of root.querySelectorAll("[name]")) {
      if (control.value !== (view[control.name] ?? "")) control.value = view[control.name] ?? "";
      if (control.selectedIndex < 0) control.selectedIndex = 0;
    }
    if (view.search) texts = await load("texts");
    const content = view.item ? await item(view) : list(view);
    if (hash !== location.hash) return; // The reader moved on while the item was loading.
    root.firstChild.style.display = view.item ? "none" : "";
    output.replaceChildren(...content.filter(Boolean));
    document.getElementById(view.item ? "tk-item" : focused)?.focus({ preventScroll: !view.item });
    if (focused === "tk-next" || focused === "tk-previous") root.scrollIntoView();
  }

  const failure = (retry) => make("p", { role: "alert" }, "That could not be loaded. ",
    make("button", { className: "tk-download", onclick: retry }, "Try again"));
  const refresh = () => show().catch(() => output.replaceChildren(failure(refresh),
    make("p", {}, make("a", { href: address({ ...current(), item: "", open: "", search: "" }) }, "← Back to the list"))));

  function start() {
    load("index").then((data) => {
      index = data;
      heldOut = new Set(index.heldOut);
      filters = outcomeFilters();
      output = make("div", {});
      root.replaceChildren(controls(), output);
      window.addEventListener("hashchange", refresh);
      refresh();
    }, () => root.replaceChildren(failure(start)));
  }
  start();
})();
