// Which items a view lists, in which columns and in which order.
// A run has a letter for each item, which pages/explorer.py defines.
(() => {
  const { FAILURE_NAMES, searchFor } = window.toolkitExplorer;
  const FAILED = "iftlpIFTLP";
  const RIGHT = "rR";
  const MAX_MODELS_WITH_A_COLUMN = 4;
  const SLICE = "column.";

  const isHidden = (view, item) => item.isHeldOut && view.held_out !== "shown";

  // The first run of each model, unless the view names another.
  function runsOfEveryModel(index, view) {
    const byModel = new Map();
    for (const run of index.runs) {
      if ((!view.run || run.run === Number(view.run)) && !byModel.has(run.model)) byModel.set(run.model, run);
    }
    return [...byModel.values()];
  }

  function chosenRuns(index, view) {
    const runs = runsOfEveryModel(index, view);
    const models = [...new Set([view.model, view.versus])];
    return view.model ? models.flatMap((model) => runs.filter((run) => run.model === model)) : runs;
  }

  // What `show` may be. Each has a name, and a test of a row and of the runs that pass the other filters.
  // One that is not `offered` serves the links from other pages.
  function outcomeFilters(index, view, runs) {
    const wrong = `wW${index.scoredFailures}`;
    const any = (letters) => (row, passing) => passing.some((run) => letters.includes(run.codes[row]));
    const both = (first, second) => (row) => first.includes(runs[0].codes[row]) && second.includes(runs[1].codes[row]);
    const isPair = Boolean(view.model) && runs.length === 2;
    const compared = isPair ? runs : runsOfEveryModel(index, view);
    const disagree = (row) => new Set(compared.map((run) => run.choices[row]).filter(Boolean)).size > 1;
    const [a, b] = runs.map((run) => run.model);
    const some = runs.length > 1 ? " by any" : "";
    return new Map([
      ["", { name: "All", test: () => true, offered: true }],
      ...(isPair ? [
        ["only-a", { name: `${a} right, ${b} wrong`, test: both(RIGHT, wrong), offered: true }],
        ["only-b", { name: `${b} right, ${a} wrong`, test: both(wrong, RIGHT), offered: true }],
        ["both-wrong", { name: "Both wrong", test: both(wrong, wrong), offered: true }],
        ["both-right", { name: "Both right", test: both(RIGHT, RIGHT), offered: true }],
      ] : []),
      ["wrong", { name: `Wrong${some}`, test: any(wrong), offered: !isPair }],
      ["confident-wrong", { name: "Wrong at 0.90 or more", test: any("W"), offered: !isPair }],
      ["right", { name: `Right${some}`, test: any(RIGHT), offered: runs.length === 1 }],
      ["disagree", { name: "Models disagree", test: disagree, offered: true }],
      ["failed", { name: "Failed", test: any(FAILED), offered: true }],
      ...Object.entries(FAILURE_NAMES).map(([letter, name]) =>
        [name.replace(" ", "_"), { name: `Failed: ${name}`, test: any(letter + letter.toUpperCase()), offered: view.show === "failed" }]),
      ["confident", { name: "At 0.90 or more", test: any("RW") }],
      ["scored", { name: "Scored", test: any(RIGHT + wrong) }],
      ["scored-failed", { name: "Failed and scored", test: any(index.scoredFailures) }],
    ]);
  }

  function itemsInScope(index, view) {
    const sets = new Map(index.pools).get(view.task_set) ?? (view.task_set ? [view.task_set] : null);
    const longest = new Map(index.levels.map(([name, levels]) => [name, Math.max(...levels)]));
    return index.items.filter(({ set, question, padding }) => {
      const level = view.padding === "full" ? longest.get(set) : Number(view.padding);
      return (!sets || sets.includes(set)) && question === (view.question ?? null) && (Number.isNaN(level) || padding === level);
    });
  }

  const answerOf = (run, row) => run.choices[row] ?? `(${FAILURE_NAMES[run.codes[row].toLowerCase()] ?? "not asked"})`;

  function commonestMistake(runs, row) {
    const counts = new Map();
    for (const { codes, choices } of runs) {
      if ("wW".includes(codes[row])) counts.set(choices[row], (counts.get(choices[row]) ?? 0) + 1);
    }
    return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0] ?? null;
  }

  // Each column has a heading, a kind, and an item's value. One of answers also has its run.
  function columnsOf(view, runs, items) {
    const column = (heading, kind, value, run) => ({ heading, kind, value, run });
    const varies = (field) => items.some((item) => item[field] !== items[0][field]);
    const tally = (letters) => ({ row }) => runs.filter((run) => letters.includes(run.codes[row])).length;
    const labelled = items.some((item) => item.gold !== null);
    const ifLabelled = (value) => (item) => (item.gold === null ? null : value(item));
    const isAlone = runs.length === 1;
    const hasConfidence = (run) => items.some(({ row }) => run.confidence[row] !== null);
    const answers = (run) => [
      column(isAlone ? "Answer" : run.model, "answer", ({ row }) => answerOf(run, row), run),
      hasConfidence(run)
        && column(isAlone ? "Confidence" : `Confidence of ${run.model}`, isAlone ? "number" : "download", ({ row }) => run.confidence[row]),
    ];
    return [
      column("Item", "id", (item) => item.id),
      varies("set") && column("Task set", "label", (item) => item.set),
      varies("padding") && column("Padding", "number", (item) => item.padding),
      varies("position") && column("Position", "label", (item) => item.position || null),
      items.some((item) => item.preview) && column("Text", "preview", (item) => (isHidden(view, item) ? "(held out)" : item.preview)),
      items.some((item) => item.count > 1) && column("Count", "number", (item) => item.count),
      labelled && column("Right label", "gold", (item) => item.gold),
      ...(runs.length <= MAX_MODELS_WITH_A_COLUMN ? runs.flatMap(answers) : [
        labelled && column("Models right", "number", ifLabelled(tally(RIGHT))),
        labelled && column("Wrong", "number", ifLabelled(tally("wW"))),
        items.some(tally(FAILED)) && column("Failed", "number", tally(FAILED)),
        labelled ? column("Commonest mistake", "label", ({ row }) => commonestMistake(runs, row))
          : column("Answers", "label", ({ row }) => [...new Set(runs.map((run) => run.choices[row]).filter(Boolean))].join(", ")),
      ]),
    ].filter(Boolean);
  }

  // Empty cells go last either way. Ids are sorted within their task sets.
  function ordering(column, isDown) {
    const collator = new Intl.Collator("en", { numeric: true });
    const values = new Map();
    const valueOf = (item) => values.get(item) ?? values.set(item, column.value(item)).get(item);
    return (first, second) => {
      if (column.kind === "id" && first.set !== second.set) return first.row - second.row;
      const [a, b] = [valueOf(first), valueOf(second)];
      if (a === null || b === null) return (a === null) - (b === null) || first.row - second.row;
      return (isDown ? -1 : 1) * (typeof a === "string" ? collator.compare(a, b) : a - b) || first.row - second.row;
    };
  }

  // `texts` is needed only for a search.
  function listing(index, view, texts) {
    const runs = chosenRuns(index, view);
    const inScope = itemsInScope(index, view);
    const columns = columnsOf(view, runs, inScope);
    const search = searchFor(view.search);
    const textOf = (item) => (isHidden(view, item) ? "" : texts?.[item.set]?.[item.id] ?? "");
    const worded = columns.filter(({ kind }) => kind !== "number" && kind !== "download");
    const slices = Object.entries(view).filter(([name]) => name.startsWith(SLICE));
    const isWanted = (item) => (!view.gold || item.gold === view.gold)
      && (!view.split || item.isHeldOut === (view.split === "held-out"))
      && slices.every(([name, value]) => item.slices.get(name.slice(SLICE.length)) === value)
      && (!search || search.matches([textOf(item), ...worded.map(({ value }) => value(item) ?? "")]));
    const [least, most] = [Number(view.least ?? 0), Number(view.most ?? 1)];
    const passes = (run, row) => (!view.choice || run.choices[row] === view.choice)
      && (!(view.least || view.most) || (run.confidence[row] !== null && run.confidence[row] >= least && run.confidence[row] <= most));
    const found = inScope.filter(isWanted)
      .map((item) => [item, runs.filter((run) => passes(run, item.row))]).filter(([, passing]) => passing.length);

    const filters = outcomeFilters(index, view, runs);
    const show = filters.has(view.show) ? view.show : "";
    const keptBy = ({ test }) => found.filter(([item, passing]) => test(item.row, passing)).map(([item]) => item);
    const sorted = columns.find(({ heading }) => heading === view.sort) ?? columns[0];
    const order = ordering(sorted, view.down);
    const choices = () => [...filters].filter(([value, { offered }]) => offered || value === show)
      .map(([value, filter]) => ({ value, name: filter.name, count: keptBy(filter).length, isChosen: value === show }));
    return { items: keptBy(filters.get(show)).sort(order), inScope, runs, columns, sorted, order, search, textOf, choices, shown: filters.get(show).name };
  }

  const variantOf = ({ set, padding, position }) => `${padding}${position}:${set}`;
  const opened = (view, item) => ({ ...view, item: item.id, open: variantOf(item) });

  // Another page's link names the item by its id, in the view's task set and padding.
  function openItem(index, view, { inScope }) {
    const isIt = (item) => item.id === view.item && (!view.open || variantOf(item) === view.open);
    return inScope.find(isIt) ?? (view.open ? index.items.find(isIt) : undefined);
  }

  Object.assign(window.toolkitExplorer, { SLICE, isHidden, answerOf, listing, opened, openItem });
})();
