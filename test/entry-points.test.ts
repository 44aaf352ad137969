import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { entryPoints, root } from "./docs/pages.ts";

// Vitest's loader forgives an import cycle that Node's does not, and which module comes first decides.
test.concurrent.for(Object.entries(entryPoints))("%s loads as a process's first import", async ([, file]) => {
  const script = `console.log(Object.keys(await import("./${file}")).length)`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], {
    cwd: root,
  });
  expect(Number(stdout)).toBeGreaterThan(0);
});
