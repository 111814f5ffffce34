// Figures by function. A recursive function counts once for each stack that holds it.

/** @typedef {import("./data.js").Profile} Profile */
/** @typedef {{self: Float64Array, total: Float64Array}} Amounts */

/**
 * Visits each node that has samples, before and after its descendants.
 * @param {Profile} profile
 * @param {Float64Array} total
 * @param {(node: number) => void} enter
 * @param {(node: number) => void} leave
 */
function walkTree({ firstChild, nextSibling }, total, enter, leave) {
  const pending = [0];
  for (let node; (node = pending.pop()) !== undefined;) {
    if (node < 0) {
      leave(-node);
      continue;
    }
    if (node) {
      enter(node);
      pending.push(-node);
    }
    for (let child = firstChild[node]; child; child = nextSibling[child])
      if (total[child]) pending.push(child);
  }
}

/**
 * @param {Profile} profile
 * @param {Amounts} nodes
 * @returns {Amounts}
 */
export function amountsByFunction(profile, nodes) {
  const count = profile.data.functions.length;
  const self = new Float64Array(count);
  const total = new Float64Array(count);
  const active = new Int32Array(count);
  walkTree(profile, nodes.total, (node) => {
    const id = profile.functionOf[node];
    self[id] += nodes.self[node];
    if (!active[id]++) total[id] += nodes.total[node];
  }, (node) => active[profile.functionOf[node]]--);
  return { self, total };
}

/**
 * The functions that call this one, or that it calls, with the amounts, largest first.
 * @param {Profile} profile
 * @param {Amounts} nodes
 * @param {number} id
 * @param {boolean} callers
 */
export function neighboursOf(profile, nodes, id, callers) {
  /** @type {Map<number, number>} */
  const amounts = new Map();
  const active = new Int32Array(profile.data.functions.length);
  const neighbourAt = (/** @type {number} */ node) => {
    const caller = profile.functionOf[profile.parent[node]];
    const callee = profile.functionOf[node];
    if (callers) return callee === id ? caller : -1;
    return caller === id ? callee : -1;
  };
  walkTree(profile, nodes.total, (node) => {
    const other = neighbourAt(node);
    if (other >= 0 && !active[other]++)
      amounts.set(other, (amounts.get(other) ?? 0) + nodes.total[node]);
  }, (node) => {
    if (neighbourAt(node) >= 0) active[neighbourAt(node)]--;
  });
  return [...amounts].sort((a, b) => b[1] - a[1]);
}

/**
 * Gives how often each function was entered. Traced calls have no stacks, so this also replaces
 * the totals with the measured ones.
 * @param {NonNullable<Profile["data"]["calls"]>} calls
 * @param {Amounts} amounts
 */
export function applyCalls(calls, { total }) {
  const entered = new Float64Array(total.length);
  if (calls.length) total.fill(0);
  for (const [, caller, id, count, time] of calls) {
    if (caller >= 0) continue;
    entered[id] += count;
    total[id] += time;
  }
  return entered;
}

/**
 * As neighboursOf(), in traced calls.
 * @param {NonNullable<Profile["data"]["calls"]>} calls
 * @param {number} id
 * @param {boolean} callers
 */
export function tracedNeighboursOf(calls, id, callers) {
  /** @type {Map<number, number>} */
  const counts = new Map();
  for (const [, caller, callee, count] of calls) {
    const [own, other] = callers ? [callee, caller] : [caller, callee];
    if (caller >= 0 && own === id) counts.set(other, (counts.get(other) ?? 0) + count);
  }
  return [...counts].sort((a, b) => b[1] - a[1]);
}
