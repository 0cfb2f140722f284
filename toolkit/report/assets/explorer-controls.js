// The form above the list of items.
(() => {
  const { SLICE, make, current, address, go } = window.toolkitExplorer;
  const MAX_LABELS_OFFERED = 300;
  const NARROWING = ["gold", "choice", "least", "most", "split"];
  const collator = new Intl.Collator("en", { numeric: true });

  const narrows = (name) => NARROWING.includes(name) || name.startsWith(SLICE);
  const distinct = (values) => [...new Set(values)].filter((value) => value !== null).map(String);
  const sorted = (values) => distinct(values).sort(collator.compare);

  // Return the selects, each as a name, a label, the word for no choice, and the choices.
  function selects(index, view, { inScope, runs }) {
    const models = distinct(index.runs.map((run) => run.model));
    const levels = sorted(index.levels.flatMap(([, levels]) => levels));
    const labels = (all) => (all.length <= MAX_LABELS_OFFERED ? all : []);
    const answers = new Set();
    for (const { choices } of runs) for (const { row } of inScope) answers.add(choices[row]);
    return [
      ["task_set", "Task set", "Any", distinct([...index.levels, ...index.pools].map(([name]) => name))],
      ["question", "Question", "Whole items", distinct(index.items.map((item) => item.question))],
      ["padding", "Padding", "Any", levels.length > 1 ? [...levels, "full"] : []],
      ["model", "Model", "Any", models],
      ["versus", "Compare with", "None", models],
      ["run", "Run", "First", distinct(index.runs.map((run) => run.run))],
      ["gold", "Right label", "Any", labels(sorted(inScope.map((item) => item.gold)))],
      ["choice", "Answer", "Any", labels(sorted(answers))],
      ["split", "Split", "Any", index.heldOut.length ? ["tuning", "held-out"] : []],
      ...distinct(index.slices.map(([column]) => column)).map((column) =>
        [SLICE + column, column, "Any", sorted(inScope.map((item) => item.slices.get(column) ?? null))]),
    ];
  }

  // A comparison needs two different models.
  function withPair(index, view) {
    const other = index.runs.find((run) => run.model !== view.versus)?.model;
    return view.versus && (view.model || view.versus) === view.versus ? { ...view, model: other } : view;
  }

  // Return the form, and a function that makes it show a view. `typed` is called as the reader types.
  function controls(index, typed) {
    const changed = ({ name, value }) => ({ ...current(), [name]: value, page: "" });
    const onchange = ({ target }) => {
      const view = changed(target);
      const endsPair = target.name === "model" && (!view.model || view.model === view.versus);
      go(endsPair ? { ...view, versus: "" } : withPair(index, view));
    };
    const oninput = ({ target }) => {
      history.replaceState(null, "", address(changed(target)));
      typed();
    };
    const field = (label, control) => make("label", {}, make("span", {}, label), control);
    const bound = (name, label) => field(label, make("input", { name, type: "number", min: 0, max: 1, step: 0.01, oninput }));
    const search = field("Search", make("input", { name: "search", type: "search", placeholder: 'words, or "a phrase"', oninput }));
    const main = make("div", { className: "tk-controls" }, search);
    const bounds = index.runs.some((run) => run.confidence.some((value) => value !== null))
      ? [bound("least", "Confidence from"), bound("most", "Confidence to")] : [];
    const rest = make("div", { className: "tk-controls" }, bounds);
    const more = make("details", { className: "tk-fold", open: innerWidth > 900 }, make("summary", {}, "More filters"), rest);
    const form = make("div", { className: "tk-form" }, main, more);
    const made = new Map();

    function selectFor(name, label) {
      if (!made.has(name)) {
        made.set(name, make("select", { name, onchange }));
        const labelled = field(label, made.get(name));
        if (name === "gold" || name === "choice") rest.insertBefore(labelled, bounds[0] ?? null);
        else (narrows(name) ? rest : main).append(labelled);
      }
      return made.get(name);
    }

    function update(view, listing) {
      for (const [name, label, any, values] of selects(index, view, listing)) {
        const select = selectFor(name, label);
        const wanted = name === "padding" && view[name] === "all" ? "" : view[name] ?? "";
        select.replaceChildren(...distinct(["", ...values, wanted]).map((value) => new Option(value || any, value)));
        select.value = wanted;
        select.parentElement.hidden = values.length < 2 && (!wanted || !narrows(name));
      }
      for (const input of form.querySelectorAll("input")) {
        if (input.value !== (view[input.name] ?? "")) input.value = view[input.name] ?? "";
      }
      more.hidden = [...rest.children].every((label) => label.hidden);
      more.open ||= Object.keys(view).some(narrows);
    }
    return { form, update };
  }

  Object.assign(window.toolkitExplorer, { controls, narrows });
})();
