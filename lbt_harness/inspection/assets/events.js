// The list of events, and the buttons that choose their kinds.

const KINDS = {
  [Kind.ID_SWITCH]: { one: "Id switch", many: "Id switches", isListed: true },
  [Kind.FRAGMENT]: { one: "Fragment", many: "Fragments", isListed: true },
  [Kind.LONG_MISS]: { one: "Long miss", many: "Long misses", isListed: true },
  [Kind.FALSE_TRACK]: { one: "False track", many: "False tracks", isListed: true },
  [Kind.SHORT_MISS]: { one: "Short miss", many: "Short misses", isListed: false },
  [Kind.FALSE_STRETCH]: { one: "False stretch", many: "False stretches", isListed: false },
};
const NOT_OWN = 2;

/** The run that alone makes this mistake, or `NOT_OWN`. */
const makerOf = (event) => (event.isOwn ? event.run : NOT_OWN);

class Events {
  /** `show({step, subject, event})` answers a click. */
  constructor(show) {
    this.list = new LongList(
      byId("event-list"),
      24,
      (event) => this.row(event),
      (event) => show(momentOf(event)),
    );
    this.kinds = Object.values(KINDS).map(({ many, isListed }) => this.toggle("kinds", many, isListed));
    this.makers = [];
    if (RUN_COUNT > 1) {
      this.makers = [this.toggle("makers", "Only A", true), this.toggle("makers", "Only B", true)];
      this.makers[NOT_OWN] = this.toggle("makers", "The rest", false);
      this.makers[NOT_OWN].title = "The other run makes the same mistake, or is not scored there";
    }
    byId("event-order").addEventListener("change", () => this.filter());
  }

  toggle(group, text, isPressed) {
    const button = element("button", "", text, element("b", ""));
    button.ariaPressed = String(isPressed);
    button.addEventListener("click", () => {
      button.ariaPressed = String(button.ariaPressed !== "true");
      this.filter();
    });
    return byId(group).appendChild(button);
  }

  open(sequence) {
    this.sequence = sequence;
    const counts = this.kinds.map(() => sequence.runs.map(() => 0));
    for (const { kind, run } of sequence.events) counts[kind][run]++;
    this.kinds.forEach((button, kind) => (button.lastChild.textContent = counts[kind].map(grouped).join(" | ")));
    this.filter();
  }

  filter() {
    const pressed = (buttons) => buttons.map((button) => button.ariaPressed === "true");
    const kinds = pressed(this.kinds);
    let listed = this.sequence.events.filter((event) => kinds[event.kind]);
    if (RUN_COUNT > 1) {
      this.makers.forEach((button, maker) => {
        button.lastChild.textContent = grouped(listed.filter((event) => makerOf(event) === maker).length);
      });
      const makers = pressed(this.makers);
      listed = listed.filter((event) => makers[makerOf(event)]);
    }
    if (byId("event-order").value === "length") listed.sort((a, b) => b.seconds - a.seconds);
    this.list.setItems(listed);
  }

  /** The listed event before or after the selected one or, in the order of time, before or after a step. */
  neighbour(direction, step) {
    const { items, selected } = this.list;
    if (selected >= 0) return items[selected + direction];
    if (byId("event-order").value !== "time") return items[0];
    return direction > 0 ? items.find((event) => event.step >= step) : items.findLast((event) => event.step <= step);
  }

  row(event) {
    const letter = RUN_COUNT > 1 ? [element("span", "letter", LETTERS[event.run])] : [];
    const detail = element("span", "detail", eventDetail(this.sequence, event));
    detail.title = detail.textContent;
    const frame = element("span", "frame", this.sequence.frames[event.step]);
    return element("div", "", frame, ...letter, element("span", "kind", KINDS[event.kind].one), detail);
  }
}

const momentOf = (event) => ({ step: event.step, subject: event.subject, event });

function eventDetail(sequence, { kind, run, subject, track, previous, boxes, seconds }) {
  const { trackIds } = sequence.runs[run];
  const who = `${subject.isTrue ? "true" : "id"} ${subject.id}`;
  if (kind === Kind.ID_SWITCH) return `${who}: id ${trackIds[previous]} → ${trackIds[track]}`;
  if (kind === Kind.FRAGMENT) return `${who}: back as id ${trackIds[track]}`;
  return `${who}: ${counted(boxes, "box", "boxes")}, ${seconds.toFixed(seconds < 0.95 ? 2 : 1)} s`;
}
