// The frame with its boxes, in a panel for each run. The panels share one view.

const STROKES = {
  true: { colour: INK.mark, width: 1, dash: [4, 3] },
  missed: { colour: INK.mistake, width: 2, dash: [6, 3] },
  tracked: { width: 1.5, dash: [] },
  false: { colour: INK.mistake, width: 2, dash: [], fill: "#ff546830" },
  removed: { colour: INK.muted, width: 1, dash: [1, 2] },
};
const CLOSE_UP_SHARE = 0.35; // Of the panel, that the selected box fills.
const MOST_ZOOM = 5;
const LEAST_LABELLED = 28; // Pixels across. A narrower box is labelled only if it is selected or has just switched.

class Viewer {
  /** `pick(subject)` answers a click on a box, or with null on none. */
  constructor(pick) {
    this.panels = [...byId("panels").children];
    this.view = null;
    this.drawn = this.panels.map(() => []);
    this.panels.forEach((panel, run) => {
      panel.querySelector("canvas").addEventListener("click", (click) => pick(this.subjectAt(run, click)));
    });
  }

  draw({ sequence, step, subject, closeUp, showBoxes }, picture) {
    const { clientWidth: width, clientHeight: height } = this.panels[0];
    this.aim(sequence, step, closeUp ? subject : null, width, height);
    this.panels.forEach((panel, run) => {
      const context = freshContext(panel.querySelector("canvas"), width, height);
      const [left, top, right, bottom] = this.onScreen(sequence.extent);
      context.fillStyle = "#161b22";
      context.fillRect(left, top, right - left, bottom - top);
      if (picture) context.drawImage(picture, left, top, right - left, bottom - top);
      this.drawn[run] = showBoxes ? shapesAt(sequence, run, step, subject) : [];
      this.drawShapes(context, this.drawn[run]);
      panel.querySelector(".tally").textContent = tallyText(sequence, run, step, picture);
    });
  }

  /** Without a subject, the whole frame. With one, the view holds still until its box nears an edge. */
  aim(sequence, step, subject, width, height) {
    const [left, top, right, bottom] = sequence.extent;
    const fit = Math.min(width / (right - left), height / (bottom - top));
    const row = subject ? sequence.rowOf(subject, step) : -1;
    let view = this.view;
    if (!subject || view?.subject !== subject || view.width !== width || view.height !== height) {
      view = { subject: null, scale: fit, x: (left + right) / 2, y: (top + bottom) / 2, width, height };
    }
    if (row >= 0) {
      const box = sequence.box(subject.table, row);
      const filling = CLOSE_UP_SHARE * Math.min(width / (box[2] - box[0]), height / (box[3] - box[1]));
      const wanted = clamp(filling, fit, MOST_ZOOM * fit);
      const isKept = view.subject === subject && Math.abs(step - view.step) <= 10;
      const scale = isKept ? clamp(view.scale, wanted / 1.5, wanted * 1.5) : wanted;
      const slack = isKept ? 0.15 / scale : 0;
      const x = follow(view.x, (box[0] + box[2]) / 2, slack * width);
      const y = follow(view.y, (box[1] + box[3]) / 2, slack * height);
      const centre = { x: within(x, left, right, width / scale), y: within(y, top, bottom, height / scale) };
      view = { subject, step, scale, ...centre, width, height };
    }
    this.view = view;
  }

  onScreen([left, top, right, bottom]) {
    const { x, y, scale, width, height } = this.view;
    const across = (value) => (value - x) * scale + width / 2;
    const down = (value) => (value - y) * scale + height / 2;
    return [across(left), down(top), across(right), down(bottom)];
  }

  drawShapes(context, shapes) {
    shapes.sort((a, b) => Boolean(a.isSwitch) - Boolean(b.isSwitch));
    const selected = shapes.filter((shape) => shape.isSelected).reverse(); // The true box on top.
    context.globalAlpha = selected.length ? 0.75 : 1;
    for (const layer of [shapes.filter((shape) => !shape.isSelected), selected]) {
      layer.forEach((shape) => drawBox(context, this.onScreen(shape.box), shape));
      layer.forEach((shape) => drawLabel(context, this.onScreen(shape.box), shape));
      context.globalAlpha = 1;
    }
  }

  /** That of the smallest box under the pointer. */
  subjectAt(run, { offsetX, offsetY }) {
    const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
    const under = this.drawn[run].filter(({ box }) => {
      const [left, top, right, bottom] = this.onScreen(box);
      return left <= offsetX && offsetX <= right && top <= offsetY && offsetY <= bottom;
    });
    return under.sort((a, b) => area(a) - area(b))[0]?.subject() ?? null;
  }
}

const follow = (centre, target, slack) => clamp(centre, target - slack, target + slack);

/** The nearest centre at which a view of this size shows nothing beyond the picture, if it can. */
function within(centre, least, most, size) {
  return size >= most - least ? (least + most) / 2 : clamp(centre, least + size / 2, most - size / 2);
}

/** What one run's panel shows at a step: true boxes, and then results. */
function shapesAt(sequence, runNumber, step, selection) {
  const run = sequence.runs[runNumber];
  const shapes = [];
  const identityOfTrack = new Map();
  for (const row of sequence.truthAt(step)) {
    const identity = sequence.identityOf(row);
    const isSelected = identity === selection;
    identityOfTrack.set(run.given[row], identity);
    shapes.push({
      ...(run.given[row] === MISSED ? STROKES.missed : STROKES.true),
      box: sequence.box(sequence.truth, row),
      label: isSelected ? `true ${identity.id}` : "",
      isBelow: true,
      isSelected,
      subject: () => identity,
    });
  }
  for (const row of run.resultsAt(step)) {
    const track = run.results.track[row];
    const state = run.results.state[row];
    const identity = state === State.MATCHED ? identityOfTrack.get(track) : null;
    const isThisSwitch = (event) => event.kind === Kind.ID_SWITCH && event.step === step && event.run === runNumber;
    const idSwitch = run.switches[step] ? identity?.events.find(isThisSwitch) : null;
    const isThisTrack = selection?.run === runNumber && selection.track === track;
    shapes.push({
      ...resultStroke(state, run.colour(track)),
      box: sequence.box(run.results, row),
      label: idSwitch ? `${run.trackIds[idSwitch.previous]} → ${run.trackIds[track]}` : run.trackIds[track],
      isSwitch: Boolean(idSwitch),
      isSelected: isThisTrack || (Boolean(identity) && identity === selection),
      subject: () => identity ?? sequence.trackSubject(runNumber, track),
    });
  }
  return shapes;
}

function resultStroke(state, colour) {
  if (state === State.FALSE) return STROKES.false;
  if (state === State.REMOVED) return STROKES.removed;
  return { ...STROKES.tracked, colour };
}

function drawBox(context, [left, top, right, bottom], { colour, width, dash, fill, isSelected }) {
  const rectangle = [left, top, right - left, bottom - top];
  const lineWidth = isSelected ? width + 1 : width;
  if (fill) {
    context.fillStyle = fill;
    context.fillRect(...rectangle);
  }
  context.setLineDash(dash);
  context.strokeStyle = "#00000070"; // An outline, so that the box shows on any background.
  context.lineWidth = lineWidth + 1.5;
  context.strokeRect(...rectangle);
  context.strokeStyle = colour;
  context.lineWidth = lineWidth;
  context.strokeRect(...rectangle);
}

function drawLabel(context, [left, top, right, bottom], { label, colour, isBelow, isSwitch, isSelected }) {
  if (!label || (right - left < LEAST_LABELLED && !isSelected && !isSwitch)) return;
  context.font = isSelected || isSwitch ? `bold ${FONT}` : FONT;
  const width = context.measureText(label).width + 6;
  const lowest = context.canvas.clientHeight - 14;
  const y = isSelected ? clamp(isBelow ? bottom + 1 : top - 14, 0, lowest) : top - 14;
  context.fillStyle = colour;
  context.fillRect(left - 1, y, width, 14);
  context.fillStyle = INK.dark;
  context.fillText(label, left + 2, y + 7.5);
}

function tallyText(sequence, runNumber, step, picture) {
  const run = sequence.runs[runNumber];
  if (!run.scored[step]) return "not scored on this frame";
  const parts = [`${run.missed[step]} missed`, `${run.false[step]} false`];
  if (run.switches[step]) parts.push(counted(run.switches[step], "id switch", "id switches"));
  if (!picture) parts.push(sequence.clip?.video.error ? "this browser cannot decode H.264 images" : "no image");
  return parts.join(" · ");
}
