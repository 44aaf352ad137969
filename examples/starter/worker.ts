import { worker } from "belay-agents/worker";
import app from "./belay.config.ts";

export default worker(app);
