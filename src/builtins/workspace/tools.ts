import { z } from "zod";
import { ToolError } from "../../calls/tool-error.ts";
import { type Tool, tool } from "../../definitions/tool.ts";
import { cleanPath, type Files } from "../../files/files.ts";
import { type FileInfo, isMediaType } from "../../files/ref.ts";
import { replaceOnce } from "./edit.ts";
import { search } from "./search.ts";
import { pageInput, readPage } from "./text.ts";

const LISTED_FILES = 200;

const path = z.string().describe("Relative, like reports/may.csv.");
const within = z.string().default("").describe("A folder or a file. All files by default.");

// Whatever put a file into the run has marked the run already.
const reading = { effect: "read", private: false } as const;

function filesWithin(files: Files, given: string): FileInfo[] {
  if (["", ".", "/", "./"].includes(given)) return files.list();
  const place = cleanPath(given);
  const found = files.list().filter((file) => `${file.path}/`.startsWith(`${place}/`));
  if (found.length === 0) throw new ToolError(`There is no file or folder ${place}.`);
  return found;
}

export const describeFile = (file: FileInfo): string => `${file.path} (${file.bytes} bytes)`;

export const fileTools = (): Tool<unknown>[] => [
  tool({
    ...reading,
    name: "list_files",
    description: "List your files, with their sizes.",
    input: z.object({ path: within, skip: z.int().min(0).default(0) }),
    run({ path, skip }, { files }) {
      const all = filesWithin(files, path);
      const next = skip + LISTED_FILES;
      const more = all.length > next ? [`[${all.length - next} more. List them with {"skip":${next}}.]`] : [];
      return [...all.slice(skip, next).map(describeFile), ...more].join("\n") || "There are no files.";
    },
  }),
  tool({
    ...reading,
    name: "read_file",
    description: "Read a text file, with a number and a tab before each line, or look at an image or a PDF.",
    input: z.object({ path, ...pageInput.shape }),
    async run({ path, ...page }, { files, asKept }) {
      const file = files.stat(path);
      if (!file || !isMediaType(file.type)) return readPage(await files.read(path), page, asKept);
      files.show(path);
      return `${describeFile(file)} is attached.`;
    },
  }),
  tool({
    ...reading,
    name: "search_files",
    description: "Find the lines that have a text. Each comes as path:line:column: excerpt.",
    input: z.object({
      text: z
        .string()
        .max(200)
        .regex(/^[^\r\n]+$/, "Give text from one line.")
        .describe("Plain text, not a regular expression."),
      path: within,
      matchCase: z.boolean().default(false),
    }),
    run: ({ path, ...query }, call) => search(call, filesWithin(call.files, path), query),
  }),
  tool({
    effect: "local",
    private: false,
    name: "write_file",
    description: "Create a text file, or replace one whole.",
    input: z.object({ path, text: z.string() }),
    run: async ({ path, text }, { files }) => `Wrote ${describeFile(await files.write(path, text))}.`,
  }),
  tool({
    effect: "local",
    private: false,
    name: "edit_file",
    description: "Replace one passage of a text file.",
    input: z.object({
      path,
      old: z.string().min(1).describe("The exact text, which must occur once."),
      new: z.string(),
    }),
    async run(edit, { files }) {
      const edited = replaceOnce(await files.read(edit.path), edit.old, edit.new);
      return `Edited ${describeFile(await files.write(edit.path, edited))}.`;
    },
  }),
  tool({
    effect: "local",
    private: false,
    name: "delete_file",
    description: "Delete a file.",
    input: z.object({ path }),
    run({ path }, { files }) {
      files.remove(path);
      return "Deleted.";
    },
  }),
];
