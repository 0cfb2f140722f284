// An item's text: JSON as its fields, and a padded task marked, with the padding folded away.
(() => {
  const { make, note, counted } = window.toolkitExplorer;
  const MAX_CHARS_UNFOLDED = 600;
  const CHARS_OF_CONTEXT = 160;
  const MAX_PARTS_WITH_CONTEXT = 5;

  // Return the text as padding and task in turn, or null if it lacks one of the task's pieces.
  function splitAtTask(text, pieces) {
    const lines = `\n${text}\n`;
    const parts = [];
    let done = 0;
    for (const piece of pieces) {
      const start = lines.indexOf(`\n${piece}\n`, done);
      if (start < 0) return null;
      const between = text.slice(done, start);
      if (parts.length && !between.trim()) parts[parts.length - 1] += between + piece;
      else parts.push(between, piece);
      done = start + piece.length;
    }
    return parts.length ? [...parts, text.slice(done)] : null;
  }

  // What stands next to the task stays in view, unless the task is spread over many places.
  function padding(parts, at) {
    const text = parts[at];
    const context = parts.length > MAX_PARTS_WITH_CONTEXT ? 0 : CHARS_OF_CONTEXT;
    const span = (part) => make("span", { className: "tk-padding" }, part);
    if (text.length <= MAX_CHARS_UNFOLDED) return [span(text)];
    const from = at === 0 ? 0 : context;
    const to = text.length - (at === parts.length - 1 ? 0 : context);
    const onclick = () => {
      button.parentElement.focus({ preventScroll: true });
      button.replaceWith(span(text.slice(from, to)));
    };
    const button = make("button", { className: "tk-unfold", onclick }, `Show ${counted(to - from, "character")} of padding`);
    return [span(text.slice(0, from)), button, span(text.slice(to))];
  }

  const block = (...content) => make("div", { className: "tk-text", tabIndex: 0 }, ...content);

  function paddedBlock(parts, marked) {
    const share = (part, at) => make("span", { className: at % 2 ? "tk-map-task" : "", style: `flex-grow:${part.length}` });
    const start = Math.round((100 * parts[0].length) / parts.join("").length);
    return [
      make("div", { className: "tk-map", role: "img", ariaLabel: `The task begins ${start}% of the way through the text` }, parts.map(share)),
      block(parts.flatMap((part, at) =>
        (at % 2 ? make("mark", { className: "tk-task" }, marked(part)) : padding(parts, at)))),
    ];
  }

  // Return each leaf of a JSON value, with its path.
  function fields(value, path = []) {
    if (value === null || typeof value !== "object" || !Object.keys(value).length) return [[path, value]];
    return Object.entries(value).flatMap(([key, inner]) => fields(inner, [...path, key]));
  }

  function itemText(detail, isPadded, marked) {
    const leaves = detail.is_json ? fields(JSON.parse(detail.text)) : [[[], detail.text]];
    const shown = leaves.map(([path, value]) => {
      const text = typeof value === "string" ? value : JSON.stringify(value);
      return { path, text, parts: splitAtTask(text, detail.task) };
    });
    const isMarked = shown.some(({ parts }) => parts);
    return [
      ...shown.flatMap(({ path, text, parts }) => [
        path.length > 0 && make("p", { className: "tk-field" }, path.join(" › ")),
        ...(parts ? paddedBlock(parts, marked) : [block(marked(text))]),
      ]),
      isPadded && !isMarked && !detail.task.length
        && note("The task is not marked, since the study never asks it without padding."),
    ];
  }

  Object.assign(window.toolkitExplorer, { itemText });
})();
