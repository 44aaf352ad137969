import { readStoredTool } from "../calls/read-stored.ts";
import { type Kit, makeKit } from "../capabilities/kit.ts";
import type { Model, ModelClient } from "../model/model.ts";
import type { Services } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { type SharedStore, scopedStore } from "../storage/scoped-store.ts";
import type { Agent } from "./job.ts";
import { type Env, SetupError } from "./setup-error.ts";

export interface ConnectedModel {
  /** Its place in the agent. Two models can have one name, at different providers. */
  id: string;
  name: string;
  client: ModelClient;
}

/** An agent with its models connected, and with what every turn needs worked out once. */
export interface ReadyAgent extends Agent {
  models: {
    main?: ConnectedModel;
    fallback?: ConnectedModel;
    summary?: ConnectedModel;
    roles: Map<string, ConnectedModel>;
  };
  /** The tools that every run has. */
  kit: Kit;
  store: SharedStore;
}

export function readyAgent(agent: Agent, env: Env, { now, blobs, store }: Services): ReadyAgent {
  function connect(id: string, model: Model): ConnectedModel {
    const client = model.connect(env);
    if (
      agent.budget.needsPrice &&
      client.cost({ input: 1, cachedInput: 0, cacheWrite: 0, output: 1 }, now()) === null
    ) {
      throw new SetupError(
        `agent "${agent.name}": a usd budget can't be kept, since the price of "${model.name}" is unknown. ` +
          `Give it, in USD a million tokens: openai("${model.name}", { price: { input: 1, output: 4 } }).`,
      );
    }
    return { id, name: model.name, client };
  }
  const main = agent.model && connect("main", agent.model);
  return {
    ...agent,
    models: {
      main,
      fallback: agent.fallbackModel && connect("fallback", agent.fallbackModel),
      summary: agent.summaryModel && connect("summary", agent.summaryModel),
      roles: new Map(
        agent.roles.flatMap(({ name, model }) => (model ? [[name, connect(`role ${name}`, model)]] : [])),
      ),
    },
    kit: makeKit([...agent.tools, readStoredTool(blobs, main?.client.contextWindow)]),
    store: scopedStore(store, keys.agentData(agent.name)),
  };
}
