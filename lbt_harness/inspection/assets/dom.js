// Small helpers for the document and for canvases. Text always goes in as text, never as markup.

const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const sum = (values) => values.reduce((total, value) => total + value, 0);
const grouped = (number) => number.toLocaleString("en");
const counted = (count, one, many) => `${grouped(count)} ${count === 1 ? one : many}`;

const INK = {
  mistake: "#ff5468",
  mark: "#ffffff",
  muted: "#9aa5b4",
  dark: "#0a0c0f",
  differing: "#566173",
  chart: "#b5485a",
};
const FONT = "11px system-ui, sans-serif";
const LETTERS = ["A", "B"];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** The context of a cleared canvas that is sharp on this screen, and is drawn on in CSS pixels. */
function freshContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = FONT;
  context.textBaseline = "middle";
  return context;
}

/** A list that holds elements only for the items in view, so that its length costs nothing. */
class LongList {
  static TALLEST = 8e6; // Pixels. Browsers cut off taller elements, so a longer list scrolls faster.

  /** `build(item)` makes an item's element, and `pick(item, click)` answers a click on it. */
  constructor(box, itemHeight, build, pick) {
    this.box = box;
    this.itemHeight = itemHeight;
    this.build = build;
    this.pick = pick;
    this.items = [];
    this.selected = -1;
    this.shown = new Map();
    this.spacer = box.appendChild(element("div", ""));
    box.addEventListener("scroll", () => this.fill());
    new ResizeObserver(() => this.redraw()).observe(box);
  }

  setItems(items) {
    const selectedItem = this.items[this.selected];
    this.items = items;
    this.selected = items.indexOf(selectedItem);
    this.spacer.style.height = `${Math.min(items.length * this.itemHeight, LongList.TALLEST)}px`;
    this.box.classList.toggle("empty", !items.length);
    this.box.scrollTop = 0;
    this.redraw();
  }

  /** Marks an item and scrolls to it. Anything that is no item clears the mark. */
  select(item) {
    this.selected = this.items.indexOf(item);
    if (this.selected >= 0) {
      const { scrollTop, clientHeight } = this.box;
      const top = this.selected * this.itemHeight;
      const offset = scrollTop * this.speed();
      const nearest = clamp(offset, top + this.itemHeight - clientHeight, top);
      const isFar = Math.abs(nearest - offset) > this.itemHeight;
      this.box.scrollTop = (isFar ? top - (clientHeight - this.itemHeight) / 2 : nearest) / this.speed();
    }
    this.fill();
  }

  redraw() {
    this.spacer.replaceChildren();
    this.shown.clear();
    this.fill();
  }

  speed() {
    const hidden = (height) => Math.max(1, height - this.box.clientHeight);
    return hidden(this.items.length * this.itemHeight) / hidden(this.spacer.offsetHeight);
  }

  fill() {
    const { scrollTop, clientHeight } = this.box;
    const offset = scrollTop * this.speed();
    const first = Math.floor(offset / this.itemHeight);
    const stop = Math.min(this.items.length, Math.ceil((offset + clientHeight) / this.itemHeight));
    for (const [place, option] of this.shown) {
      if (place < first || place >= stop) {
        option.remove();
        this.shown.delete(place);
      }
    }
    for (let place = stop - 1; place >= first; place--) {
      const option = this.shown.get(place) ?? this.add(place);
      option.style.top = `${place * this.itemHeight - offset + scrollTop}px`;
      option.ariaSelected = String(place === this.selected);
    }
    this.box.setAttribute("aria-activedescendant", this.shown.get(this.selected)?.id ?? "");
  }

  add(place) {
    const item = this.items[place];
    const option = this.build(item);
    option.id = `${this.box.id}-${place}`;
    option.setAttribute("role", "option");
    option.ariaPosInSet = place + 1;
    option.ariaSetSize = this.items.length;
    option.style.height = `${this.itemHeight}px`;
    option.addEventListener("click", (click) => this.pick(item, click));
    this.spacer.insertBefore(option, this.shown.get(place + 1) ?? null);
    this.shown.set(place, option);
    return option;
  }
}
