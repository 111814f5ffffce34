// The timeline's rows: activity by process or thread, and memory.
import { CATEGORIES } from "./data.js";
import { chosenContexts } from "./selection.js";

/**
 * @typedef {object} ActivityLane
 * @property {string} label
 * @property {Partial<import("./state.js").State>} choice what a click on its label chooses
 * @property {boolean} chosen
 * @property {Map<string, Float64Array>} bands for each colour, the amount in each column
 * @property {Float64Array} sums
 */

const LANE_LIMIT = 6;
const SLEEP_WORTH = 1e-6;
const MEMORY_LANE_LIMIT = 3;

/**
 * The busiest processes, or if there is only one its busiest threads, below a lane for them all.
 * A comparison has a lane for each side, since a sum of the two means nothing.
 * @param {import("./data.js").Profile} profile
 * @param {import("./state.js").State} state
 * @param {number} bucketsPerColumn
 * @returns {ActivityLane[]}
 */
export function activityLanes(profile, state, bucketsPerColumn) {
  const { samples, contexts, threads, buckets } = profile.data;
  if (!samples.node.length) return [];
  const columns = Math.ceil(buckets / bucketsPerColumn);
  const chosen = chosenContexts(profile, profile.isComparison ? state : { ...state, thread: -1 });
  const processes = new Set(
    contexts.filter((_, i) => chosen[i]).map(({ thread }) => threads[thread].process));
  const byThread = processes.size < 2;
  const ownerOf = contexts.map(({ thread }) => byThread ? thread : threads[thread].process);
  /** @type {Map<number, number>} */
  const amounts = new Map();
  samples.context.forEach((context, i) => {
    if (!chosen[context]) return;
    // Threads that live equally long have equal wall time, so sleep counts only to break ties.
    const worth = contexts[context].state === "sleeping" ? SLEEP_WORTH : 1;
    amounts.set(ownerOf[context], (amounts.get(ownerOf[context]) ?? 0) + worth * samples.amount[i]);
  });
  const owners = [...amounts].sort((a, b) => b[1] - a[1]).slice(0, LANE_LIMIT)
    .map(([owner]) => owner);
  if (byThread && amounts.has(state.thread) && !owners.includes(state.thread))
    owners[LANE_LIMIT - 1] = state.thread;

  /** @type {(label: string, choice: ActivityLane["choice"], chosen?: boolean) => ActivityLane} */
  const lane = (label, choice, isChosen = false) =>
    ({ label, choice, chosen: isChosen, bands: new Map(), sums: new Float64Array(columns) });
  const all = lane(byThread ? "All threads" : "All processes", { thread: -1 });
  const lanes = new Map(owners.length < 2 ? [] : owners.map((owner) => [owner, byThread ?
    lane(profile.threadLabel(owner), { thread: owner }, owner === state.thread) :
    lane(profile.processLabel(owner), { process: owner, thread: -1 })]));
  const sides = profile.isComparison ? [lane("Before", {}), lane("After", {})] : null;
  samples.context.forEach((context, i) => {
    if (!chosen[context]) return;
    const colour = contexts[context].state || CATEGORIES[profile.categoryOf[samples.node[i]]];
    const column = Math.floor(samples.bucket[i] / bucketsPerColumn);
    const targets = sides ? [sides[contexts[context].side]] : [all, lanes.get(ownerOf[context])];
    for (const target of targets) {
      if (!target) continue;
      let band = target.bands.get(colour);
      if (!band) target.bands.set(colour, band = new Float64Array(columns));
      band[column] += samples.amount[i];
      target.sums[column] += samples.amount[i];
    }
  });
  return sides ?? [all, ...lanes.values()];
}

/**
 * The chosen process's series, or the largest process's, and then the machine's.
 * @param {import("./data.js").Profile} profile
 * @param {import("./state.js").State} state
 */
export function memoryLanes(profile, state) {
  const { memory, processes, threads } = profile.data;
  const lanes = memory.map((series) => ({
    ...series,
    label: `${series.process < 0 ? "Machine" : processes[series.process].name}: ${series.name}`,
    peak: series.bytes.reduce((/** @type {number} */ peak, bytes) => Math.max(peak, bytes ?? 0), 0),
  }));
  const largest = lanes.filter(({ process }) => process >= 0 &&
    (!state.cgroup || processes[process].cgroup === state.cgroup))
      .sort((a, b) => b.peak - a.peak)[0];
  const chosen = state.thread >= 0 ? threads[state.thread].process : state.process;
  const shown = chosen >= 0 ? chosen : largest?.process;
  return [...lanes.filter(({ process }) => process === shown),
    ...lanes.filter(({ process }) => process < 0)].slice(0, MEMORY_LANE_LIMIT);
}
