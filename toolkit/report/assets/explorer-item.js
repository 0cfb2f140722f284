// One item: its text, its questions, and each model's answer with its transcript.
(() => {
  const {
    make, address, note, counted, verdict, disclosure, download, heldOutNote, isHidden, itemText, transcript, why,
  } = window.toolkitExplorer;
  const MAX_OPTIONS_SHOWN = 8;
  const MAX_MODELS_NAMED = 4;
  const MAX_PROBABILITIES_SHOWN = 4;

  const digits = (value, count = 3) => String(Number(value.toPrecision(count)));
  const confidenceOf = ({ choice, probabilities, lone_confidence }) =>
    new Map(Object.entries(probabilities ?? {})).get(choice) ?? lone_confidence;
  const bar = (share) => make("span", { className: "tk-meter" }, make("span", { style: `width:${share * 100}%` }));

  // The lines that are not kept wait behind a button.
  function shortened(lines, isKept, noun) {
    const hidden = lines.filter((_, at) => !isKept(at));
    for (const line of hidden) line.hidden = true;
    const onclick = ({ target }) => {
      for (const line of hidden) line.hidden = false;
      Object.assign(hidden[0], { tabIndex: -1 }).focus();
      target.remove();
    };
    return [...lines, hidden.length > 0 && make("button", { className: "tk-unfold", onclick }, `Show ${counted(hidden.length, `more ${noun}`)}`)];
  }

  // `answers` has each model's choice. Those that are `named` stand beside their options.
  function question({ name, text, options, gold }, answers, named, marked) {
    const votes = (label) => answers.filter(({ choice }) => choice === label).length;
    function choosers(label) {
      const names = answers.filter(({ model, choice }) => choice === label && named.includes(model)).map(({ model }) => model);
      const others = votes(label) - names.length;
      const shown = names.map((model) => make("strong", {}, verdict(model, gold === null ? null : label === gold), " "));
      return make("small", {}, shown, others > 0 && (names.length ? `and ${others} more` : counted(others, named.length ? "other model" : "model")));
    }
    const line = ([label, meaning]) => make("div", { className: `tk-option${label === gold ? " tk-gold" : ""}` },
      make("span", {}, make("strong", {}, label === gold ? verdict(label, true) : label), meaning && " ", meaning && marked(meaning)),
      votes(label) > 0 && choosers(label));
    const isKept = (at) => options.length <= MAX_OPTIONS_SHOWN || options[at][0] === gold || votes(options[at][0]) > 0;
    const isListed = options.some(([label]) => label === gold);
    return [
      name && make("h3", {}, `Question ${name}`),
      text && make("p", { className: "tk-asked" }, marked(text)),
      make("div", { className: "tk-options" }, shortened(options.map(line), isKept, "option")),
      !isListed && note("Right label: ", make("strong", {}, gold ?? "unknown")),
    ];
  }

  function probabilities(answer, { gold }) {
    const ranked = Object.entries(answer.probabilities ?? {}).sort((a, b) => b[1] - a[1]);
    const line = ([label, p]) => make("div", { className: "tk-probability" },
      make("span", {}, label === gold ? verdict(label, true) : label), bar(p), make("span", {}, digits(p, 6)));
    return shortened(ranked.map(line), (at) => at < MAX_PROBABILITIES_SHOWN || ranked[at][0] === gold, "label");
  }

  // One run's answer at one rotation. It has attempts and no outcome while it is being recorded.
  function reply(asked, detail, options) {
    const { answers = [], latency = null, cost = null, attempts } = asked;
    const named = (at) => detail.questions[at].name && `${detail.questions[at].name}: `;
    const answerLine = (answer, at) => {
      const { gold } = detail.questions[at];
      const confidence = confidenceOf(answer);
      return make("span", {}, named(at), verdict(answer.choice ?? why(answer.status, answer.cause), gold === null ? null : answer.choice === gold),
        confidence !== null && make("small", {}, ` ${digits(confidence, 4)}`));
    };
    const spent = [attempts.length > 1 && counted(attempts.length, "attempt"), latency !== null && `${digits(latency)} s`, cost && `$${cost.toLocaleString("en", { maximumSignificantDigits: 3 })}`];
    const summary = [
      make("strong", {}, asked.name),
      make("span", { className: "tk-said" }, answers.length ? answers.map(answerLine) : "No outcome yet"),
      make("small", {}, spent.filter(Boolean).join(" · ")),
    ];
    return disclosure({ ...options, className: "tk-reply" }, summary, () => [
      ...answers.flatMap((answer, at) => [
        named(at) && answer.probabilities && make("p", { className: "tk-field" }, detail.questions[at].name),
        ...probabilities(answer, detail.questions[at]),
      ]),
      ...transcript(attempts, detail.text),
    ]);
  }

  // Return each outcome with its attempts, in the order of the study's runs.
  function askings(index, { outcomes, attempts }) {
    return index.runs.flatMap(({ model, run }) => {
      const isOwn = (one) => one.model === model && one.run === run;
      const rotations = [...new Set([...outcomes, ...attempts].filter(isOwn).map((one) => one.rotation))];
      return rotations.sort((a, b) => a - b).map((rotation) => {
        const isThis = (one) => isOwn(one) && one.rotation === rotation;
        const name = model + (run > 1 ? `, run ${run}` : "") + (rotation ? `, rotation ${rotation}` : "");
        return { model, run, rotation, name, ...outcomes.find(isThis), attempts: attempts.filter(isThis) };
      });
    });
  }

  // The models that the list is about stand open, side by side.
  function replies(all, main, runs, detail) {
    const chosen = runs.length > 2 ? [] : runs.flatMap(({ model }) => main.filter((one) => one.model === model));
    const closed = (some) => some.map((one) => reply(one, detail, { key: `model ${one.name}` }));
    const others = main.filter((one) => !chosen.includes(one));
    const repeats = all.filter((one) => !main.includes(one));
    const cells = () => [
      ["Model", "Question", "Status", "Answer", "Probabilities", "Latency (s)", "Cost (USD)"],
      ...all.flatMap(({ name, answers = [], latency, cost }) => answers.map((answer, at) =>
        [name, detail.questions[at].name, answer.status, answer.choice, JSON.stringify(answer.probabilities ?? {}), latency, cost])),
    ];
    return [
      make("h3", {}, chosen.length === 1 ? "Answer" : "Answers"),
      chosen.length > 0 && make("div", { className: "tk-sides" }, chosen.map((one) => reply(one, detail, { open: true }))),
      chosen.length > 0 && others.length > 0 && make("h3", {}, "Other models"),
      ...closed(others),
      repeats.length > 0 && disclosure({ key: "repeats" }, `Other runs and rotations (${repeats.length})`, () => closed(repeats)),
      all.length ? note(download("answers", cells), detail.questions[0].name && " Latency and cost are those of one request for all the item's questions.")
        : note("Nothing has been recorded for this item yet."),
    ];
  }

  const withoutTexts = ({ outcomes, questions }) => ({
    outcomes,
    extra: [],
    attempts: [],
    questions: questions.map((one) => ({ ...one, text: "", options: one.options.map(([label]) => [label, null]) })),
  });

  function withOneQuestion(detail, name) {
    const only = (all) => all.filter((_, at) => detail.questions[at].name === name);
    return { ...detail, questions: only(detail.questions), outcomes: detail.outcomes.map((one) => ({ ...one, answers: only(one.answers) })) };
  }

  function itemShown(index, view, { runs, search }, item, whole) {
    const allowed = isHidden(view, item) ? withoutTexts(whole) : whole;
    const detail = item.question ? withOneQuestion(allowed, item.question) : allowed;
    const named = runs.length > MAX_MODELS_NAMED ? [] : runs.map(({ model }) => model);
    const marked = (text) => search?.marked(text) ?? text;
    const all = askings(index, detail);
    const runOf = (model) => Number(view.run ?? index.runs.find((run) => run.model === model).run);
    const main = all.filter(({ model, run, rotation }) => run === runOf(model) && !rotation);
    const isInText = ([, value]) => value.includes(" ") && detail.text.includes(value);
    const facts = [
      item.set, item.padding && `padded to ${counted(item.padding, "token")}`, item.position && `position: ${item.position}`,
      item.count > 1 && `occurred ${counted(item.count, "time")}`,
      ...detail.extra.filter((pair) => !isInText(pair)).map((pair) => pair.join(": ")),
    ];
    return [
      make("h2", { id: "tk-item", tabIndex: -1 }, `Item ${item.id}`),
      note(marked(facts.filter(Boolean).join(" · "))),
      item.isHeldOut && heldOutNote(view),
      ...(detail.text ? itemText(detail, item.padding > 0, marked) : []),
      ...detail.questions.flatMap((one, at) =>
        question(one, main.map(({ model, answers }) => ({ model, choice: answers?.[at].choice })), named, marked)),
      item.question && note(make("a", { href: address({ ...view, question: "", gold: "", choice: "" }) }, "Show all its questions")),
      ...replies(all, main, runs, detail),
    ];
  }

  Object.assign(window.toolkitExplorer, { itemShown });
})();
