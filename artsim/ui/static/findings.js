// The wipe slider, the crop box, and opening or scrolling to `data-reveal` elements.
(() => {
  window.artsim = {
    saveFile(href, download) {
      Object.assign(document.createElement("a"), { href, download }).click();
    },
  };

  const EDGES = ["left", "top", "right", "bottom"];
  const getSlider = (head, edge) => head.querySelector(`.edges [name=${edge}]`);

  function setCrop(head, [x0, y0, x1, y1]) {
    const box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
    EDGES.forEach((edge, index) => {
      getSlider(head, edge).value = box[index];
      head.querySelector(".canvas").style.setProperty(`--${edge}`, `${box[index]}%`);
    });
    head.querySelector(".crop button").dataset.action = `crop:${box.map((edge) => edge / 100)}`;
  }

  document.addEventListener("input", ({ target }) => {
    target.closest(".wipe")?.style.setProperty("--wipe-position", `${target.value}%`);
    const head = target.closest(".edges")?.closest(".head");
    if (head) setCrop(head, EDGES.map((edge) => Number(getSlider(head, edge).value)));
  });

  document.addEventListener("pointerdown", (downEvent) => {
    const canvas = downEvent.target.closest?.(".head:has(.crop[open]) .canvas");
    if (!canvas) return;
    downEvent.preventDefault();
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const getPercentPosition = ({ clientX, clientY }) =>
      [(clientX - left) / width, (clientY - top) / height].map((fraction) =>
        Math.min(100, Math.max(0, 100 * fraction)),
      );
    canvas.setPointerCapture(downEvent.pointerId);
    canvas.ondragstart = () => false;
    canvas.onpointermove = (moveEvent) =>
      setCrop(canvas.closest(".head"), [...getPercentPosition(downEvent), ...getPercentPosition(moveEvent)]);
    canvas.onlostpointercapture = () => (canvas.onpointermove = null);
  });

  // Gradio patches elements in place, so detect new content by a changed `data-reveal` value.
  new MutationObserver(() => {
    for (const element of document.querySelectorAll("[data-reveal]")) {
      if (element.lastRevealId === element.dataset.reveal) continue;
      element.lastRevealId = element.dataset.reveal;
      for (const input of element.querySelectorAll("input")) input.value = input.defaultValue;
      if (element.showModal) element.showModal();
      else if (element.getBoundingClientRect().top > 0.6 * innerHeight) {
        element.tabIndex = -1;
        element.focus({ preventScroll: true });
        element.scrollIntoView({ behavior: "smooth" });
      }
    }
  }).observe(document, { subtree: true, childList: true, attributeFilter: ["data-reveal"] });
})();
