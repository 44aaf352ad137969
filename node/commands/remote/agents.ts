import { appAt, type RemoteOptions } from "./connect.ts";
import { show, table } from "./output.ts";

export async function list(options: RemoteOptions): Promise<void> {
  const { items } = await appAt(options.url)("GET /agents");
  const rows = items.map(({ name, kind, model, mode, paused, triggers }) => [
    name,
    kind,
    model ?? "",
    mode,
    paused ? "paused" : "active",
    triggers.map((each) => `${each.kind} ${each.expression ?? each.name}`).join(", "),
  ]);
  show(options, { items }, table([["NAME", "KIND", "MODEL", "MODE", "STATE", "TRIGGERS"], ...rows]));
}

export async function setPaused(name: string, paused: boolean, options: RemoteOptions): Promise<void> {
  const reply = await appAt(options.url)(paused ? "POST /agents/:name/pause" : "POST /agents/:name/resume", {
    name,
  });
  show(options, reply, [paused ? `${name} is paused. Its events are kept.` : `${name} is working again.`]);
}
