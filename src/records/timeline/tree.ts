import type { Span } from "./span.ts";

/** A span with those under it, and what they come to. */
export interface Branch {
  span: Span;
  under: Branch[];
  /** How many spans are below it, at any depth. */
  size: number;
  /** Null if any price is unknown, and absent if nothing in it has one. */
  usd?: number | null;
  hasProblem: boolean;
}

export const isProblem = ({ status }: Span): boolean => status === "error" || status === "unknown";

/** Every branch by its span's id, and those that a run begins with. */
export function treeOf(spans: Span[]): { top: Branch[]; branches: Map<string, Branch> } {
  const branches = new Map<string, Branch>();
  const top: Branch[] = [];
  for (const span of spans) {
    if (span === spans[0] || saysNothingNew(span, branches.get(span.parentId ?? "")?.span)) continue;
    const branch: Branch = { span, under: [], size: 0, usd: span.attributes.usd, hasProblem: false };
    const parent = branches.get(span.parentId ?? "");
    (parent && parent.span.kind !== "run" ? parent.under : top).push(branch);
    branches.set(span.id, branch);
  }
  // Backwards, so that each is summed before its parent.
  for (const branch of [...branches.values()].reverse()) {
    branch.hasProblem = branch.span.kind !== "run" && isProblem(branch.span);
    for (const { size, usd, hasProblem } of branch.under) {
      branch.size += 1 + size;
      branch.hasProblem ||= hasProblem;
      if (usd !== undefined)
        branch.usd = usd === null || branch.usd === null ? null : usd + (branch.usd ?? 0);
    }
  }
  return { top, branches };
}

/** A call's only try, if it ended as the call did, and a wait for what has a row of its own. */
function saysNothingNew({ kind, name, status }: Span, parent?: Span): boolean {
  if (kind === "try") return parent?.attributes.tries === 1 && parent.status === status;
  return kind === "wait" && ["approval", "outcome", "child", "sleep", "event"].includes(name);
}
