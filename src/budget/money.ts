/** Sums are made in whole billionths of a dollar, where they are exact. */
export const toNanos = (usd: number): number => Math.round(usd * 1e9);

export const fromNanos = (nanos: number): number => nanos / 1e9;

export const formatUsd = (usd: number): string => `$${Number(usd.toFixed(usd < 0.01 ? 6 : 4))}`;
