export { type RunCaseOptions, runCase } from "../evals/run-case.ts";
export type { Try } from "../evals/score.ts";
export {
  type Script,
  type ScriptedOptions,
  type ScriptedReply,
  type ScriptedTurn,
  scriptedModel,
  withModel,
} from "./scripted-model.ts";
export { signWebhook } from "./sign-webhook.ts";
export { type TestApp, testApp } from "./test-app.ts";
