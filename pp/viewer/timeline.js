// The timeline. Dragging across it chooses the range of time that every view shows.
import { THREAD_STATES } from "./data.js";
import { beginDrawing, byId, fitText, showTooltip, themeColours } from "./dom.js";
import { formatAmount, formatBytes, formatMoment } from "./format.js";
import { activityLanes, memoryLanes } from "./lanes.js";
import { keyOfChoices } from "./selection.js";

const AXIS_HEIGHT = 18;
const FIRST_LANE_HEIGHT = 34;
const LANE_HEIGHT = 17;
const MEMORY_HEIGHT = 30;
const LONE_MEMORY_HEIGHT = 140; // on a page without samples
const TICK_SPACING = 90; // pixels, at least
const KEY_STEPS = 40; // across the whole recording

export class TimelineView {
  /**
   * @param {import("./data.js").Profile} profile
   * @param {import("./state.js").Store} store
   */
  constructor(profile, store) {
    this.profile = profile;
    this.store = store;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
    this.left = this.width = this.bucketsPerColumn = 0;
    this.laneKey = "";
    /** @type {ReturnType<typeof activityLanes>} */
    this.activity = [];
    /** @type {ReturnType<typeof memoryLanes>} */
    this.memory = [];
    /** @type {[start: number, end: number] | null} In pixels. */
    this.drag = null;
    this.canvas.onpointerdown = (pointer) => this.onPress(pointer);
    this.canvas.onpointermove = (pointer) => this.onMove(pointer);
    this.canvas.onpointerup = () => this.onRelease();
    this.canvas.onpointercancel = () => {
      this.drag = null;
      this.draw();
    };
    this.canvas.onpointerleave = (pointer) => showTooltip(pointer, []);
    this.canvas.onkeydown = (key) => this.onKey(key);
  }

  show() {
    const { state } = this.store;
    const whole = this.canvas.clientWidth;
    const key = `${whole} ${keyOfChoices(state)}`;
    if (key !== this.laneKey) {
      this.laneKey = key;
      this.left = Math.min(190, Math.floor(whole * 0.3));
      this.width = Math.max(whole - this.left, 1);
      this.bucketsPerColumn = Math.ceil(3 * this.profile.data.buckets / this.width);
      this.activity = activityLanes(this.profile, state, this.bucketsPerColumn);
      this.memory = memoryLanes(this.profile, state);
    }
    this.draw();
  }

  /** @param {number} bucket */
  xOf(bucket) {
    return this.left + this.width * Math.min(bucket / this.profile.data.buckets, 1);
  }

  /** @param {number} x */
  bucketAt(x) {
    return Math.min(Math.max((x - this.left) / this.width, 0), 1) * this.profile.data.buckets;
  }

  /** @param {number} lane counting the memory's after the activity's */
  topOf(lane) {
    const active = Math.min(lane, this.activity.length);
    const later = this.profile.isComparison ? FIRST_LANE_HEIGHT : LANE_HEIGHT;
    return AXIS_HEIGHT + (active && FIRST_LANE_HEIGHT + (active - 1) * later) +
      (lane - active) * (this.activity.length ? MEMORY_HEIGHT : LONE_MEMORY_HEIGHT);
  }

  /** @param {number} y */
  laneAt(y) {
    return [...this.activity, ...this.memory].findLastIndex((_, lane) => this.topOf(lane) <= y);
  }

  draw() {
    const lanes = [...this.activity, ...this.memory];
    const height = this.topOf(lanes.length);
    const pen = beginDrawing(this.canvas, this.left + this.width, height);
    const colour = themeColours();
    this.drawAxis(pen, colour, height);
    lanes.forEach((lane, i) => {
      const [top, bottom] = [this.topOf(i), this.topOf(i + 1)];
      if ("bands" in lane) this.drawActivity(pen, colour, i, bottom - 1, bottom - top - 3);
      else this.drawMemory(pen, colour, lane, bottom - 1, bottom - top - 4);
      pen.fillStyle = colour("rule");
      pen.fillRect(0, bottom - 1, this.left + this.width, 1);
      pen.fillStyle = colour("chosen" in lane && lane.chosen ? "accent" : "text");
      const [middle, lift] = [(top + bottom) / 2, "peak" in lane ? 6 : 0];
      pen.fillText(fitText(pen, lane.label, this.left - 8), 0, middle - lift);
      pen.fillStyle = colour("faint");
      if ("peak" in lane) pen.fillText(`peak ${formatBytes(lane.peak)}`, 0, middle + 7);
    });
    const { from, to } = this.store.state;
    const [start, end] = this.drag ? [...this.drag].sort((a, b) => a - b) :
      [this.xOf(from), this.xOf(to)];
    if (start >= end) return;
    pen.fillStyle = colour("veil");
    pen.fillRect(this.left, AXIS_HEIGHT, start - this.left, height);
    pen.fillRect(end, AXIS_HEIGHT, this.width, height);
    pen.strokeStyle = colour("accent");
    pen.strokeRect(start + 0.5, AXIS_HEIGHT - 0.5, end - start - 1, height - AXIS_HEIGHT);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {(name: string) => string} colour
   * @param {number} height
   */
  drawAxis(pen, colour, height) {
    const { data } = this.profile;
    const length = data.buckets * data.step;
    const least = length * TICK_SPACING / this.width;
    const decade = 10 ** Math.floor(Math.log10(least));
    const tick = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
    for (let time = 0; time < length; time += tick) {
      const x = Math.round(this.xOf(time / data.step));
      pen.fillStyle = colour("rule");
      pen.fillRect(x, 2, 1, height);
      pen.fillStyle = colour("faint");
      pen.fillText(fitText(pen, formatMoment(data, time), this.left + this.width - x - 4),
        x + 4, 9);
    }
  }

  /**
   * The lane of all threads has a scale of its own, and the others share one. In wall time each has
   * its own, since a lane may stand for many threads.
   * @param {CanvasRenderingContext2D} pen
   * @param {(name: string) => string} colour
   * @param {number} index
   * @param {number} base
   * @param {number} height
   */
  drawActivity(pen, colour, index, base, height) {
    const apart = this.profile.isComparison ? 0 : 1;
    const { bands, sums } = this.activity[index];
    const alone = index < apart || (apart && THREAD_STATES.some((name) => bands.has(name)));
    const alike = alone ? [this.activity[index]] : this.activity.slice(apart);
    const scale = height / Math.max(...alike.map(({ sums }) => Math.max(...sums)));
    const stacked = new Float64Array(sums.length);
    const ordered = [...bands].sort(([a], [b]) =>
      THREAD_STATES.indexOf(a) - THREAD_STATES.indexOf(b) || a.localeCompare(b));
    for (const [name, band] of ordered) {
      pen.fillStyle = colour(name);
      band.forEach((amount, column) => {
        const x = Math.round(this.xOf(column * this.bucketsPerColumn));
        const next = Math.round(this.xOf((column + 1) * this.bucketsPerColumn));
        stacked[column] += amount;
        if (amount) pen.fillRect(x, base - stacked[column] * scale, next - x, amount * scale);
      });
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {(name: string) => string} colour
   * @param {ReturnType<typeof memoryLanes>[number]} series
   * @param {number} base
   * @param {number} height
   */
  drawMemory(pen, colour, { times, bytes, peak }, base, height) {
    const xAt = (/** @type {number} */ i) =>
      Math.round(this.xOf((times[i] ?? Infinity) / this.profile.data.step));
    bytes.forEach((value, i) => {
      if (value === null) return;
      const top = base - height * value / (peak || 1);
      pen.fillStyle = colour("memory");
      pen.fillRect(xAt(i), top, xAt(i + 1) - xAt(i), base - top);
      pen.fillStyle = colour("accent");
      pen.fillRect(xAt(i), top, xAt(i + 1) - xAt(i), 1.5);
    });
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  describeAt(x, y) {
    const { data } = this.profile;
    const lane = [...this.activity, ...this.memory][this.laneAt(y)];
    if (!lane || x < this.left) return lane ? [lane.label] : [];
    const time = this.bucketAt(x) * data.step;
    const moment = formatMoment(data, Math.round(time));
    if ("peak" in lane) {
      const bytes = lane.bytes[lane.times.findLastIndex((start) => start <= time)];
      return [lane.label,
        `${moment}: ${typeof bytes === "number" ? formatBytes(bytes) : "no reading"}`];
    }
    const event = data.events[this.store.state.event];
    const column = Math.floor(this.bucketAt(x) / this.bucketsPerColumn);
    const amount = lane.sums[column] ?? 0;
    const states = THREAD_STATES.flatMap((name) => {
      const part = lane.bands.get(name)?.[column];
      return part ? [`${Math.round(100 * part / amount)}% ${name}`] : [];
    });
    const busy = amount * event.nanoseconds / (this.bucketsPerColumn * data.step * 1e6);
    const load = event.unit === "samples" && busy ? `, ${Math.round(100 * busy)}% of a CPU` : "";
    return [lane.label, `${moment}: ${formatAmount(event, amount, true)}${load}`, ...states];
  }

  /** @param {PointerEvent} pointer */
  onPress({ offsetX, offsetY, pointerId }) {
    if (offsetX < this.left) {
      this.store.set(this.activity[this.laneAt(offsetY)]?.choice ?? {});
      return;
    }
    this.canvas.setPointerCapture(pointerId);
    this.drag = [offsetX, offsetX];
  }

  /** @param {PointerEvent} pointer */
  onMove(pointer) {
    this.canvas.style.cursor = pointer.offsetX < this.left && !this.drag ? "pointer" : "crosshair";
    showTooltip(pointer, this.drag ? [] : this.describeAt(pointer.offsetX, pointer.offsetY));
    if (!this.drag) return;
    this.drag[1] = this.xOf(this.bucketAt(pointer.offsetX));
    this.draw();
  }

  /** A mere click gives the whole recording again. */
  onRelease() {
    if (!this.drag) return;
    const [start, end] = this.drag.sort((a, b) => a - b);
    this.drag = null;
    this.store.set(end - start < 3 ? { from: 0, to: 0 } :
      { from: Math.floor(this.bucketAt(start)), to: Math.ceil(this.bucketAt(end)) });
  }

  /** @param {KeyboardEvent} key */
  onKey(key) {
    const { buckets } = this.profile.data;
    const { from, to } = this.store.state;
    const step = Math.ceil(buckets / KEY_STEPS);
    const move = key.altKey ? 0 :
      step * (Number(key.key === "ArrowRight") - Number(key.key === "ArrowLeft"));
    const shift = Math.min(Math.max(move, -from), buckets - to);
    if (key.key === "Escape") this.store.set({ from: 0, to: 0 });
    else if (!move) return;
    else if (from >= to) this.store.set({ from: 0, to: step });
    else if (key.shiftKey)
      this.store.set({ to: Math.min(Math.max(to + move, from + 1), buckets) }, true);
    else this.store.set({ from: from + shift, to: to + shift }, true);
    key.preventDefault();
  }
}
