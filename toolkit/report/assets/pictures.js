// Shows one of a topic's pictures at a time. Without this script, and in print, all are shown.
(() => {
  const make = window.toolkitMake;

  for (const root of document.querySelectorAll(".tk-pictures:has(> :nth-child(2))")) {
    const pictures = [...root.children];
    const buttons = pictures.map(({ dataset }, at) => make("button", { onclick: () => show(at) }, dataset.choice));
    function show(chosen) {
      pictures.forEach((picture, at) => picture.classList.toggle("tk-elsewhere", at !== chosen));
      buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
    }
    root.prepend(make("div", { className: "tk-switch", role: "group", ariaLabel: "Plot" }, buttons));
    show(0);
  }
})();
