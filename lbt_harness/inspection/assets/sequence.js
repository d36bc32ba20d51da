// One sequence, ready to be looked up. A step is a place among the frames that are scored.

/** One run's columns. `given` has an entry for each true box; `results` are by track and then by step. */
class Run {
  constructor(columns, trackIds, stepCount) {
    Object.assign(this, columns);
    this.trackIds = trackIds;
    this.resultsAt = rowsByKey(this.results.step, stepCount);
    this.missed = new Int32Array(stepCount);
    this.false = new Int32Array(stepCount);
    this.switches = new Int32Array(stepCount);
    for (let row = 0; row < this.results.step.length; row++) {
      if (this.results.state[row] === State.FALSE) this.false[this.results.step[row]]++;
    }
    // A box is drawn up to the run's next frame, which is more than a step away if the other run has more frames.
    this.ends = new Int32Array(stepCount);
    let next = null;
    for (let step = stepCount - 1; step >= 0; step--) {
      this.ends[step] = next ?? step + 1;
      if (this.scored[step]) next = step;
    }
  }

  colour(track) {
    return CONTENTS.palette[this.tracks.colour[track]];
  }

  /** The step whose box is drawn at this one, if there is any. */
  drawnAt(step) {
    const scored = this.scored.lastIndexOf(1, step);
    return scored >= 0 && this.ends[scored] > step ? scored : step;
  }

  /** The start and stop of a track's rows of `results`. */
  span(track) {
    return [search(this.results.track, track), search(this.results.track, track + 1)];
  }
}

/**
 * A subject is what has a timeline and can be selected. A true identity has the `start` and `stop` of its rows of
 * `truth`. A track that has false positives has its `run` and `track`, and its rows of that run's `results`.
 */
class Sequence {
  constructor({ header, columns }, clip) {
    this.clip = clip;
    this.extent = clip ? [0, 0, ...clip.size] : header.extent;
    this.unit = header.unit;
    this.frames = columns.frames.number;
    this.time = (step) => header.firstTime + columns.frames.centiseconds[step] / 100;
    this.truth = columns.truth;
    this.truthAt = rowsByKey(this.truth.step, this.frames.length);
    this.runs = header.trackIds.map((ids, run) => new Run(columns.runs[run], ids, this.frames.length));
    this.starts = columns.identities.start;
    this.identities = header.trueIds.map((id, number) => {
      const className = header.classes.length > 1 ? header.classes[columns.identities.class[number]] : "";
      return this.identity(number, id, className);
    });
    this.trackSubjects = this.runs.map(() => new Map());
    this.events = this.runs.flatMap((_, run) => this.eventsOf(run)).sort((a, b) => a.step - b.step);
    this.events.forEach((event) => this.tally(event));
    this.falseTracks = this.events.filter((event) => event.kind === Kind.FALSE_TRACK).map((event) => event.subject);
  }

  identity(number, id, className) {
    const start = this.starts[number];
    const stop = this.starts[number + 1] ?? this.truth.step.length;
    const counts = this.runs.map((run) => {
      let missed = 0;
      for (let row = start; row < stop; row++) {
        if (run.given[row] === MISSED) {
          missed++;
          run.missed[this.truth.step[row]]++;
        }
      }
      return { lost: run.lost[number], switches: 0, fragments: 0, missed };
    });
    const differing = this.truth.difference?.subarray(start, stop).filter(Boolean).length;
    return { isTrue: true, id, className, table: this.truth, start, stop, counts, differing, events: [] };
  }

  trackSubject(run, track) {
    if (!this.trackSubjects[run].has(track)) {
      const { results, trackIds } = this.runs[run];
      const [start, stop] = this.runs[run].span(track);
      const subject = { isTrue: false, id: trackIds[track], run, track, table: results, start, stop, events: [] };
      this.trackSubjects[run].set(track, subject);
    }
    return this.trackSubjects[run].get(track);
  }

  eventsOf(run) {
    const columns = this.runs[run].events;
    return Array.from(columns.kind, (kind, k) => ({
      run,
      kind,
      step: columns.step[k],
      lastStep: columns.lastStep[k],
      seconds: columns.centiseconds[k] / 100,
      boxes: columns.boxes[k],
      track: columns.track[k],
      previous: columns.previous[k],
      isOwn: columns.shared?.[k] === Shared.NO,
      subject: this.identities[columns.identity[k]] ?? this.trackSubject(run, columns.track[k]),
    }));
  }

  tally(event) {
    event.subject.events.push(event);
    if (event.kind === Kind.ID_SWITCH) {
      event.subject.counts[event.run].switches++;
      this.runs[event.run].switches[event.step]++;
    }
    if (event.kind === Kind.FRAGMENT) event.subject.counts[event.run].fragments++;
  }

  identityOf(row) {
    return this.identities[search(this.starts, row + 1) - 1];
  }

  /** The subject's row at a step, or -1. */
  rowOf({ table, start, stop }, step) {
    const row = search(table.step, step, start, stop);
    return row < stop && table.step[row] === step ? row : -1;
  }

  /** Left, top, right and bottom, in the source's pixels. */
  box(table, row) {
    return [table.left, table.top, table.right, table.bottom].map((column) => column[row] * this.unit);
  }

  /** The step of a frame's number, or the nearest after it. */
  stepOf(frame) {
    return Math.min(search(this.frames, frame), this.frames.length - 1);
  }
}
