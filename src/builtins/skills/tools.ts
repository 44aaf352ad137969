import { z } from "zod";
import { ToolError } from "../../calls/tool-error.ts";
import { type Tool, tool } from "../../definitions/tool.ts";
import { cleanPath } from "../../files/files.ts";
import { shorten } from "../../util/text.ts";
import { pageInput, readPage } from "../workspace/text.ts";
import { describeFile } from "../workspace/tools.ts";
import { disk } from "./disk.ts";
import { SKILL_FILE, type Skill } from "./load.ts";

const MAX_LIST_CHARS = 5000;

const listResources = ({ resources }: Skill): string =>
  `[Its other files: ${shorten(resources.join(", "), MAX_LIST_CHARS) || "none"}]`;

function readResource(skill: Skill, given: string): Uint8Array {
  const path = cleanPath(given);
  const found = [SKILL_FILE, ...skill.resources].find((each) => each.normalize() === path);
  if (!found) throw new ToolError(`The skill has no file ${path}. ${listResources(skill)}`);
  return disk().readFileSync(`${skill.folder}/${found}`);
}

export function skillTools(all: readonly Skill[]): Tool<unknown>[] {
  function find(name: string): Skill {
    const found = all.find((each) => each.name === name);
    if (!found)
      throw new ToolError(`There is no such skill. There are: ${all.map((each) => each.name).join(", ")}.`);
    return found;
  }
  const skill = z.string().describe("Its name.");
  const path = z.string().describe("Within the skill, like references/forms.md.");
  // A skill is the developer's own text, as the instructions are, and so is not private.

  const open: Tool<unknown> = tool({
    private: false,
    name: "open_skill",
    description: "Get a skill's instructions, and the names of its other files.",
    effect: "read",
    input: z.object({ skill }),
    run: (input) => `${find(input.skill).body}\n\n${listResources(find(input.skill))}`,
  });
  const read: Tool<unknown> = tool({
    private: false,
    name: "read_skill_file",
    description: "Read one of a skill's other files.",
    effect: "read",
    input: z.object({ skill, path, ...pageInput.shape }),
    run: ({ skill, path, ...page }) => readPage(readResource(find(skill), path), page),
  });
  const copy: Tool<unknown> = tool({
    private: false,
    name: "copy_skill_file",
    description: "Copy a skill's script, template or image to your own files, to use it there.",
    effect: "local",
    input: z.object({ skill, path, to: z.string().describe("Its path among your files.") }),
    run: async ({ skill, path, to }, { files }) =>
      `Wrote ${describeFile(await files.write(to, readResource(find(skill), path)))}.`,
  });
  if (all.length === 0) return [];
  return all.some(({ resources }) => resources.length > 0) ? [open, read, copy] : [open];
}
