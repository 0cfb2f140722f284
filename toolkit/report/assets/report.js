// Makes each table sortable by its headings. Empty cells go last either way.
(() => {
  const keyOf = (cell) => {
    const sort = cell.dataset.sort;
    if (sort === undefined) return cell.textContent;
    return sort === "" ? null : Number(sort);
  };
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) =>
    typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b);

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
})();
