import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { codeOf, entryPoints, exportsOf, pages, root } from "./pages.ts";

const ASSUMED = "test/docs/assumed.ts";
const folder = mkdtempSync(join(tmpdir(), "belay-docs-"));

function write(path: string, text: string): void {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text);
}

const runThere = (command: string, ...args: string[]): Promise<{ failed: boolean; output: string }> =>
  new Promise((resolve) =>
    execFile(command, args, { cwd: folder }, (error, stdout, stderr) =>
      resolve({ failed: error !== null, output: stdout + stderr }),
    ),
  );

/** Imports for the names that a fragment uses and does not declare, on one line. */
function importsFor(code: string): string {
  const declared =
    code
      .match(/^(import [^;]*?from|const [^=]*=)/gm)
      ?.join(" ")
      .match(/\w+/g) ?? [];
  const missing = new Set(code.match(/\w+/g)).difference(new Set(declared));
  return [entryPoints["belay-agents"], entryPoints["belay-agents/testing"], ASSUMED]
    .map(
      (file) =>
        `import { ${exportsOf(file).filter((name) => missing.has(name))} } from "${join(root, file)}";`,
    )
    .join("");
}

// A page becomes a folder, and each block a file in it with the page's line numbers. A whole file gets no help.
beforeAll(() => {
  for (const page of pages) {
    for (const { code, offset, file } of codeOf(page)) {
      write(`${page}/${file ?? `${offset}.ts`}`, (file ? "" : importsFor(code)) + "\n".repeat(offset) + code);
    }
  }
  write("package.json", '{ "type": "module" }');
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
});
afterAll(() => rmSync(folder, { recursive: true }));

test.concurrent("every TypeScript block of the manual compiles against the package", async () => {
  write("README.md/shop.ts", `export { shop } from "${join(root, ASSUMED)}";`);
  write("docs/testing.md/belay.config.ts", `export { config as default } from "${join(root, ASSUMED)}";`);
  // It must be the only error: that shows that blocks are checked, and against real types.
  write("docs/wrong.md/1.ts", `${importsFor("cron")}cron(5);`);
  write(
    "tsconfig.json",
    JSON.stringify({
      extends: join(root, "tsconfig.json"),
      compilerOptions: {
        verbatimModuleSyntax: false,
        rewriteRelativeImportExtensions: false,
        allowImportingTsExtensions: true,
      },
      include: ["README.md/*.ts", "docs"],
    }),
  );

  const { output } = await runThere(
    join(root, "node_modules/.bin/tsc"),
    "--pretty",
    "false",
    "--checkers",
    "1",
  );
  expect(output.trim().split("\n")).toEqual([expect.stringMatching(/^docs\/wrong\.md.* error TS2345/)]);
});

test.concurrent("the app of the getting-started page passes the test on that page", async () => {
  const sources = Object.entries(entryPoints).map(([name, file]) => [name, join(root, file)]);
  write(
    "from-source.js",
    `import { registerHooks } from "node:module";
    const sources = ${JSON.stringify(Object.fromEntries(sources))};
    registerHooks({ resolve: (name, context, next) => next(sources[name] ?? name, context) });`,
  );

  const { failed, output } = await runThere(
    process.execPath,
    "--import=./from-source.js",
    "--test-reporter=tap",
    "docs/getting-started.md/app.test.ts",
  );
  expect(failed, output).toBe(false);
  expect(output).toContain("# pass 1\n");
});
