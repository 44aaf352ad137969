import { agent, cron, defineApp, event, webhook } from "belay-agents";

const { APP_NAME, SCHEDULE = "@yearly" } = process.env;
const base = { model: "gpt-5.5", instructions: "Help." };

export default defineApp({
  name: APP_NAME,
  agents: [
    agent({
      ...base,
      name: "timed",
      on: [cron(SCHEDULE, { timezone: "America/New_York", overlap: "allow" })],
    }),
    agent({
      ...base,
      name: "clerk",
      on: [
        event(`${APP_NAME}/order.paid`),
        webhook({ name: "issues", sender: "github", secret: "secret", topics: ["issues"] }),
        webhook({ name: "charges", sender: "stripe", secret: "secret" }),
      ],
    }),
    agent({
      ...base,
      name: "auditor",
      on: [event("belay/run.finished", { when: (run) => run.agent === "clerk" })],
    }),
  ],
});
