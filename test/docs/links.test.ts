import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { docs, entryPoints, exportsOf, pages, proseOf, root } from "./pages.ts";

const linksIn = (prose: string): string[] =>
  [...prose.matchAll(/\]\(([^)\s]+)\)/g)]
    .map(([, target]) => target)
    .filter((target) => !/^\w+:/.test(target));

/** As GitHub makes them. */
const anchorsOf = (page: string): string[] =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const sectionOf = (page: string, heading: string): string =>
  proseOf(page)
    .split(/^## /m)
    .find((section) => section.startsWith(`${heading}\n`)) ?? "";

test("every relative link and anchor resolves", () => {
  const links = pages.flatMap((page) => linksIn(proseOf(page)).map((link) => ({ page, link })));
  const broken = links.filter(({ page, link }) => {
    const [path, anchor] = link.split("#");
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(root, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(links.length).toBeGreaterThan(pages.length);
  expect(broken).toEqual([]);
});

test("the README's table has every page", () => {
  const listed = linksIn(sectionOf("README.md", "Docs"));
  expect(docs.filter((page) => !listed.includes(page))).toEqual([]);
});

test.each(Object.entries(entryPoints))("the reference lists just what %s exports", (name, file) => {
  const rows = sectionOf("docs/reference.md", `\`${name}\``).match(/^\|[^|]*/gm) ?? [];
  const listed = rows.join("").match(/(?<=`)\w+(?=`)/g) ?? [];
  expect(listed.toSorted()).toEqual(exportsOf(file).toSorted());
});
