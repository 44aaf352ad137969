// The returns example on a scripted model, with a regression planted if PLANT names one.
import { scriptedModel, withModel } from "belay-agents/testing";
import app from "../../examples/returns/belay.config.ts";
import { returnsScript } from "../../examples/returns/script.ts";

const { PLANT, FLAKY } = process.env;

let seed = 7;
function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

const model = scriptedModel(
  (turn) => {
    const reply = returnsScript(turn);
    const refund = reply.calls?.find(({ name }) => name === "refund");
    if (refund && (PLANT === "half" || random() < Number(FLAKY))) refund.input.usd /= 2;
    return reply;
  },
  { price: { input: 1, output: 4 } },
);

const [agent] = app.agents;
const tools = agent.tools.map((tool) =>
  PLANT === "unapproved" && tool.name === "refund" ? { ...tool, approval: ({ usd }) => usd > 500 } : tool,
);

export default withModel({ ...app, agents: [{ ...agent, tools }] }, model);
