import { z } from "zod";
import { type Capability, capability } from "../../capabilities/capability.ts";
import { checkOptions, checkUnique, options } from "../../definitions/check.ts";
import { disk, mustExist, readText, wrongFile } from "./disk.ts";
import { loadSkills, type Skill } from "./load.ts";
import { skillTools } from "./tools.ts";

/** Paths start at the working directory, which on Workers is the folder of the entry file. */
export interface SkillsOptions {
  /** Folders that hold skills, each as <name>/SKILL.md. By default "skills", if it is there. */
  folders?: readonly string[];
  /** Files that are added whole to the instructions. By default "AGENTS.md", if it is there. */
  rules?: readonly string[];
}

const DEFAULT_FOLDER = "skills";
const MAX_RULES_CHARS = 50_000;

const paths = (usual: string) =>
  z
    .array(z.string().min(1), `give a list of paths, like ["${usual}"].`)
    .default(() => (disk().existsSync(usual) ? [usual] : []));

const skillsOptions = options({ folders: paths(DEFAULT_FOLDER), rules: paths("AGENTS.md") });

/** Gives an agent Agent Skills, which it opens when it needs them, and standing rules. */
export function skills(given: SkillsOptions = {}): Capability<unknown> {
  const { folders, rules } = checkOptions("skills", skillsOptions, given);
  // With nothing at all to load, the app was started in the wrong place, or its files were not bundled.
  const all = (folders.length + rules.length > 0 ? folders : [DEFAULT_FOLDER]).flatMap(loadSkills);
  checkUnique(
    `skills: in ${folders.join(" and ")}, the name`,
    all.map(({ name }) => name),
  );
  return capability<unknown>({
    name: "skills",
    instructions: [...rules.map(loadRules), catalogueOf(all)].filter(Boolean).join("\n\n"),
    tools: skillTools(all),
  });
}

function loadRules(path: string): string {
  mustExist(path, "file");
  const text = readText(path).trim();
  if (text.length > MAX_RULES_CHARS) {
    throw wrongFile(
      path,
      `it is over ${MAX_RULES_CHARS} characters, and goes with every request. Move some of it into skills.`,
    );
  }
  return text && `Standing rules:\n\n${text}`;
}

function catalogueOf(all: readonly Skill[]): string {
  if (all.length === 0) return "";
  return [
    "When one of these skills fits the task, call open_skill first, and follow it:",
    ...all.map(({ name, description }) => `- ${name}: ${description.replace(/\s+/g, " ")}`),
  ].join("\n");
}
