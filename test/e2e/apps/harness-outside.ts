import { agent, defineApp, http, memory } from "belay-agents";
import { mcp } from "belay-agents/mcp";

const { APP_NAME, SITE_URL = "", MCP_CURRENT_URL, MCP_PREVIOUS_URL, TOKEN } = process.env;

const headers = { authorization: { secret: "token", prefix: "Bearer " } };
const tools = { "look.up": { effect: "read", outbound: false } };

export default defineApp({
  name: APP_NAME,
  agents: [
    agent({
      name: "clerk",
      model: "gpt-5.5",
      instructions: "Help.",
      mode: "auto",
      budget: { usd: 100 },
      secrets: { token: TOKEN },
      use: [
        memory({ scope: (context) => context.customer }),
        http({ hosts: [{ host: SITE_URL, headers }] }),
        mcp({ name: "current", url: MCP_CURRENT_URL, headers, tools }),
        mcp({ name: "previous", url: MCP_PREVIOUS_URL, headers, tools }),
      ],
    }),
  ],
});
