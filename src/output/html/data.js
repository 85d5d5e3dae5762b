// The shape of the data that utils/litl_heap/report.c writes into the page.

/**
 * @typedef {object} Calls A tree of calls, which several flame graphs may share.
 * @property {string[]} names
 * @property {number[]} nodes Pairs of a parent and a name. Node 0 is the root; parents come first.
 *
 * @typedef {object} Moment
 * @property {"step" | "at" | "end" | "peak"} kind
 * @property {number} time_ns
 * @property {number} bytes
 * @property {number[]} self Pairs of a node and its own bytes, with those of callees left out.
 *
 * @typedef {{time_ns: number, name: string}} Mark
 *
 * @typedef {object} Chart Each series has a value for each of the run's equal steps.
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {number[]} heap The highest within the step.
 * @property {number[]} resident
 * @property {number[]} mapped
 *
 * @typedef {object} Site
 * @property {string} site
 * @property {string[]} callers
 * @property {number} peak_bytes
 * @property {number} live_bytes
 * @property {number} live_blocks
 * @property {number} bytes_allocated
 * @property {number} allocations
 * @property {number} short_lived
 *
 * @typedef {object} Failure The allocations of one stack that failed.
 * @property {number} largest_bytes
 * @property {number} failures
 * @property {string[]} calls The innermost first.
 *
 * @typedef {object} Rank
 * @property {string} name
 * @property {number} [rank]
 * @property {number} pid
 * @property {string} host
 * @property {number} peak_bytes
 * @property {number} live_bytes
 * @property {number} bytes_allocated
 * @property {number} allocations
 *
 * @typedef {object} Colouring
 * @property {string} cells A letter for each cell: "a" is the legend's first entry.
 * @property {{color: string, label: string}[]} legend
 *
 * @typedef {object} AddressMap
 * @property {string} process
 * @property {number} columns
 * @property {number} cell_bytes
 * @property {(number | string)[]} stretches Pairs of a cell and its address, after each jump.
 * @property {Record<string, Colouring>} colorings
 *
 * @typedef {object} Findings
 * @property {string} command
 * @property {string} heap
 * @property {string} finding
 * @property {string[]} alerts
 * @property {Failure[]} failures
 * @property {string[]} notes
 * @property {boolean} sampled
 * @property {string} at The moment of the live figures and the map, as the user gave it.
 * @property {string} when The same as a phrase: "at the end (1.200 s)".
 * @property {number} peak_bytes
 * @property {number} peak_ns
 * @property {number} peak_resident_bytes
 * @property {number} allocations
 * @property {number} frees
 * @property {number} bytes_allocated
 * @property {number} bytes_used
 * @property {number} chunks_used
 * @property {number} bytes_free
 * @property {number} chunks_free
 * @property {Chart} chart
 * @property {Mark[]} marks
 * @property {number} mark_count
 * @property {Moment[]} flames
 * @property {Calls & {snapshot: number, flames: Moment[]}} [retained] A tree of dominators.
 * @property {Site[]} sites
 * @property {number} site_count
 * @property {number} short_life_ns
 * @property {number[]} size_blocks Class 0 is the number 0, and class n is 2^(n-1) to 2^n - 1.
 * @property {number[]} size_bytes
 * @property {number[]} lifetime_blocks
 * @property {Rank[]} ranks The largest first.
 * @property {number} rank_count
 * @property {AddressMap | {colorings: undefined}} map Empty if no process runs at the moment.
 *
 * @typedef {Findings & Calls} Report
 */
