// What opexport puts in the page, and the indexes that the views need over it.

/**
 * @typedef {"java" | "inlined" | "interpreted" | "native" | "kernel" | "other"} Category
 *   "java" is any compiled generated code, and "other" a marker such as [cut].
 *
 * @typedef {object} ProfileEvent
 * @property {string} name
 * @property {"samples" | "count" | "nanoseconds" | "bytes"} unit of its samples' amounts
 * @property {number} nanoseconds of a thread's time that an amount of 1 stands for, or 0
 *
 * @typedef {object} Context
 * @property {number} side 0, or in a comparison 1 for the second profile
 * @property {number} event
 * @property {number} thread
 * @property {boolean} cut
 * @property {string} state of the thread, or ""
 *
 * @typedef {object} MemorySeries
 * @property {number} process or -1 for the machine
 * @property {string} name
 * @property {number[]} times in milliseconds from the start
 * @property {(number | null)[]} bytes each holds until the next time; null is a gap or the end
 *
 * @typedef {object} Listing
 * @property {number} function
 * @property {"source" | "assembly"} kind
 * @property {string} title the file, or the compilation
 * @property {[label: string, text: string, mark: number][]} rows a mark of 0 takes no samples
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string[]} facts short phrases: when, how long, which host
 * @property {string[]} sides one label, or two in a comparison. There, processes and threads are
 *   matched by name and have ids of 0, and each side's times count from its own start.
 * @property {number} lost the share of samples that were lost, from 0 to 1
 * @property {string[]} warnings
 * @property {string[]} reductions how the recording was cut down to fit
 * @property {ProfileEvent[]} events the first is the default
 * @property {number} start in milliseconds since 1970, or 0
 * @property {number} step the milliseconds in a time bucket, or 0 if there are no times
 * @property {number} buckets
 * @property {{name: string, pid: number, cgroup: string}[]} processes
 * @property {{name: string, tid: number, process: number}[]} threads
 * @property {{name: string, image: string, named: boolean}[]} functions
 * @property {[function: number, category: Category][]} frames
 * @property {{up: number[], frame: number[]}} nodes of the tree of stacks. Node 0 is the root and
 *   has no frame; the parent of node n is n - up[n].
 * @property {Context[]} contexts
 * @property {{context: number[], node: number[], bucket: number[], amount: number[],
 *   place: number[]}} samples
 * @property {number[][]} places for each, the marks of the listings' rows that it counts for
 * @property {[context: number, caller: number, function: number, count: number, total: number][]}
 *   [calls] traced ones. With a caller of -1: all of a function's, and its time on the stack.
 * @property {Listing[]} listings
 * @property {MemorySeries[]} memory
 */

/** @type {Category[]} */
export const CATEGORIES = ["java", "inlined", "interpreted", "native", "kernel", "other"];
/** In the order in which the timeline stacks them. */
export const THREAD_STATES = ["running", "runnable", "io", "sleeping"];

export class Profile {
  /** @param {Data} data */
  constructor(data) {
    const count = data.nodes.up.length;
    const categoryOfFrame = data.frames.map(([, category]) => CATEGORIES.indexOf(category));
    this.data = data;
    this.isComparison = data.sides.length > 1;
    this.parent = new Int32Array(count);
    this.functionOf = new Int32Array(count).fill(-1);
    this.categoryOf = new Uint8Array(count);
    this.firstChild = new Int32Array(count);
    this.nextSibling = new Int32Array(count);
    for (let node = 1; node < count; node++) {
      const parent = node - data.nodes.up[node];
      const frame = data.nodes.frame[node];
      this.parent[node] = parent;
      this.functionOf[node] = data.frames[frame][0];
      this.categoryOf[node] = categoryOfFrame[frame];
      this.nextSibling[node] = this.firstChild[parent];
      this.firstChild[parent] = node;
    }
  }

  /** @param {number} index */
  processLabel(index) {
    const { name, pid } = this.data.processes[index];
    return pid ? `${name} (${pid})` : name || "unknown";
  }

  /** @param {number} index */
  threadLabel(index) {
    const { name, tid } = this.data.threads[index];
    return tid ? `${name} (${tid})` : name || "all threads";
  }
}

/**
 * @param {string} packed gzipped JSON, in base 64
 * @returns {Promise<Profile>}
 */
export async function unpackProfile(packed) {
  const text = atob(packed.trim());
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const gunzip = new DecompressionStream("gzip");
  const writer = gunzip.writable.getWriter();
  const [data] = await Promise.all([
    new Response(gunzip.readable).json(),
    writer.write(bytes).then(() => writer.close()),
  ]);
  return new Profile(data);
}
