import { describe, expect, test } from "vitest";
import { calls, clerk, spyTool } from "../support/apps.ts";
import { ofType, pdf, png, ROOMY, served, windowed } from "./setup.ts";

const MB = 2 ** 20;
const post = (app, files) =>
  app.api("/v1/runs", {
    agent: "clerk",
    input: "Look.",
    files: Object.entries(files).map(([name, data]) => ({
      name,
      base64: Buffer.from(data).toString("base64"),
    })),
  });
const runWith = async (app, files) => app.settled((await (await post(app, files)).json()).id);
const showing = (make) =>
  spyTool("snap", {
    effect: "read",
    async run(input, { files }) {
      await files.write(input.path, make(input));
      files.show(input.path);
      return `Here is ${input.path}.`;
    },
  });
const sent = (type, data, more = {}) => ({ type, base64: data.toString("base64"), ...more });

describe.for(["chat", "responses"])("on %s", (api) => {
  test("a run's images and PDFs reach the model, typed by their bytes, and other files are only named", async () => {
    const { model, requests } = await served(() => ({ text: "Done." }), { api });
    const files = { "photo.jpg": png(50_000), "in/bill": pdf(1), "fake.png": "text" };
    expect((await runWith(await clerk({ model }), files)).status).toBe("succeeded");
    expect(requests[0].messages).toEqual([
      {
        role: "user",
        text: expect.stringContaining('"fake.png" (4 bytes)'),
        media: [sent("image/png", png(50_000)), sent("application/pdf", pdf(1), { name: "bill.pdf" })],
      },
    ]);
  });

  test("what a batch's calls show follows their results, and stays in place", async () => {
    const script = [
      calls(["snap", { path: "a.png" }], "look", ["snap", { path: "b.pdf" }]),
      calls("look"),
      { text: "Done." },
    ];
    const { model, requests } = await served(({ turn }) => script[turn - 1], { api });
    const tools = [
      showing(({ path }) => (path === "a.png" ? png() : pdf(1))),
      spyTool("look", { effect: "read" }),
    ];
    expect((await (await clerk({ model, tools })).go()).status).toBe("succeeded");
    expect(
      requests[1].messages
        .slice(2)
        .map(({ role, media }) => [role, ...(media ?? []).map(({ type }) => type)].join(" ")),
    ).toEqual(
      api === "chat"
        ? ["tool", "tool", "tool", "user image/png application/pdf"]
        : ["tool image/png", "tool", "tool application/pdf"],
    );
    expect(JSON.stringify(requests[2].body)).toContain(JSON.stringify(requests[1].body).slice(0, -2));
  });
});

test.for([
  ["an image", "gpt-5.5", png(), 6500],
  ["an image on gpt-4o-mini", "gpt-4o-mini", png(), 48_169],
  ["a small PDF of 12 pages", "gpt-5.5", pdf(12), 12 * 6500],
  [
    "a damaged PDF, by its size",
    "gpt-5.5",
    Buffer.from(`%PDF-${"/Type/ObjStm stream\n".repeat(300)}endstream`),
    3 * 6500,
  ],
  ["a compressed PDF of 12 pages", "gpt-5.5", pdf(12, true), 12 * 6500],
])("the reservation covers %s", async ([, name, data, tokens]) => {
  const { model } = await served(() => ({ text: "Done." }), { name });
  const app = await clerk({ model });
  const [{ inputTokens }] = ofType(
    await app.trace((await runWith(app, { file: data })).id),
    "model.requested",
  );
  expect(inputTokens).toBeGreaterThan(tokens);
  expect(inputTokens).toBeLessThan(tokens + 6000);
});

test("large images in the input are sent whole at every turn, and cause no compaction", async () => {
  const app = await windowed(128_000, ({ turn }) =>
    turn > 3 ? "Done." : calls(["page", { n: turn, bytes: 40_000 }]),
  );
  expect((await runWith(app, { a: png(10 * MB), b: png(7 * MB) })).status).toBe("succeeded");
  expect(app.seen.at(-1).messages[0].media[0].base64 === png(10 * MB).toString("base64")).toBe(true);
  expect(app.summarised).toEqual([]);
});

test("images past 20 MB in a request are named and not sent, and old ones are compacted away", async () => {
  const snaps = (...paths) => calls(...paths.map((path) => ["snap", { path }]));
  const script = [snaps("a", "b", "c"), snaps("d"), "Done."];
  const app = await windowed(128_000, ({ turn }) => script[turn - 1], {
    tools: [showing(() => png(7 * MB))],
    budget: ROOMY,
  });
  expect((await app.go()).status).toBe("succeeded");
  const shown = app.seen.map(({ messages }) =>
    messages.flatMap(({ media = [] }) => media.map(({ name }) => name)),
  );
  expect(shown).toEqual([[], ["a", "b"], ["d"]]);
  expect(app.seen[1].results[2]).toContain("[c is not shown");
});

test("a file that is no image can't be shown, and a bad name is refused", async () => {
  const app = await clerk({
    tools: [showing(() => "text")],
    script: [calls(["snap", { path: "a.png" }]), "Done."],
  });
  await app.go();
  expect(app.results()[0]).toContain("can't be shown");
  expect((await post(app, { "../a.png": png() })).status).toBe(422);
});
