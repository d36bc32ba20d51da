// A timeline for each identity and each false track, under a ruler with the mistakes in each frame.

const BAND = 14; // The height of one run's band, in pixels.
const BAND_GAP = 3;
const ROW_HEIGHT = RUN_COUNT === 1 ? 22 : 46;
const MARGIN = 6;
const SNAP = 4; // A click within so many pixels of an event shows that event.
const FEWEST_STEPS = 20;

const total = (identity, name) => sum(identity.counts.map((counts) => counts[name]));
const bandTop = (run) => (ROW_HEIGHT - RUN_COUNT * (BAND + BAND_GAP) + BAND_GAP) / 2 + run * (BAND + BAND_GAP);

class Timelines {
  /** `show({step, subject, event})` answers a click. Whatever it leaves out stays as it is. */
  constructor(show) {
    this.show = show;
    this.ruler = byId("ruler").querySelector("canvas");
    this.list = new LongList(byId("rows"), ROW_HEIGHT, (subject) => this.row(subject), (subject, click) => this.pick(subject, click));
    byId("row-order").addEventListener("change", () => this.sort());
    new ResizeObserver(() => this.sequence && this.zoom(1)).observe(this.list.box);
    for (const type of ["pointerdown", "pointermove"]) {
      this.ruler.addEventListener(type, (pointer) => {
        if (pointer.buttons !== 1) return;
        this.ruler.setPointerCapture(pointer.pointerId);
        show({ step: this.stepAt(pointer.offsetX) });
      });
    }
  }

  open(sequence) {
    this.sequence = sequence;
    this.first = 0;
    this.span = sequence.frames.length;
    this.step = 0;
    this.drawRuler();
    this.sort();
  }

  sort() {
    const order = byId("row-order").value;
    const identities = [...this.sequence.identities];
    if (order !== "id") {
      const weight = (identity) => (order === "differing" ? identity.differing : total(identity, order));
      identities.sort((a, b) => weight(b) - weight(a) || total(b, "switches") - total(a, "switches"));
    }
    const falseTracks = this.sequence.falseTracks.toSorted((a, b) => b.events[0].boxes - a.events[0].boxes);
    this.list.setItems(identities.concat(falseTracks));
  }

  /** Moves the playhead, and pages on if that leaves the steps in view. */
  moveTo(step) {
    this.step = step;
    if (step < this.first || step >= this.first + this.span) this.zoom(1);
    else this.placePlayhead();
  }

  /** Centres the view on the playhead, with `factor` times fewer steps in it. */
  zoom(factor) {
    const count = this.sequence.frames.length;
    this.span = Math.min(count, Math.max(FEWEST_STEPS, Math.round(this.span / factor)));
    this.first = clamp(this.step - Math.floor(this.span / 2), 0, count - this.span);
    this.drawRuler();
    this.list.redraw();
  }

  /** The left edge of a step. */
  x(step) {
    return MARGIN + ((step - this.first) / this.span) * (this.width - 2 * MARGIN);
  }

  stepAt(x) {
    const share = (x - MARGIN) / (this.width - 2 * MARGIN);
    return this.first + clamp(Math.floor(share * this.span), 0, this.span - 1);
  }

  placePlayhead() {
    byId("playhead").style.left = `${this.ruler.offsetLeft + this.x(this.step + 0.5)}px`;
  }

  pick(subject, click) {
    if (click.target.tagName !== "CANVAS") return this.show(firstMoment(subject));
    const step = this.stepAt(click.offsetX);
    const run = Math.floor((click.offsetY / ROW_HEIGHT) * RUN_COUNT);
    const distance = (event) => Math.abs(this.x(event.step) - click.offsetX);
    const isNear = (event) => event.run === run && (event.step === step || (distance(event) <= SNAP && !this.isRoomy()));
    const [event] = subject.events.filter(isNear).sort((a, b) => a.kind - b.kind || distance(a) - distance(b));
    this.show({ subject, event: event ?? null, step: event?.step ?? step });
  }

  /** Whether a step is wide enough to be clicked by itself. */
  isRoomy() {
    return this.x(1) - this.x(0) > 2 * SNAP;
  }

  row(subject) {
    const canvas = element("canvas", "");
    canvas.style.width = `${this.width}px`;
    const context = freshContext(canvas, this.width, ROW_HEIGHT);
    if (subject.isTrue) this.drawIdentity(context, subject);
    else this.drawFalseTrack(context, subject);
    return element("div", "", subject.isTrue ? identityLabel(subject) : falseTrackLabel(subject), canvas);
  }

  drawIdentity(context, identity) {
    if (RUN_COUNT > 1) this.drawDifferences(context, identity);
    this.sequence.runs.forEach((run, number) => {
      const top = bandTop(number);
      const given = (row) => (run.given[row] === UNSCORED ? null : run.given[row]);
      const all = stretches(identity, given, (step) => run.ends[step]);
      for (const { value, start, stop } of all.filter(({ value }) => value !== MISSED)) {
        this.drawBand(context, start, stop, top, run.colour(value), run.trackIds[value]);
      }
      for (const { start, stop } of all.filter(({ value }) => value === MISSED)) {
        this.drawBar(context, start, stop, top + BAND / 2 - 2, 4, INK.mistake);
      }
    });
    for (const { kind, step, run } of identity.events) {
      if (kind !== Kind.ID_SWITCH) continue;
      context.fillStyle = INK.dark;
      context.fillRect(this.x(step) - 2, bandTop(run) - 1, 4, BAND + 2);
      context.fillStyle = INK.mark;
      context.fillRect(this.x(step) - 1, bandTop(run) - 2, 2, BAND + 4);
    }
  }

  drawDifferences(context, identity) {
    const { truth, runs } = this.sequence;
    const differs = (row) => (runs.some((run) => run.given[row] === UNSCORED) ? null : truth.difference[row] > 0);
    const end = (step) => Math.max(...runs.map((run) => run.ends[step]));
    for (const { start, stop } of stretches(identity, differs, end).filter(({ value }) => value)) {
      this.drawBar(context, start, stop, 3, ROW_HEIGHT - 6, INK.mark);
      this.drawBar(context, start, stop, 4, ROW_HEIGHT - 8, INK.differing);
    }
  }

  drawFalseTrack(context, subject) {
    const run = this.sequence.runs[subject.run];
    const isFalse = (row) => (run.results.state[row] === State.FALSE ? true : null);
    for (const { start, stop } of stretches(subject, isFalse, (step) => run.ends[step])) {
      this.drawBand(context, start, stop, bandTop(subject.run), INK.mistake, subject.id);
    }
  }

  drawBand(context, start, stop, top, colour, label) {
    this.drawBar(context, start, stop, top, BAND, colour);
    const left = Math.max(0, this.x(start));
    const room = this.x(stop) - left - 7;
    if (room > 0 && context.measureText(label).width < room) {
      context.fillStyle = INK.dark;
      context.fillText(label, left + 5, top + BAND / 2 + 0.5);
    }
  }

  drawBar(context, start, stop, top, height, colour) {
    context.fillStyle = colour;
    context.fillRect(this.x(start), top, Math.max(1, this.x(stop) - this.x(start)), height);
  }

  drawRuler() {
    const width = Math.max(2 * MARGIN + 1, this.list.box.clientWidth - this.ruler.offsetLeft);
    const height = this.ruler.clientHeight;
    const { runs, frames } = this.sequence;
    this.width = width;
    this.ruler.style.width = `${width}px`;
    const context = freshContext(this.ruler, width, height);
    const chartHeight = (height - 18) / RUN_COUNT;
    const columns = runs.map((run) => this.mistakeColumns(run));
    const tallest = columns.flat().reduce((most, column) => Math.max(most, column.mistakes), 1);
    columns.forEach((own, run) => {
      for (const { start, stop, mistakes, switches } of own) {
        const barHeight = ((chartHeight - 6) * mistakes) / tallest;
        this.drawBar(context, start, stop, (run + 1) * chartHeight - barHeight, barHeight, INK.chart);
        if (switches) this.drawBar(context, start, start, run * chartHeight + 1, 4, INK.mark);
      }
    });

    const firstFrame = frames[this.first];
    const lastFrame = frames[this.first + this.span - 1];
    const interval = roundInterval(((lastFrame - firstFrame) * 90) / width);
    context.fillStyle = INK.muted;
    const ticks = new Set([this.first]);
    for (let frame = Math.ceil(firstFrame / interval + 0.4) * interval; frame <= lastFrame; frame += interval) {
      ticks.add(this.sequence.stepOf(frame));
    }
    for (const step of ticks) {
      context.fillRect(this.x(step + 0.5), height - 16, 1, 16);
      context.fillText(frames[step], this.x(step + 0.5) + 4, height - 8);
    }
    this.placePlayhead();
  }

  /** The most misses and false positives of any frame, and the id switches, in columns at least a pixel wide. */
  mistakeColumns(run) {
    const stepsAColumn = Math.ceil(this.span / Math.max(1, this.width));
    const columns = [];
    for (let start = this.first; start < this.first + this.span; start += stepsAColumn) {
      const column = { start, stop: start, mistakes: 0, switches: 0 };
      for (let step = start; step < Math.min(start + stepsAColumn, this.first + this.span); step++) {
        if (!run.scored[step]) continue;
        column.stop = run.ends[step];
        column.mistakes = Math.max(column.mistakes, run.missed[step] + run.false[step]);
        column.switches += run.switches[step];
      }
      columns.push(column);
    }
    return columns;
  }
}

/** A subject at its first id switch or, without one, at its longest mistake. */
function firstMoment(subject) {
  const events = subject.events.toSorted((a, b) => b.isOwn - a.isOwn || b.boxes - a.boxes);
  const event = events.find(({ kind, isOwn }) => kind === Kind.ID_SWITCH && isOwn === events[0].isOwn) ?? events[0];
  return { subject, event: event ?? null, step: event?.step ?? subject.table.step[subject.start] };
}

/** The unbroken spans of steps over which a subject's rows have one value. Rows whose value is null are left out. */
function stretches({ table, start, stop }, valueOf, endOf) {
  const found = [];
  let last = null;
  for (let row = start; row < stop; row++) {
    const value = valueOf(row);
    const step = table.step[row];
    if (value === null) continue;
    if (last?.value !== value || last.stop < step) {
      last = { value, start: step };
      found.push(last);
    }
    last.stop = endOf(step);
  }
  return found;
}

/** The least of 1, 2, 5, 10, 20 and so on that is no less than `least`. */
function roundInterval(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((interval) => interval >= least);
}

function identityLabel(identity) {
  const cells = identity.counts.flatMap((counts, run) => {
    const name = run === 0 ? [element("b", "", identity.id), " ", element("small", "", identity.className)] : [];
    const letter = RUN_COUNT > 1 ? LETTERS[run] : "";
    const numbers = [counts.lost, counts.switches, counts.fragments, counts.missed];
    return [
      element("span", "who", element("span", "", ...name), element("small", "", letter)),
      ...numbers.map((number) => element("span", number ? "" : "zero", grouped(number))),
    ];
  });
  return element("div", "label", ...cells);
}

function falseTrackLabel({ id, run, events }) {
  const name = RUN_COUNT > 1 ? `${LETTERS[run]}'s false track ` : "False track ";
  const who = element("span", "", name, element("b", "", id));
  return element("div", "label", element("span", "who wide", who, counted(events[0].boxes, "box", "boxes")));
}
