// Puts the controls into the element with this id, and sends their state to
// explore.go. Each message holds the whole state, so a lost one is made good by
// the next.
(id, kernel, controls) => {
  const panel = document.getElementById(id);
  const cell = panel?.closest(".jp-Cell");
  if (!cell || panel.dataset.state) return;

  // A cell shows [*] while it runs or waits to. After a restart or a reload it does not.
  const isBusy = (cell) => cell.querySelector(".jp-InputPrompt")?.textContent.includes("*");
  const anotherWaits = () => [...cell.closest(".jp-Notebook").querySelectorAll(".jp-Cell")]
    .some((other) => other !== cell && isBusy(other));
  const stop = () => {
    panel.dataset.state = "stopped";
    panel.textContent = "These sliders have stopped. Run the cell again to drag them.";
  };
  if (!isBusy(cell)) return stop();

  panel.innerHTML = controls;
  const sliders = [...panel.querySelectorAll("input")];
  const positions = () => sliders.map((slider) => Number(slider.value));

  // GoNB's own socket, gonb_comm, is one to a page and closes when another
  // notebook opens its own. So each set of sliders has a socket to its kernel.
  const { baseUrl } = JSON.parse(document.getElementById("jupyter-config-data").textContent);
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}${baseUrl}api/kernels/${kernel}/channels?session_id=${id}`);
  let serial = 0;
  let comm = null;
  let done = false;
  const post = (type, content) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify({
    channel: "shell", header: { msg_id: `${id}-${++serial}`, msg_type: type }, parent_header: {}, metadata: {}, content,
  }));
  const send = () => comm
    ? post("comm_msg", { comm_id: comm, data: { address: "/" + id, value: JSON.stringify({ Serial: serial + 1, Positions: positions(), Done: done }) } })
    : post("comm_open", { comm_id: id, target_name: "gonb_comm", kernel_id: kernel, data: {} });
  socket.onopen = send;
  // GoNB listens only to the channel that it acknowledged last, whoever opened it.
  socket.onmessage = (event) => {
    const { content } = JSON.parse(event.data);
    if (content?.data?.address !== "#comm_open_ack") return;
    comm = content.comm_id;
    send();
  };

  // The result is grey until it is about the positions that the sliders show.
  const compare = () => {
    const shown = [...cell.querySelectorAll("[data-positions]")];
    const current = shown.every((result) => result.dataset.positions === positions().join(" "));
    panel.dataset.state = comm && current ? "current" : "behind";
  };
  const results = new MutationObserver(compare);
  results.observe(cell, { childList: true, subtree: true });

  const finish = () => {
    done = true;
    send();
  };
  const timer = setInterval(() => {
    if (panel.isConnected && isBusy(cell) && socket.readyState !== WebSocket.CLOSED) {
      done ||= anotherWaits(); // It cannot start before this one ends.
      send();
      return compare();
    }
    finish();
    clearInterval(timer);
    results.disconnect();
    socket.close();
    stop();
  }, 250);

  for (const slider of sliders) {
    const stops = slider.dataset.stops.split(" ");
    slider.addEventListener("input", () => {
      slider.nextElementSibling.textContent = stops[slider.value];
      compare();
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
  compare();
}
