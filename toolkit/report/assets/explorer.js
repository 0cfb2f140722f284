// The Items page: shows the list or one item, as the address says, and steps between items.
(() => {
  const {
    make, current, address, number, loadIndex, loadDetail, loadTexts, changed,
    listing, opened, openItem, controls, list, pageOf, itemShown,
  } = window.toolkitExplorer;
  const KEYS = {
    j: "tk-next", n: "tk-next", ArrowRight: "tk-next", k: "tk-previous", p: "tk-previous", ArrowLeft: "tk-previous", Escape: "tk-back",
  };
  const root = document.getElementById("tk-explorer");
  const steps = make("nav", { className: "tk-steps", ariaLabel: "Items of the list", hidden: true });
  const output = make("div", {});
  let index, form, listed, lastOpen;

  // Stepping from item to item leaves the list as it is.
  async function listingFor(view) {
    const key = address({ ...view, item: "", open: "", page: "" });
    if (listed?.key !== key) listed = { key, ...listing(index, view, view.search && await loadTexts()) };
    return listed;
  }

  // An item that the list lacks stands where it would be sorted. A step adds nothing to the
  // history, so the browser's Back leads to where the reader came from.
  function showSteps(view, { items, order, shown }, item) {
    const listIndex = items.indexOf(item);
    const before = listIndex >= 0 ? listIndex : items.filter((other) => order(other, item) < 0).length;
    const step = (id, text, key, to) => {
      const onclick = () => {
        history.replaceState(null, "", address(opened(view, to)));
        refresh();
      };
      return make("button", { id, disabled: !to, onclick, ariaKeyShortcuts: key }, text, make("kbd", { ariaHidden: "true" }, key));
    };
    const page = pageOf(before) > 1 ? pageOf(before) : "";
    const filter = view.show ? ` · ${shown}` : "";
    steps.replaceChildren(
      make("a", { id: "tk-back", href: address({ ...view, item: "", open: "", page }) }, "← Back to the list"),
      make("span", { id: "tk-place" }, listIndex >= 0 ? `${number(listIndex + 1)} of ${number(items.length)}${filter}` : "Not in the list"),
      step("tk-previous", "Previous", "k", items[before - 1]),
      step("tk-next", "Next", "j", items[before + (listIndex >= 0)]));
  }

  async function show() {
    const [hash, view, focused] = [location.hash, current(), document.activeElement.id];
    const found = await listingFor(view);
    const item = view.item && openItem(index, view, found);
    if (hash !== location.hash) return; // The reader moved on while data were loading.
    if (item) showSteps(view, found, item);
    [form.form.hidden, steps.hidden] = [Boolean(item), !item]; // Keys must work while an item loads.
    const detail = item && await loadDetail(index, item);
    if (hash !== location.hash) return;
    const missing = view.item && make("p", { role: "alert" }, `There is no item ${view.item} here.`);
    const content = item ? itemShown(index, view, found, item, detail) : [missing, ...list(index, { ...view, item: "", open: "" }, found)];
    if (!item) form.update(view, found);
    output.replaceChildren(...content.filter(Boolean));
    moveFocus(item, focused);
    lastOpen = item;
  }

  function moveFocus(item, focused) {
    const again = document.getElementById(focused);
    if (item) {
      (again?.matches("button:enabled") && lastOpen ? again : document.getElementById("tk-item")).focus({ preventScroll: true });
      if (item !== lastOpen) scrollBy(0, root.getBoundingClientRect().top - parseFloat(getComputedStyle(steps).top));
    } else if (lastOpen) {
      const link = document.getElementById(`tk-row-${lastOpen.row}`);
      link?.focus({ preventScroll: true });
      link?.scrollIntoView({ block: "center" });
    } else {
      again?.focus({ preventScroll: true });
      if (focused.endsWith("-page")) root.scrollIntoView();
    }
  }

  // In the list, j and k move from row to row, and Enter opens one.
  function onkeydown(event) {
    const isTyping = event.target.matches("input, select, textarea");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey || !Object.hasOwn(KEYS, event.key)) return;
    if (!steps.hidden) {
      event.preventDefault();
      event.stopPropagation(); // The theme would take n and p to turn to another page.
      document.getElementById(KEYS[event.key]).click();
    } else if (event.key === "j" || event.key === "k") {
      const links = [...output.querySelectorAll("tbody a")];
      links[links.indexOf(document.activeElement) + (event.key === "j" ? 1 : -1)]?.focus();
    }
  }

  const failure = (retry) => make("p", { role: "alert" }, "That could not be loaded. ",
    make("button", { className: "tk-download", onclick: retry }, "Try again"));
  const refresh = () => show().catch(() => output.replaceChildren(failure(refresh)));

  function start() {
    loadIndex().then((loaded) => {
      index = loaded;
      form = controls(index, refresh);
      root.replaceChildren(changed, form.form, steps, output);
      window.addEventListener("hashchange", refresh);
      document.addEventListener("keydown", onkeydown);
      refresh();
    }, () => root.replaceChildren(failure(start)));
  }
  start();
})();
