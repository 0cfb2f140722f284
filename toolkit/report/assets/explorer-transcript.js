// A model's attempts at one item, laid out for reading. The exact bytes are one click away.
// It knows no service: words are told from settings by the names that the services give their fields.
(() => {
  const { make, note, raw, disclosure } = window.toolkitExplorer;
  const WORDS = /^(content|text|output_text|system|instructions|state|input|prompt|reasoning|thinking|refusal|message)$/;
  const MAX_SETTINGS = 24;
  const MAX_SETTING_CHARS = 300;
  const ITEM_TEXT = "⟨the item's text, as above⟩";
  const MIN_CHARS_LEFT_OUT = 200;
  const FAILURES = { invalid: "Invalid", refused: "Refused", truncated: "Truncated", too_long: "Too long", provider_error: "Provider error" };

  const why = (status, cause) => `${FAILURES[status]}${cause ? `: ${cause}` : ""}`;
  const isLeaf = (value) => value === null || typeof value !== "object";

  // Sort a body's leaves into turns, named by their role, and settings, named by their path.
  function readBody(value, path, role, found) {
    const key = path.at(-1);
    if (typeof value === "string" && WORDS.test(key)) {
      const isPlain = key === "content" || key === "text";
      found.turns.push([isPlain ? role ?? path[0] : [role, key].filter(Boolean).join(" "), value]);
    } else if (isLeaf(value)) {
      if (value !== null && key !== "role") found.settings.push([path.join("."), String(value)]);
    } else if (path.length && Object.entries(value).every(([name, inner]) => isLeaf(inner) && !WORDS.test(name))) {
      const pairs = Object.entries(value).map(([name, inner]) => (Array.isArray(value) || inner === null ? inner ?? name : `${name}: ${inner}`));
      if (pairs.length) found.settings.push([path.join("."), pairs.join(", ")]);
    } else {
      const own = typeof value.role === "string" ? value.role : role;
      for (const [name, inner] of Object.entries(value)) readBody(inner, [...path, name], own, found);
    }
    return found;
  }

  function parsed(body) {
    try {
      return JSON.parse(body);
    } catch {
      return null;
    }
  }

  function formatted(body) {
    const value = parsed(body);
    if (isLeaf(value)) return [raw(body || "(empty)")];
    const { turns, settings } = readBody(value, [], null, { turns: [], settings: [] });
    const clipped = (text) => (text.length > MAX_SETTING_CHARS ? `${text.slice(0, MAX_SETTING_CHARS)}…` : text);
    return [
      ...turns.flatMap(([role, text]) =>
        [make("p", { className: "tk-field" }, role), make("div", { className: "tk-text", tabIndex: 0 }, text || "(empty)")]),
      settings.length > 0 && make("dl", { className: "tk-settings" }, settings.slice(0, MAX_SETTINGS).map(([path, text]) =>
        make("div", {}, make("dt", {}, path), make("dd", {}, clipped(text))))),
      settings.length > MAX_SETTINGS && note(`The exact bytes have ${settings.length - MAX_SETTINGS} more fields.`),
    ];
  }

  const requestWith = (attempt, text) => attempt.request.join(JSON.stringify(text).slice(1, -1));

  function heading({ attempt, status, started, voided, flaw }, isAlone) {
    const facts = [isAlone ? "Reply" : `Attempt ${attempt}`, typeof status === "number" ? `HTTP ${status}` : status, started.slice(0, 19).replace("T", " ")];
    const reason = voided ? `Not scored: ${voided}` : flaw && why(...flaw);
    return [facts.filter(Boolean).join(" · "), reason && make("span", { className: "tk-why" }, ` ${reason}.`)];
  }

  const replyShown = (attempt, text) => [
    ...formatted(attempt.reply),
    disclosure({ key: "bytes" }, "Exact bytes", () => [raw(requestWith(attempt, text)), raw(attempt.reply || "(empty)")]),
  ];

  // Every attempt sends the same request. The one that gave the outcome stands open.
  function transcript(attempts, text) {
    const last = attempts.findLast(({ voided }) => !voided) ?? attempts.at(-1);
    const request = () => formatted(requestWith(last, text.length < MIN_CHARS_LEFT_OUT ? text : ITEM_TEXT));
    const shown = (attempt) => (attempt === last
      ? [make("p", { className: "tk-attempt" }, heading(attempt, attempts.length === 1)), ...replyShown(attempt, text)]
      : [disclosure({}, heading(attempt, false), () => replyShown(attempt, text))]);
    return last ? [disclosure({ key: "request" }, "Request", request), ...attempts.flatMap(shown)] : [];
  }

  Object.assign(window.toolkitExplorer, { transcript, why });
})();
