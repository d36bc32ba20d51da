// The keys and buttons, and the start.

let playback = null;

/** At the footage's own pace. Frames are skipped if they cannot be drawn in time. */
function playOrPause() {
  const { sequence } = state;
  if (playback || !sequence) return pause();
  const lastStep = sequence.frames.length - 1;
  let step = state.step === lastStep ? 0 : state.step;
  const start = performance.now() / 1000 - sequence.time(step);
  byId("play").textContent = "Pause";
  playback = setInterval(() => {
    while (step < lastStep && sequence.time(step + 1) <= performance.now() / 1000 - start) step++;
    if (step !== state.step) show({ step });
    if (step === lastStep) pause();
  }, 10);
}

function pause() {
  clearInterval(playback);
  playback = null;
  byId("play").textContent = "Play";
}

const stepBy = (steps) => showAndPause({ step: state.step + steps });

function showEvent(event) {
  if (event) showAndPause(momentOf(event));
}

function moveInList(direction) {
  if (document.activeElement === events.list.box) return showEvent(events.neighbour(direction, state.step));
  const { items, selected } = timelines.list;
  const subject = items[Math.max(0, selected + direction)];
  if (subject) showAndPause(firstMoment(subject));
}

const KEYS = {
  ArrowLeft: ({ shiftKey }) => stepBy(shiftKey ? -10 : -1),
  ArrowRight: ({ shiftKey }) => stepBy(shiftKey ? 10 : 1),
  ArrowUp: () => moveInList(-1),
  ArrowDown: () => moveInList(1),
  Home: () => stepBy(-Infinity),
  End: () => stepBy(Infinity),
  Escape: () => show({ subject: null, event: null }),
  " ": playOrPause,
  ",": () => showEvent(state.subject?.events.findLast((event) => event.step < state.step)),
  ".": () => showEvent(state.subject?.events.find((event) => event.step > state.step)),
  p: () => showEvent(events.neighbour(-1, state.step)),
  n: () => showEvent(events.neighbour(1, state.step)),
  z: () => show({ closeUp: !state.closeUp }),
  b: () => show({ showBoxes: !state.showBoxes }),
  "-": () => timelines.zoom(1 / 2),
  "+": () => timelines.zoom(2),
  "=": () => timelines.zoom(2),
};
const PAGE_KEYS = {
  "[": () => openSequence(byId("sequence").selectedIndex - 1),
  "]": () => openSequence(byId("sequence").selectedIndex + 1),
  "?": () => byId("keys").showModal(),
};
const CONTROLS_OWN_KEYS = { BUTTON: [" "], SELECT: [" ", "ArrowUp", "ArrowDown", "Home", "End"] };

addEventListener("keydown", (press) => {
  const key = press.key.length === 1 ? press.key.toLowerCase() : press.key;
  const { tagName } = press.target;
  const isShortcut = (press.ctrlKey || press.metaKey || press.altKey) && !press.getModifierState("AltGraph");
  const isControls = tagName === "INPUT" || CONTROLS_OWN_KEYS[tagName]?.includes(key);
  const action = PAGE_KEYS[key] ?? (state.sequence && KEYS[key]);
  if (!action || isShortcut || isControls || document.querySelector("dialog[open]")) return;
  press.preventDefault();
  action(press);
});

const BUTTONS = {
  back: () => stepBy(-1),
  forward: () => stepBy(1),
  play: playOrPause,
  "close-up": KEYS.z,
  boxes: KEYS.b,
  "zoom-out": KEYS["-"],
  "zoom-in": KEYS["+"],
  "show-keys": PAGE_KEYS["?"],
  "show-scores": () => byId("scores").showModal(),
};
for (const [id, action] of Object.entries(BUTTONS)) byId(id).addEventListener("click", action);
for (const link of byId("scores").querySelectorAll(".link")) {
  link.addEventListener("click", () => {
    byId("scores").close();
    openSequence(Number(link.value));
  });
}
byId("sequence").addEventListener("change", ({ target }) => openSequence(target.selectedIndex));
byId("frame").addEventListener("change", ({ target }) => {
  showAndPause({ step: state.sequence.stepOf(target.valueAsNumber) });
  byId("rows").focus({ preventScroll: true });
});
// A button that the mouse presses does not take the focus, so that the space bar still plays.
addEventListener("mousedown", (press) => press.target.closest("main button") && press.preventDefault());
addEventListener("hashchange", openAddress);
new ResizeObserver(() => state.sequence && redraw()).observe(byId("panels"));
openAddress();
