// What the Items page's scripts share. They are no modules, since a page on disk can't load those.
// The address holds the whole view, and data reaches the page only as text.
(() => {
  const make = window.toolkitMake;
  const FAILURE_NAMES = { i: "invalid", f: "refused", t: "truncated", l: "too long", p: "provider error" };

  const current = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const address = (view) =>
    `#${new URLSearchParams(Object.entries(view).filter(([, value]) => (value ?? "") !== ""))}`;
  const go = (view) => { location.hash = address(view); };

  const note = (...text) => make("p", { className: "tk-note" }, ...text);
  const raw = (...text) => make("pre", { className: "tk-raw", tabIndex: 0 }, ...text);
  const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 4 });
  const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

  // `isRight` is null where the right label is unknown.
  const verdict = (text, isRight) => (isRight === null ? make("span", {}, text)
    : make("span", { className: isRight ? "tk-is-right" : "tk-is-wrong" }, `${text}\u00a0${isRight ? "✓" : "✗"}`));

  // Its content is made when it first opens. One with a `key` opens as the reader last left it.
  const leftOpen = new Map();
  function disclosure({ key, open = false, className = "" }, summary, content) {
    const heading = make("summary", {}, summary);
    const box = make("details", { className: `tk-fold ${className}`, open: leftOpen.get(key) ?? open }, heading);
    const fill = () => box.childNodes.length === 1 && box.append(make("div", {}, content()));
    if (box.open) fill();
    heading.addEventListener("click", () => {
      fill();
      if (key) leftOpen.set(key, !box.open);
    });
    box.addEventListener("toggle", () => box.open && fill());
    return box;
  }

  // `rows` is a function, since a long list's cells are slow to make and seldom wanted.
  function download(name, rows) {
    const quoted = (value) =>
      `"${String(value ?? "").replace(/^(?=[=+@\s-])/, "'").replaceAll('"', '""')}"`;
    const onclick = (event) => {
      const text = rows().map((cells) => cells.map(quoted).join(",")).join("\r\n");
      event.target.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    };
    return make("a", { className: "tk-download", href: "#", download: `${name}.csv`, onclick }, "CSV");
  }

  function heldOutNote(view) {
    const shown = view.held_out === "shown";
    const onclick = () => go({ ...view, held_out: shown ? "" : "shown" });
    return note(
      shown ? "Held-out texts are shown. If you change a wording after reading them, judge it on new items. "
        : "Held-out texts are hidden. Advice on a new wording rests on them, and holds only if its author has not read them. ",
      make("button", { id: "tk-held-out", className: "tk-download", onclick }, shown ? "Hide them" : "Show them"));
  }

  window.toolkitExplorer = {
    FAILURE_NAMES, make, current, address, go, note, raw, number, counted, verdict, disclosure, download, heldOutNote,
  };
})();
