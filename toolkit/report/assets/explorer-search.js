// Search: every word, and every phrase in quotes, must be found, in any letter case.
(() => {
  const { make } = window.toolkitExplorer;
  const CHARS_BEFORE = 45;
  const SNIPPET_CHARS = 160;

  const patternOf = (words) =>
    words.trim().split(/\s+/).map((word) => word.normalize().replace(/[$()*+./?[\\\]^{|}]/g, "\\$&")).join("\\s+");

  // A quote that is still open counts as closed, so the list does not flicker as the reader types.
  function searchFor(query = "") {
    const terms = [...query.replace(/[“”]/g, '"').matchAll(/"([^"]*)"?|([^\s"]+)/g)]
      .map(([, phrase, word]) => phrase ?? word).filter((term) => term.trim());
    if (!terms.length) return null;
    const each = terms.map((term) => new RegExp(patternOf(term), "iu"));
    const together = patternOf(terms.join(" "));
    const any = new RegExp(`(${[together, ...terms.map(patternOf)].join("|")})`, "iu");

    const marked = (text) => text.normalize().split(any).map((piece, at) => (at % 2 ? make("mark", {}, piece) : piece));

    // Around the words as one phrase if they occur so, and else around the first of them.
    function snippet(text) {
      const line = text.normalize().replace(/\s+/g, " ");
      const found = new RegExp(together, "iu").exec(line) ?? any.exec(line);
      if (!found) return null;
      if (line.length <= SNIPPET_CHARS) return line;
      const start = found.index > CHARS_BEFORE ? line.indexOf(" ", found.index - CHARS_BEFORE) + 1 : 0;
      const from = Math.min(start || Math.max(0, found.index - CHARS_BEFORE), found.index);
      const to = Math.max(from + SNIPPET_CHARS, found.index + found[0].length);
      return `${from ? "…" : ""}${line.slice(from, to)}${to < line.length ? "…" : ""}`;
    }

    function matches(texts) {
      const normal = texts.map((text) => text.normalize());
      return each.every((term) => normal.some((text) => term.test(text)));
    }
    return { matches, marked, snippet };
  }

  Object.assign(window.toolkitExplorer, { searchFor });
})();
