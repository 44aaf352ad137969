import type { Command } from "commander";
import { examples, remote } from "./options.ts";

export function addAgents(program: Command): void {
  const agents = program
    .command("agents")
    .description("list, pause and resume agents")
    .addHelpText("after", examples("agents", "agents pause returns"));
  const load = (): Promise<typeof import("./agents.ts")> => import("./agents.ts");
  remote(agents, "list", "list the agents and workflows (the default)").action(async (options) =>
    (await load()).list(options),
  );
  remote(agents, "pause <agent>", "keep its events, and let its runs take no further step").action(
    async (name, options) => (await load()).setPaused(name, true, options),
  );
  remote(agents, "resume <agent>", "let it work again").action(async (name, options) =>
    (await load()).setPaused(name, false, options),
  );
}
