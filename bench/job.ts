/** What every contestant does: `turns` turns of three reads, then an answer. The model reads the count from the input. */
export interface Job {
  turns: number;
  runs: number;
}

export const LONG = { title: "50 turns x 3 reads x 2 KB", turns: 50, runs: 1 };
const MANY = { title: "100 runs at once, 10 turns x 3 reads", turns: 10, runs: 100 };
export const JOBS = [LONG, MANY];

export const READS_A_TURN = 3;
export const MODEL = "gpt-4.1";
export const INSTRUCTIONS = "Read the records.";
export const TOOL = { name: "read", description: "Read a record." };
export const ANSWER = "All read.";

export const inputFor = (turns: number): string => `Take ${turns} turns.`;

/** Counted, so that a contestant that skips work is caught. */
export const reads = { count: 0 };

export function read({ id }: { id: string }): string {
  reads.count++;
  return `Record ${id}: `.padEnd(2048, "the quick brown fox jumps over the lazy dog. ");
}
