import app from "../../../examples/invoices/belay.config.ts";

// The test starts the run, and the real clock must not start a second one at 02:00.
const agents = app.agents.map((workflow) => ({ ...workflow, on: [] }));

export default { ...app, agents, name: process.env.APP_NAME, notify() {} };
