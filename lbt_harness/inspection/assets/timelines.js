// A timeline for each identity and each false track.

const BAND = 14; // The height of one run's band, in pixels.
const BAND_GAP = 3;
const ROW_HEIGHT = RUN_COUNT === 1 ? 22 : 46;
const SNAP = 4; // A click within so many pixels of an event shows that event.

const total = (identity, name) => sum(identity.counts.map((counts) => counts[name]));
const bandTop = (run) => (ROW_HEIGHT - RUN_COUNT * (BAND + BAND_GAP) + BAND_GAP) / 2 + run * (BAND + BAND_GAP);

class Timelines {
  /** `show({step, subject, event})` answers a click. Whatever it leaves out stays as it is. */
  constructor(show) {
    this.show = show;
    this.ruler = new Ruler((step) => show({ step }));
    this.list = new LongList(byId("rows"), ROW_HEIGHT, this.row.bind(this), this.pick.bind(this));
    byId("row-order").addEventListener("change", () => this.sort());
    new ResizeObserver(() => this.sequence && this.zoom(1)).observe(this.list.box);
  }

  open(sequence) {
    this.sequence = sequence;
    this.ruler.open(sequence);
    this.sort();
  }

  /** Moves the playhead, and pages on if that leaves the steps in view. */
  moveTo(step) {
    this.ruler.moveTo(step);
    if (!this.ruler.isInView(step)) this.zoom(1);
  }

  zoom(factor) {
    this.ruler.zoom(factor);
    this.list.redraw();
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

  pick(subject, click) {
    if (click.target.tagName !== "CANVAS") return this.show(firstMoment(subject));
    const run = clamp(Math.floor((click.offsetY / ROW_HEIGHT) * RUN_COUNT), 0, RUN_COUNT - 1);
    const step = this.sequence.runs[run].drawnAt(this.ruler.stepAt(click.offsetX));
    const distance = (event) => Math.abs(this.ruler.x(event.step) - click.offsetX);
    const isNear = (event) =>
      event.run === run && (event.step === step || (distance(event) <= SNAP && !this.ruler.isRoomy()));
    const [event] = subject.events.filter(isNear).sort((a, b) => a.kind - b.kind || distance(a) - distance(b));
    this.show({ subject, event: event ?? null, step: event?.step ?? step });
  }

  row(subject) {
    const canvas = element("canvas", "");
    canvas.style.width = `${this.ruler.width}px`;
    const context = freshContext(canvas, this.ruler.width, ROW_HEIGHT);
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
        this.ruler.drawBar(context, start, stop, top + BAND / 2 - 2, 4, INK.mistake);
      }
    });
    for (const { kind, step, run } of identity.events) {
      if (kind !== Kind.ID_SWITCH) continue;
      context.fillStyle = INK.dark;
      context.fillRect(this.ruler.x(step) - 2, bandTop(run) - 1, 4, BAND + 2);
      context.fillStyle = INK.mark;
      context.fillRect(this.ruler.x(step) - 1, bandTop(run) - 2, 2, BAND + 4);
    }
  }

  drawDifferences(context, identity) {
    const { truth, runs } = this.sequence;
    const differs = (row) => (runs.some((run) => run.given[row] === UNSCORED) ? null : truth.difference[row] > 0);
    const end = (step) => Math.max(...runs.map((run) => run.ends[step]));
    for (const { start, stop } of stretches(identity, differs, end).filter(({ value }) => value)) {
      this.ruler.drawBar(context, start, stop, 3, ROW_HEIGHT - 6, INK.mark);
      this.ruler.drawBar(context, start, stop, 4, ROW_HEIGHT - 8, INK.differing);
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
    this.ruler.drawBar(context, start, stop, top, BAND, colour);
    const left = Math.max(0, this.ruler.x(start));
    const room = this.ruler.x(stop) - left - 7;
    if (room > 0 && context.measureText(label).width < room) {
      context.fillStyle = INK.dark;
      context.fillText(label, left + 5, top + BAND / 2 + 0.5);
    }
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
