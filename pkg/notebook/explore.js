// Sends the sliders in the element with this id to explore.go. Each message
// holds the whole state, so a lost one is made good by the next.
(id) => {
  const panel = document.getElementById(id);
  if (!panel || panel.dataset.started) return;
  panel.dataset.started = "yes";
  const sliders = [...panel.querySelectorAll("input")];
  let serial = 0;
  let done = false;

  const send = () => globalThis.gonb_comm?.send("/" + id, JSON.stringify({
    Serial: ++serial,
    Positions: sliders.map((slider) => Number(slider.value)),
    Done: done,
  }));
  const finish = () => {
    done = true;
    send();
  };
  // A waiting cell shows [*], and cannot start before this one ends.
  const cellIsWaiting = () => [...panel.closest(".jp-Notebook")?.querySelectorAll(".jp-InputPrompt") ?? []]
    .some((prompt) => prompt.textContent.includes("*") && !prompt.closest(".jp-Cell").contains(panel));
  const timer = setInterval(() => {
    done ||= !panel.isConnected || cellIsWaiting();
    send();
    if (!panel.isConnected) clearInterval(timer);
  }, 250);

  for (const slider of sliders) {
    const stops = slider.dataset.stops.split(" ");
    slider.addEventListener("input", () => {
      slider.nextElementSibling.textContent = stops[slider.value];
      send();
    });
    // JupyterLab would otherwise keep the arrow keys for itself.
    slider.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      event.stopPropagation();
      slider.value = Number(slider.value) + step;
      slider.dispatchEvent(new Event("input", { bubbles: true }));
    });
  }
  panel.querySelector("button").addEventListener("click", finish);
  addEventListener("pagehide", finish, { once: true });
  send();
}
