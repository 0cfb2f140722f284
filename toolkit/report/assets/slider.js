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
    const tile = (name, value) => make("div", {}, make("dt", {}, name), make("dd", {}, make("strong", {}, value)));

    function pick() {
      const { stops } = tracks[models.value];
      const guaranteed = [...stops.keys()].filter((at) => stops[at][4]);
      range.max = stops.length - 1;
      range.value = guaranteed[0] ?? 0;
      marks.replaceChildren(...guaranteed.map((at) => make("button", {
        style: `left:${(100 * at) / Math.max(1, stops.length - 1)}%`,
        ariaLabel: `Go to the guaranteed threshold ${stops[at][0]}`,
        onclick: () => { range.value = at; show(); },
      }, "▲")));
      show();
    }

    function show() {
      const { model, baseline, stops } = tracks[models.value];
      const [threshold, coverage, error, cost, guaranteed] = stops[range.value];
      range.ariaValueText = String(threshold);
      figures.replaceChildren(
        tile("probabilities[choice] from", String(threshold)),
        tile(`Answered by ${model}`, coverage),
        tile("Error among those", error),
        tile(baseline ? `USD per 1,000, with ${baseline} for the rest` : "USD per 1,000", cost),
      );
      promise.textContent = guaranteed
        ? `▲ Guaranteed: with 95% certainty, ${guaranteed} here.`
        : "Observed on these items only. Nothing is guaranteed at this threshold.";
    }

    root.append(
      make("div", { className: "tk-controls" },
        make("label", { hidden: tracks.length < 2 }, "Model", models),
        make("div", { className: "tk-track" }, make("label", {}, "Threshold for keeping an answer", range), marks)),
      figures, promise);
    root.hidden = false;
    pick();
  }

  document.querySelectorAll(".tk-slider").forEach(slider);
})();
