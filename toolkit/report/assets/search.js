// Two mends to the theme's search.
(() => {
  document.querySelector(".md-search")?.setAttribute("aria-label", "Search");

  // It takes a leading dash to mean "without", so it would find no --flag.
  const send = Worker.prototype.postMessage;
  Worker.prototype.postMessage = function (message, ...rest) {
    const isQuery = typeof message?.data === "string" && /(^|\s)--\w/.test(message.data);
    const plain = isQuery ? { ...message, data: message.data.replace(/(^|\s)--/g, "$1") } : message;
    return send.call(this, plain, ...rest);
  };
})();
