// What is shown: the sequence, the frame and the selection.

const state = { sequence: null, step: 0, subject: null, event: null, closeUp: true, showBoxes: true };
const viewer = new Viewer((subject) => show({ subject, event: null }));
const timelines = new Timelines(showAndPause);
const events = new Events(showAndPause);
let openClip = { number: null, clip: null };
let addressTimer = null;

/** Changes some of the `state`, and shows it. */
function show(changes) {
  if (!state.sequence) return;
  Object.assign(state, changes);
  const { sequence } = state;
  state.step = clamp(state.step, 0, sequence.frames.length - 1);
  if ("subject" in changes) timelines.list.select(state.subject);
  if ("event" in changes) events.list.select(state.event);
  timelines.moveTo(state.step);
  byId("frame").value = sequence.frames[state.step];
  byId("time").textContent = `${sequence.time(state.step).toFixed(2)} s`;
  byId("status").textContent = statusText(state);
  byId("status").title = byId("status").textContent;
  byId("close-up").ariaPressed = String(state.closeUp);
  byId("boxes").ariaPressed = String(state.showBoxes);
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, 300);
  redraw();
}

function showAndPause(changes) {
  pause();
  show(changes);
}

let isDrawing = false;
let isStale = false;

/** Boxes are drawn once their image is there. Whatever is asked for meanwhile is drawn next, once. */
async function redraw() {
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  byId("viewer").ariaBusy = "true";
  while (isStale && state.sequence) {
    isStale = false;
    const moment = { ...state };
    viewer.draw(moment, await moment.sequence.clip?.picture(moment.sequence.frames[moment.step]));
  }
  byId("viewer").ariaBusy = "false";
  isDrawing = false;
  decodeNeighbours();
}

/** While nothing else is asked for, the frames that an arrow key would show are made ready. */
async function decodeNeighbours() {
  const { sequence, step } = state;
  for (const offset of playback ? [] : [1, -1]) {
    if (state.step !== step || state.sequence !== sequence) return;
    await sequence?.clip?.picture(sequence.frames[step + offset] ?? 0);
  }
}

function statusText({ sequence, step, subject }) {
  if (!subject) return "Click a timeline, an event or a box.";
  const row = sequence.rowOf(subject, step);
  if (!subject.isTrue) {
    const name = RUN_COUNT > 1 ? `${LETTERS[subject.run]}'s id ${subject.id}` : `Id ${subject.id}`;
    const states = {
      [State.MATCHED]: "matches a true box",
      [State.FALSE]: "is false",
      [State.REMOVED]: "is not scored",
    };
    return `${name} ${row < 0 ? "has no box here" : states[subject.table.state[row]]}.`;
  }
  if (row < 0) return `True ${subject.id} has no scored box here.`;
  const fates = sequence.runs.map((run, number) => {
    const fate = fateText(
      run,
      run.given[row],
      subject.events.filter((each) => each.step === step && each.run === number),
    );
    return RUN_COUNT > 1 ? `${fate} in ${LETTERS[number]}` : fate;
  });
  return `True ${subject.id} ${fates.join(", and ")}.`;
}

function fateText(run, track, eventsHere) {
  if (track === MISSED) return "is missed";
  if (track === UNSCORED) return "is not scored";
  const idSwitch = eventsHere.find(({ kind }) => kind === Kind.ID_SWITCH);
  if (idSwitch) return `switches from id ${run.trackIds[idSwitch.previous]} to ${run.trackIds[track]}`;
  if (eventsHere.length) return `is back as id ${run.trackIds[track]}`;
  return `has id ${run.trackIds[track]}`;
}

async function openSequence(number, address = new URLSearchParams()) {
  const chapter = CONTENTS.sequences[number];
  if (!chapter) return;
  pause();
  state.sequence = null;
  byId("viewer").ariaBusy = "true";
  byId("sequence").selectedIndex = number;
  [...byId("figures").tBodies].forEach((body, place) => (body.hidden = place !== number));
  document.querySelector("main").hidden = !chapter.blob;
  byId("message").hidden = Boolean(chapter.blob);
  byId("message").textContent = chapter.message;
  if (!chapter.blob) return;

  const unpacked = await unpack(chapter.blob);
  if (byId("sequence").selectedIndex !== number) return;
  const sequence = new Sequence(unpacked, clipOf(chapter));
  state.sequence = sequence;
  timelines.open(sequence);
  events.open(sequence);
  const [worst] = timelines.list.items;
  let step = worst ? firstMoment(worst).step : 0;
  if (address.has("frame")) step = sequence.stepOf(Number(address.get("frame")));
  show({ step, subject: sequence.identities.find(({ id }) => id === address.get("true")) ?? null, event: null });
}

/** Only the clip in use is kept, since a browser allows a page few decoders. */
function clipOf({ clip }) {
  if (clip !== openClip.number) {
    openClip.clip?.close();
    openClip = { number: clip, clip: clip === null ? null : new Clip(CONTENTS.clips[clip]) };
  }
  return openClip.clip;
}

/** The address names the moment, so that it can be passed on. */
function writeAddress() {
  if (!state.sequence) return;
  const sequence = CONTENTS.sequences[byId("sequence").selectedIndex].name;
  const address = new URLSearchParams({ sequence, frame: state.sequence.frames[state.step] });
  if (state.subject?.isTrue) address.set("true", state.subject.id);
  history.replaceState(null, "", `#${address}`);
}

function openAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const number = CONTENTS.sequences.findIndex(({ name }) => name === address.get("sequence"));
  openSequence(Math.max(0, number), address);
}
