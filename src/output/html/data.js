// The shape of the data that utils/report writes into the page.

/**
 * @typedef {object} Calls A tree of calls, which several flame graphs may share.
 * @property {string[]} names
 * @property {number[]} nodes Pairs of a parent and a name. Node 0 is the root; parents come first.
 *
 * @typedef {(value: number) => string} Figure
 *
 * @typedef {object} Flame
 * @property {number} total
 * @property {number} left_out What belongs to frames that are not stored, and counts for a caller.
 * @property {number[]} self Pairs of a node and its own part, with that of callees left out.
 *
 * @typedef {object} When
 * @property {"step" | "mark" | "at" | "end" | "peak"} kind
 * @property {number} time_ns
 * @property {Mark} [mark] Set by the page, as is a mark's moment.
 *
 * @typedef {Flame & When} Moment
 * @typedef {{time_ns: number, name: string, process: string, moment: Moment}} Mark
 *
 * @typedef {object} Chart Each series has a value for each of the run's equal steps.
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {number[]} heap The highest within the step.
 * @property {number[]} resident
 * @property {number[]} mapped
 * @property {number[]} step_ends Of the stretches whose highest points are the moments of kind "step".
 *
 * @typedef {object} Site
 * @property {string} site
 * @property {string[]} callers
 * @property {number[]} all_callers Among the places.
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
 * @property {string} heap
 * @property {string} finding
 * @property {string[]} alerts
 * @property {Failure[]} failures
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
 * @property {number} runtime_bytes What MPI, OpenMP and the language's runtime keep to the end.
 * @property {boolean} [summary] It then lacks the free space, the map, and all moments but two.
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
 * @property {number} mean_peak_bytes
 * @property {{count: number, sites: number[]}[]} rank_sites A place, its bytes and their mean, in turn.
 * @property {string[]} places
 * @property {boolean} has_all_callers
 * @property {AddressMap | {colorings: undefined}} map Empty if no process runs at the moment.
 *
 * @typedef {Findings & Calls} Memory
 *
 * @typedef {object} Timeline The texts hold packed numbers; see utils/report/timeline_data.c.
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {{name: string, label: string, begin_ns: number, end_ns: number, calls: number,
 *     kept_calls: number}[]} rows
 * @property {number} thread_count
 * @property {number} call_count
 * @property {number} longest_left_out_ns
 * @property {number} message_count
 * @property {number} kept_messages
 * @property {number} bin_count
 * @property {number} bin_ns
 * @property {string[]} names
 * @property {string} calls
 * @property {string} bins
 * @property {string} messages
 *
 * @typedef {{name: string, calls: number, inclusive_ns: number, exclusive_ns: number,
 *     mean_ns: number, most_ns: number, most_rank: string}} Region
 *
 * @typedef {{kind: string, who: string, cause: string, call: string, ns: number, count: number,
 *     longest_ns: number, longest_start_ns: number, row: number}} Wait Its row counts from 1, or is 0.
 * @typedef {{ns: number, thread_ns: number, kinds: {kind: string, ns: number}[], count: number,
 *     list: Wait[]}} Waits
 *
 * @typedef {{from: number, to: number, messages: number, bytes: number}} Pair
 * @typedef {object} Matrix
 * @property {number} messages
 * @property {number} bytes
 * @property {number} never_received
 * @property {Pair[]} pairs
 * @property {number} pair_count
 * @property {number} rank_end
 * @property {number} ranks_per_cell
 * @property {number} side
 * @property {string} cells The messages and bytes of each, packed.
 *
 * @typedef {{parallel: number, load_balance: number, communication: number}} Efficiency
 *
 * @typedef {object} TimeFindings
 * @property {{finding: string, efficiency?: Efficiency}} overview As litl_profile gives it.
 * @property {number} run_ns
 * @property {number} rank_count
 * @property {number[]} activities
 * @property {boolean} is_sampled The regions are sampled functions.
 * @property {Region[]} regions
 * @property {number} region_count
 * @property {(Flame & {kind: "spans" | "samples"})[]} flames
 * @property {Timeline} [timeline]
 * @property {Waits} [waits]
 * @property {Matrix} [matrix]
 *
 * @typedef {TimeFindings & Calls} Time
 * @typedef {{command: string, notes: string[], time?: Time, memory?: Memory,
 *     kept?: {from_ns: number, until_ns: number, attached: boolean}}} Report
 */
