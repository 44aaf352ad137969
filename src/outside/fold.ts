import type { Entry } from "../run/entries.ts";
import type { RunState } from "../run/state.ts";

export type OutsideEntry = Extract<Entry, { type: `outside.${string}` }>;

export interface OutsideState {
  said: string;
}

export const isOutside = (entry: Entry): entry is OutsideEntry => entry.type.startsWith("outside.");

export function applyOutside(state: RunState, entry: OutsideEntry): void {
  state.outside = { said: entry.text };
}
