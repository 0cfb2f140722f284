// Moves a threshold, and shows what it did on the study's items.
(() => {
  const make = window.toolkitMake;

  function slider(root) {
    const tracks = JSON.parse(root.dataset.tracks);
    const models = make("select", { onchange: pick }, tracks.map(({ model }, at) => new Option(model, at)));
    const range = make("input", { type: "range", min: 0, step: 1, oninput: show });
    const marks = make("div", { className: "tk-marks" });
    const figures = make("dl", { className: "tk-tiles" });
    const promise = make("p", { role: "status" });
    const tile = (name, value, note = "") =>
      make("div", {}, make("dt", {}, name), make("dd", {}, make("strong", {}, value), note));
    const promisesOf = (stop) => stop.at(-1);
    const isLooser = (stop) => promisesOf(stop).every(([, looser]) => looser);

    function pick() {
      const { stops } = tracks[models.value];
      const marked = [...stops.keys()].filter((at) => promisesOf(stops[at]).length);
      range.max = stops.length - 1;
      const verdicts = marked.find((at) => promisesOf(stops[at]).some(([, , isVerdict]) => isVerdict));
      range.value = verdicts ?? marked.find((at) => !isLooser(stops[at])) ?? marked[0] ?? 0;
      marks.replaceChildren(...marked.map((at) => make("button", {
        style: `left:${(100 * at) / Math.max(1, stops.length - 1)}%`,
        ariaLabel: `Go to the threshold ${stops[at][0]}, where ${promisesOf(stops[at])[0][0]}`,
        title: promisesOf(stops[at]).map(([words]) => words).join("; "),
        onclick: () => { range.value = at; show(); },
      }, isLooser(stops[at]) ? "△" : "▲")));
      show();
    }

    function show() {
      const { model, baseline, baseline_cost: alone, stops } = tracks[models.value];
      const [threshold, coverage, error, cost, saving, promises] = stops[range.value];
      range.ariaValueText = String(threshold);
      figures.replaceChildren(
        tile("Keep answers from", String(threshold)),
        tile(`Answered by ${model}`, coverage, baseline ? `and the rest by ${baseline}` : ""),
        tile("Error among those", error),
        cost && tile("USD per 1,000", cost, saving && `${saving} than ${alone} for ${baseline} alone`),
      );
      const sentences = ["▲ Guaranteed", "△ At a looser limit"].flatMap((opening, looser) => {
        const words = promises.filter((one) => one[1] === Boolean(looser)).map(([one]) => one);
        return words.length ? `${opening}: with 95% certainty, ${words.join(" and ")} here.` : [];
      });
      promise.textContent = sentences.join(" ") || "Observed on these items only. Nothing is guaranteed at this threshold.";
    }

    root.append(
      make("div", { className: "tk-controls" },
        make("label", { hidden: tracks.length < 2 }, "Model", models),
        make("div", { className: "tk-track" }, make("label", {}, "Least probability at which an answer is kept", range), marks)),
      figures, promise);
    root.hidden = false;
    pick();
  }

  document.querySelectorAll(".tk-slider").forEach(slider);
})();
