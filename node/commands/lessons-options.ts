import { type Command, Option } from "commander";
import type { LessonsOptions } from "./lessons.ts";

export function addLessonCommands(program: Command): void {
  const lessons = program
    .command("lessons")
    .description("turn people's corrections into lessons, and manage them");
  const load = (): Promise<typeof import("./lessons.ts")> => import("./lessons.ts");
  const command = (name: string, description: string, isDefault = false): Command =>
    lessons
      .command(name, { isDefault })
      .description(description)
      .option(
        "--url <address>",
        "the app, with BELAY_API_TOKEN (default: BELAY_PUBLIC_URL, or this machine on PORT)",
      );

  command("list", "list the lessons, newest first", true)
    .addOption(
      new Option("--status <status>", "only these").choices(["proposed", "active", "declined", "withdrawn"]),
    )
    .option("--json", "print them as JSON")
    .action(async (options: LessonsOptions) => (await load()).list(options));

  command("propose", "propose a lesson from a run's denial, edit or rejection")
    .argument("<run>", "the run's id")
    .option("--text <text>", "what the agent should do (default: the person's note, or their edit)")
    .addOption(
      new Option("--scope <scope>", "who it holds for").choices(["customer", "agent"]).default("customer"),
    )
    .option("--approval <id>", "which denial or edit (default: the run's last)")
    .action(async (runId: string, options: LessonsOptions) => (await load()).propose(runId, options));

  command("accept", "show a lesson with its eval results; with --digest, put it into effect")
    .argument("<lesson>", "the lesson's id")
    .option("--digest <digest>", "the digest that was shown with it")
    .action(async (id: string, options: LessonsOptions) => (await load()).accept(id, options));

  for (const [name, description] of [
    ["decline", "turn down a proposed lesson"],
    ["withdraw", "take an active lesson out of new runs"],
  ] as const) {
    command(name, description)
      .argument("<lesson>", "the lesson's id")
      .action(async (id: string, options: LessonsOptions) => (await load()).close(id, name, options));
  }
}
