import type { BenchApp } from "./app.ts";
import type { Clock } from "./feature.ts";

/** Times the ways of looking at one run. `last` is text that only its newest steps have. */
export async function timeRunPages(
  { once, warm }: Clock,
  { get }: BenchApp,
  { kind, id, last }: { kind: string; id: string; last: string },
): Promise<void> {
  const page = get(`/runs/${id}`);
  const first = await once(`${kind}: its page, first seen`, page);
  if (!first.includes('id="timeline"')) throw new Error("The page has no timeline.");
  await warm(`${kind}: its page, refreshed`, page, 'id="timeline"');
  await warm(`${kind}: its report`, get(`/v1/runs/${id}`), '"report"');
  await warm(`${kind}: its timeline`, get(`/v1/runs/${id}/timeline`), last);
  await warm(`${kind}: its trace`, get(`/v1/runs/${id}/trace`), last);
}
