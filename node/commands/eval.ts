import { SetupError } from "../../src/definitions/setup-error.ts";
import { openai } from "../../src/model/openai.ts";
import { oneLine, visible } from "../../src/util/text.ts";
import { loadApp } from "../config.ts";
import { readCases } from "../evals/case-file.ts";
import { lessonsAt } from "../evals/deployed.ts";
import { byAcceptance, casesInScope, resultsOf } from "../evals/lesson.ts";
import { DEFAULT_MAX_USD } from "../evals/meter.ts";
import { describeSuite } from "../evals/print.ts";
import { readBaseline, runSuite, type Side } from "../evals/suite.ts";
import { withModel } from "../testing/scripted-model.ts";
import { EXIT } from "./eval-exit.ts";
import { appAt } from "./remote/connect.ts";

export interface EvalOptions {
  config: string;
  repeat: number;
  parallel: number;
  model?: string[];
  against?: string;
  baseline?: string;
  lesson?: string;
  url?: string;
  liveReads?: boolean;
  maxUsd?: number;
  json?: boolean;
}

export async function evaluate(paths: string[], options: EvalOptions): Promise<void> {
  const { model = [], against, repeat, parallel, liveReads = false, maxUsd = DEFAULT_MAX_USD } = options;
  if (model.length > 2 || [model[1], against, options.baseline, options.lesson].filter(Boolean).length > 1)
    throw new SetupError("Compare one thing at a time: two of --model, --against, --baseline or --lesson.");
  let cases = readCases(paths);
  const baseline = options.baseline ? readBaseline(options.baseline) : undefined;
  const deployed = options.url || options.lesson ? appAt(options.url) : undefined;
  const lessons = deployed && (await lessonsAt(deployed, "active")).sort(byAcceptance);
  const lesson = options.lesson ? await deployed?.("GET /lessons/:id", { id: options.lesson }) : undefined;
  if (lesson && lesson.status !== "proposed")
    throw new SetupError(`${lesson.id} is ${lesson.status}. Only a proposed lesson can be tried.`);

  const side = async (label: string, config: string, name = model[0]): Promise<Side> => {
    const app = await loadApp(config);
    // The app's own definition of a model has its address and its price.
    const own = app.agents
      .flatMap((agent) => [agent.model, agent.fallbackModel])
      .find((each) => each?.name === name);
    return { label, app: name ? withModel(app, own ?? openai(name)) : app, lessons };
  };
  const current = await side(model.at(-1) ?? options.config, options.config, model.at(-1));
  let sides = [current];
  if (model[0] && model[1]) sides = [await side(model[0], options.config), current];
  if (against) sides = [await side(against, against), { ...current, label: options.config }];
  if (lesson) {
    cases = await casesInScope(current.app, lesson, cases);
    sides = [
      { ...current, label: "without the lesson" },
      { ...current, label: "with it", lessons: [...(lessons ?? []), lesson] },
    ];
  }

  const suite = await runSuite(cases, sides, {
    repeat,
    parallel,
    liveReads,
    maxUsd,
    baseline,
    env: process.env,
  });
  const say = options.json ? console.error : console.log;
  if (lessons) say(`With the app's active lessons: ${lessons.length}.`);
  else if (cases.some(({ recorded }) => recorded.lessons.length > 0))
    say("With the lessons that each run had. For the app's present ones, pass --url.");
  console.log(options.json ? visible(JSON.stringify(suite, null, 2)) : describeSuite(suite));
  if (lesson && suite.reachedCeiling) say("The eval is not whole, so its results were not posted.");
  else if (lesson) {
    await deployed?.("POST /lessons/:id/evals", { id: lesson.id, body: resultsOf(lesson, suite) });
    say(
      oneLine(`The results are posted. To see the lesson and accept it: belay lessons accept ${lesson.id}`),
    );
  }
  // The app's file may hold a connection open.
  process.stdout.write("", () => process.exit(EXIT[suite.verdict]));
}
