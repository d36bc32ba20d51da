// The axis that all timelines share: the steps in view, the playhead, and a chart of the mistakes in each frame.

const MARGIN = 6; // Pixels, as are the next two.
const TICK_SPACING = 90;
const ROOMY = 8;
const FEWEST_STEPS = 20;

class Ruler {
  /** `seek(step)` answers a click or a drag. */
  constructor(seek) {
    this.canvas = byId("ruler").querySelector("canvas");
    for (const type of ["pointerdown", "pointermove"]) {
      this.canvas.addEventListener(type, (pointer) => {
        if (pointer.buttons !== 1) return;
        this.canvas.setPointerCapture(pointer.pointerId);
        seek(this.stepAt(pointer.offsetX));
      });
    }
  }

  open(sequence) {
    this.sequence = sequence;
    this.first = 0;
    this.span = sequence.frames.length;
    this.step = 0;
    this.draw();
  }

  moveTo(step) {
    this.step = step;
    this.placePlayhead();
  }

  isInView(step) {
    return this.first <= step && step < this.first + this.span;
  }

  /** Centres the view on the playhead, with `factor` times fewer steps in it. */
  zoom(factor) {
    const count = this.sequence.frames.length;
    this.span = Math.min(count, Math.max(FEWEST_STEPS, Math.round(this.span / factor)));
    this.first = clamp(this.step - Math.floor(this.span / 2), 0, count - this.span);
    this.draw();
  }

  /** The left edge of a step. */
  x(step) {
    return MARGIN + ((step - this.first) / this.span) * (this.width - 2 * MARGIN);
  }

  stepAt(x) {
    const share = (x - MARGIN) / (this.width - 2 * MARGIN);
    return this.first + clamp(Math.floor(share * this.span), 0, this.span - 1);
  }

  /** Whether a step is wide enough to be clicked by itself. */
  isRoomy() {
    return this.x(1) - this.x(0) > ROOMY;
  }

  placePlayhead() {
    byId("playhead").style.left = `${this.canvas.offsetLeft + this.x(this.step + 0.5)}px`;
  }

  drawBar(context, start, stop, top, height, colour) {
    context.fillStyle = colour;
    context.fillRect(this.x(start), top, Math.max(1, this.x(stop) - this.x(start)), height);
  }

  draw() {
    const width = Math.max(2 * MARGIN + 1, byId("rows").clientWidth - this.canvas.offsetLeft);
    const height = this.canvas.clientHeight;
    this.width = width;
    this.canvas.style.width = `${width}px`;
    const context = freshContext(this.canvas, width, height);
    const chartHeight = (height - 18) / RUN_COUNT;
    const columns = this.sequence.runs.map((run) => this.mistakeColumns(run));
    const tallest = columns.flat().reduce((most, column) => Math.max(most, column.mistakes), 1);
    columns.forEach((own, run) => {
      for (const { start, stop, mistakes, switches } of own) {
        const barHeight = ((chartHeight - 6) * mistakes) / tallest;
        this.drawBar(context, start, stop, (run + 1) * chartHeight - barHeight, barHeight, INK.chart);
        if (switches) this.drawBar(context, start, start, run * chartHeight + 1, 4, INK.mark);
      }
    });
    this.drawFrameNumbers(context, height);
    this.placePlayhead();
  }

  drawFrameNumbers(context, height) {
    const { frames } = this.sequence;
    const firstFrame = frames[this.first];
    const lastFrame = frames[this.first + this.span - 1];
    const interval = roundInterval(((lastFrame - firstFrame) * TICK_SPACING) / this.width);
    context.fillStyle = INK.muted;
    const ticks = new Set([this.first]);
    for (let frame = Math.ceil(firstFrame / interval + 0.4) * interval; frame <= lastFrame; frame += interval) {
      ticks.add(this.sequence.stepOf(frame));
    }
    for (const step of ticks) {
      const x = this.x(step + 0.5);
      context.fillRect(x, height - 16, 1, 16);
      if (x + 4 + context.measureText(frames[step]).width < this.width)
        context.fillText(frames[step], x + 4, height - 8);
    }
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

/** The least of 1, 2, 5, 10, 20 and so on that is no less than `least`. */
function roundInterval(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((interval) => interval >= least);
}
