/** What a feature is measured with, at one size. */
export interface Clock {
  /** Times work that can be done only once. The caller checks what it gives. */
  once<Result>(name: string, work: () => Promise<Result>): Promise<Result>;
  /** The median of a few tries, after one that is not counted. Each must give text that has `expected`. */
  warm(name: string, work: () => Promise<string>, expected: string): Promise<void>;
  after(stop: () => unknown): void;
}

export interface Feature {
  /** It is measured at this size, and at ten times that. */
  usual: number;
  unit: string;
  /** Whether what is timed runs in a process of its own, which nothing here could warm up. */
  isServed?: boolean;
  measure(size: number, clock: Clock): Promise<void>;
}

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index);
