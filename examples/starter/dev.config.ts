// For `npm run dev` and `npm run eval`. A deployed app loads belay.config.ts, and so never gets the scripted model.
import { withModel } from "belay-agents/testing";
import app from "./belay.config.ts";
import { scripted } from "./scripted.ts";

const hasModel = Boolean(process.env.OPENAI_API_KEY || process.env.OPENAI_BASE_URL);
// Not to stdout, which `--json` keeps for the result.
if (!hasModel) console.error("The model is a scripted one. For a real one, set OPENAI_API_KEY in .env.");

export default hasModel ? app : withModel(app, scripted);
