import { parse } from "yaml";
import { z } from "zod";
import { listProblems } from "../../definitions/check.ts";
import { describeError } from "../../util/text.ts";
import { disk, filesIn, mustExist, namesIn, readText, wrongFile } from "./disk.ts";

export const SKILL_FILE = "SKILL.md";

export interface Skill {
  name: string;
  description: string;
  body: string;
  folder: string;
  /** Relative to the folder. Nothing else can be opened. */
  resources: string[];
}

const NAME_RULE = "give up to 64 lowercase letters and digits, with single hyphens between them.";
const DESCRIPTION_RULE = "say what the skill does and when to use it, in 1 to 1,024 characters.";

// Other fields are for other tools. `allowed-tools` in particular grants nothing here.
const frontmatter = z.object(
  {
    name: z
      .string(NAME_RULE)
      .max(64, NAME_RULE)
      .regex(/^[\p{Ll}\p{Lo}\d]+(-[\p{Ll}\p{Lo}\d]+)*$/u, NAME_RULE),
    description: z.string(DESCRIPTION_RULE).trim().min(1, DESCRIPTION_RULE).max(1024, DESCRIPTION_RULE),
  },
  'give "name: ..." and "description: ..." between the two lines of ---.',
);

/** Each folder in `parent` is a skill. */
export function loadSkills(parent: string): Skill[] {
  mustExist(parent, "folder");
  const names = namesIn(parent).filter((name) => disk().statSync(`${parent}/${name}`).isDirectory());
  if (names.length === 0 || namesIn(parent).includes(SKILL_FILE))
    throw wrongFile(parent, `give the folder that holds your skills, each as <name>/${SKILL_FILE}.`);
  return names.map((name) => loadSkill(`${parent}/${name}`, name));
}

function loadSkill(folder: string, folderName: string): Skill {
  const path = `${folder}/${SKILL_FILE}`;
  const files = filesIn(folder);
  if (!files.includes(SKILL_FILE))
    throw wrongFile(path, "it is missing. Add it, spelt just so, or move the folder elsewhere.");
  const skill = parseSkill(path, readText(path));
  if (skill.name.normalize() !== folderName.normalize())
    throw wrongFile(
      path,
      `its name is "${skill.name}" and its folder's "${folderName}". Make them the same.`,
    );
  return { ...skill, folder, resources: files.filter((file) => file !== SKILL_FILE) };
}

function parseSkill(path: string, text: string): Pick<Skill, "name" | "description" | "body"> {
  const lines = text.trimStart().split("\n");
  const isFence = (line = ""): boolean => line.trimEnd() === "---";
  const end = lines.findIndex((line, index) => index > 0 && isFence(line));
  if (!isFence(lines[0]) || end < 0)
    throw wrongFile(path, 'start it with a line of ---, then "name: ..." and "description: ...", then ---.');
  let fields: unknown;
  try {
    // Failsafe keeps "name: 2024" as text.
    fields = parse(lines.slice(0, end).join("\n"), { schema: "failsafe", logLevel: "error" });
  } catch (error) {
    throw wrongFile(path, `its YAML is wrong. Put a value that has ": " in quotes. ${describeError(error)}`);
  }
  const checked = frontmatter.safeParse(fields);
  if (!checked.success) throw wrongFile(path, listProblems(checked.error));
  const body = lines.slice(end + 1).join("\n");
  return { ...checked.data, body: body.trim() };
}
