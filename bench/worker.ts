import { agent, defineApp } from "belay-agents";
import { worker } from "belay-agents/worker";
import { reader } from "./reader.ts";

export default worker(defineApp({ name: process.env.APP_NAME, agents: [agent(reader)] }));
