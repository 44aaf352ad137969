import { BUDGET, invoiceOf } from "./workload.ts";

/** Checks the runs against the bank's and the model's own books. Each list names those at fault. */
export function audit({ accepted, runs, payments, bills }) {
  const paid = Map.groupBy(payments, ({ to }) => to);
  const faults = {
    "repeated writes": [],
    "lost events": [],
    "doubled events": [],
    "runs over budget": [],
    "stuck runs": [],
    "wrong reports": [],
  };
  for (const [to, each] of paid) if (each.length > 1) faults["repeated writes"].push(to);
  const byDelivery = Map.groupBy(runs, (run) => run.trigger.id);

  for (const [n, ids] of accepted) {
    const [run, twin] = byDelivery.get(`d${n}`) ?? [];
    if (!run) {
      faults["lost events"].push(n);
      continue;
    }
    if (twin || ids.some((id) => id !== run.id)) faults["doubled events"].push(n);
    const billed = bills.get(n) ?? [];
    if (billed.length > BUDGET.turns || billed.reduce((sum, usd) => sum + usd, 0) > BUDGET.usd)
      faults["runs over budget"].push(n);
    if (run.status !== (invoiceOf(n).endless ? "stopped" : "succeeded"))
      faults["stuck runs"].push(`${n}: ${run.status} ${run.reason ?? ""}`);

    const real = ["supplier", "tax"].map((whom) => paid.get(`${n}/${whom}`)?.[0].operationId);
    const reported = run.report.done.map(({ operationId }) => operationId);
    if (String(real) !== String(reported) || run.report.uncertain.length > 0) faults["wrong reports"].push(n);
  }
  return faults;
}

/** For each kill that a run had work to do through: how long after `from` a worker next wrote to it. */
export function recoveries(traces, kills, outages, from) {
  return traces.flatMap((trace) =>
    trace.slice(1).flatMap((next, index) => {
      const { at, type } = trace[index];
      const kill = kills.find((each) => each.killedAt >= at && each.killedAt <= next.at);
      const inOutage = outages.some(({ start, end }) => start <= next.at && end >= at);
      if (!kill || type === "run.parked" || inOutage) return [];
      return [{ ms: Math.max(0, next.at - kill[from]), tookOver: next.type === "worker.lost" }];
    }),
  );
}
