import fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { fenced } from "../../node/evals/fence.ts";
import { scratchFolder } from "../support/process.ts";

test("the fence refuses to open a file for writing by numeric flags too", () => {
  const folder = scratchFolder();
  onTestFinished(folder.remove);
  const open = () => fs.openSync(join(folder.path, "made"), fs.constants.O_WRONLY | fs.constants.O_CREAT);
  expect(() => fenced({}, open)).toThrow("write to the disk");
  expect(fs.readdirSync(folder.path)).toEqual([]);
});
