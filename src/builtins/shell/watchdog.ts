import { ToolError } from "../../calls/tool-error.ts";
import { MB } from "../../util/text.ts";

/** On Workers the clock stands still while code runs, so steps are counted too. About what a core does. */
const STEPS_A_MS = 5000;
/** Far above what a command needs, since the heap is shared. A Worker is ended by its own limit first. */
const MAX_HEAP_GROWTH = 512 * MB;
const HEAP_LOOK_MS = 20;

/** Returns a check that throws from the moment that a command has had its time or its memory. */
export function watchdog(timeoutMs: number): () => void {
  const startedAt = Date.now();
  const maxHeap = process.memoryUsage().heapUsed + MAX_HEAP_GROWTH;
  let lookedAt = startedAt;
  let steps = 0;
  let limit: string | undefined;
  return () => {
    const now = Date.now();
    if (steps++ > timeoutMs * STEPS_A_MS || now - startedAt >= timeoutMs) limit ??= `${timeoutMs / 1000}s`;
    if (now - lookedAt >= HEAP_LOOK_MS) {
      lookedAt = now;
      if (process.memoryUsage().heapUsed > maxHeap) limit ??= `${MAX_HEAP_GROWTH / MB} MB of memory`;
    }
    if (limit) throw new ToolError(`The command was stopped at its limit of ${limit}, and changed no file.`);
  };
}
