// The samples that the reader's choices leave, summed for each node of the tree of stacks.

/** @typedef {import("./data.js").Profile} Profile */
/** @typedef {import("./state.js").State} State */

/**
 * For each context, whether it passes the choices of event, cgroup, process, thread and state.
 * @param {Profile} profile
 * @param {Pick<State, "event" | "cgroup" | "process" | "thread" | "threadState">} choices
 */
export function chosenContexts({ data }, choices) {
  return data.contexts.map(({ event, thread, state }) => {
    const process = data.threads[thread].process;
    return event === choices.event &&
      (!choices.threadState || state === choices.threadState) &&
      (choices.thread < 0 || thread === choices.thread) &&
      (choices.process < 0 || process === choices.process) &&
      (!choices.cgroup || data.processes[process].cgroup === choices.cgroup);
  });
}

/**
 * Changes whenever chosenContexts() would.
 * @param {State} state
 */
export function keyOfChoices({ event, cgroup, process, thread, threadState }) {
  return JSON.stringify([event, cgroup, process, thread, threadState]);
}

/** The sums of one profile, or of one side of a comparison. */
class Sums {
  /** @param {Profile} profile */
  constructor(profile) {
    this.self = new Float64Array(profile.parent.length);
    this.total = new Float64Array(profile.parent.length);
    this.places = new Float64Array(profile.data.places.length);
    this.all = 0;
    this.cut = 0;
    this.unnamed = 0;
  }

  /** @param {number} amount */
  share(amount) {
    return this.all ? amount / this.all : 0;
  }
}

export class Selected {
  /**
   * @param {Profile} profile
   * @param {State} state
   */
  constructor(profile, state) {
    const { samples, contexts, functions, sides } = profile.data;
    const chosen = chosenContexts(profile, state);
    const [from, to] = state.from < state.to ? [state.from, state.to] : [0, Infinity];
    this.profile = profile;
    this.event = profile.data.events[state.event];
    this.sides = sides.map(() => new Sums(profile));
    this.first = this.sides[0];
    this.last = this.sides[sides.length - 1];
    this.calls = sides.map((_, side) => (profile.data.calls ?? [])
      .filter(([context]) => chosen[context] && contexts[context].side === side));
    for (let i = 0; i < samples.node.length; i++) {
      if (!chosen[samples.context[i]] || samples.bucket[i] < from || samples.bucket[i] >= to)
        continue;
      const context = contexts[samples.context[i]];
      const sums = this.sides[context.side];
      const amount = samples.amount[i];
      sums.self[samples.node[i]] += amount;
      sums.places[samples.place[i]] += amount;
      sums.all += amount;
      if (context.cut) sums.cut += amount;
      if (!functions[profile.functionOf[samples.node[i]]]?.named) sums.unnamed += amount;
    }
    for (const { self, total } of this.sides) {
      total.set(self);
      for (let node = total.length - 1; node > 0; node--)
        total[profile.parent[node]] += total[node];
    }
  }

  /**
   * The amount, on the last side, of the stacks that hold one of these functions.
   * @param {boolean[]} wanted
   */
  amountUnder(wanted) {
    const { parent, functionOf } = this.profile;
    const inside = new Uint8Array(parent.length);
    let amount = 0;
    for (let node = 1; node < parent.length; node++) {
      inside[node] = inside[parent[node]] || Number(wanted[functionOf[node]]);
      if (inside[node]) amount += this.last.self[node];
    }
    return amount;
  }
}
