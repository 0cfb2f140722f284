// The list of items.
(() => {
  const {
    make, address, go, note, number, counted, verdict, download, heldOutNote, isHidden, answerOf, opened, narrows,
  } = window.toolkitExplorer;
  const PAGE_SIZE = 50;
  const CLASSES = { id: "text", label: "text tk-label", gold: "text tk-label", answer: "text tk-label", preview: "text tk-preview", number: "" };

  const pageOf = (listIndex) => Math.floor(listIndex / PAGE_SIZE) + 1;

  function outcomeChoices(view, listing) {
    const chip = ({ value, name, count, isChosen }) => make("a",
      { id: `tk-show-${value}`, href: address({ ...view, show: value, page: "" }), ariaCurrent: isChosen ? "true" : null },
      `${name} `, make("strong", {}, number(count)));
    const isWorthIt = ({ value, count, isChosen }) => count > 0 || isChosen || /^$|^only/.test(value);
    return make("div", { className: "tk-chips", role: "group", ariaLabel: "Show" }, listing.choices().filter(isWorthIt).map(chip));
  }

  function count(view, { items }) {
    const occurrences = items.reduce((sum, item) => sum + item.count, 0);
    const kept = Object.entries(view).filter(([name]) => !narrows(name) && name !== "search");
    return make("p", { className: "tk-found" },
      make("span", { id: "tk-count", role: "status" },
        counted(items.length, "item"), occurrences > items.length && `, which occurred ${number(occurrences)} times`),
      kept.length < Object.keys(view).length && make("a", { href: address(Object.fromEntries(kept)) }, "Clear the filters"));
  }

  function searchNote(index, view, { inScope }) {
    if (index.private) return note("Only the list's own cells are searched, since this site has no texts.");
    const hidden = inScope.filter((item) => isHidden(view, item)).length;
    const leftOut = [
      hidden && counted(hidden, "held-out text"), inScope.some((item) => item.padding) && "padding",
      "prompts", "replies", "wording that all items share",
    ].filter(Boolean);
    return note(`Searched: the list's cells, and each item's text, options and columns. Left out: ${new Intl.ListFormat("en-GB").format(leftOut)}.`);
  }

  // An item of several questions has a line for each, so that the wrong one stands out.
  function answerLines(run, item, showsConfidence) {
    const lines = item.questions.length && run.choices[item.row] !== null ? item.questions : [item];
    return make("span", { className: "tk-lines" }, lines.map(({ row, gold }) => make("span", {},
      verdict(answerOf(run, row), gold === null || run.codes[row] === "-" ? null : "rR".includes(run.codes[row])),
      showsConfidence && run.confidence[row] !== null && make("small", {}, ` ${number(run.confidence[row])}`))));
  }

  function cellContent(view, { search, textOf, runs }, { kind, value, run }, item) {
    const marked = (text) => search?.marked(text) ?? text;
    const own = value(item);
    if (own === null) return "–";
    if (kind === "number") return number(own);
    if (kind === "id") return make("a", { id: `tk-row-${item.row}`, href: address(opened(view, item)) }, marked(own));
    if (kind === "preview") return make("span", {}, marked(search?.snippet(textOf(item)) ?? own));
    if (kind === "answer") return answerLines(run, item, runs.length > 1);
    if (kind === "gold" && item.questions.length) return make("span", { className: "tk-lines" }, item.questions.map(({ gold }) => make("span", {}, marked(gold))));
    return make("span", {}, marked(own));
  }

  function table(view, listing, items) {
    const columns = listing.columns.filter(({ kind }) => kind !== "download");
    const heading = (column, at) => {
      const isSorted = column === listing.sorted;
      const onclick = () => go({ ...view, sort: column.heading, down: isSorted && !view.down ? 1 : "", page: "" });
      const ariaSort = isSorted ? (view.down ? "descending" : "ascending") : null;
      return make("th", { scope: "col", className: CLASSES[column.kind], ariaSort }, make("button", { id: `tk-sort-${at}`, onclick }, column.heading));
    };
    const cell = (item) => (column) => {
      const made = make("td", { className: CLASSES[column.kind] }, cellContent(view, listing, column, item));
      made.dataset.heading = column.heading;
      return made;
    };
    const open = (item) => ({ target }) => {
      if (!target.closest("a") && getSelection().isCollapsed) go(opened(view, item));
    };
    return make("div", { className: "tk-scroll", tabIndex: 0, role: "region", ariaLabel: "Items" },
      make("table", { className: "tk-table tk-items" },
        make("thead", {}, make("tr", {}, columns.map(heading))),
        make("tbody", {}, items.map((item) => make("tr", { onclick: open(item) }, columns.map(cell(item)))))));
  }

  function list(index, view, listing) {
    const { items, columns } = listing;
    const pages = Math.max(1, pageOf(items.length - 1));
    const page = Math.min(Math.max(1, Math.floor(view.page) || 1), pages);
    const turn = (id, text, to) =>
      pages > 1 && make("button", { id, disabled: to < 1 || to > pages, onclick: () => go({ ...view, page: to }) }, text);
    const cells = () => [columns.map(({ heading }) => heading), ...items.map((item) => columns.map(({ value }) => value(item)))];
    return [
      outcomeChoices(view, listing),
      count(view, listing),
      listing.search && searchNote(index, view, listing),
      index.heldOut.length > 0 && heldOutNote(view),
      items.length > 0 && table(view, listing, items.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)),
      items.length > 0 && make("div", { className: "tk-controls" },
        turn("tk-previous-page", "Previous page", page - 1), turn("tk-next-page", "Next page", page + 1),
        make("p", {}, pages > 1 && `Page ${page} of ${number(pages)} `, download("items", cells))),
    ];
  }

  Object.assign(window.toolkitExplorer, { list, pageOf });
})();
