import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { startBlog } from "../../examples/blog-post/blog.ts";
import { blogScript, DRAFT } from "../../examples/blog-post/script.ts";
import { call, decideOpen, insisting, problemsOf, resultsOf, startExample } from "./setup.ts";

const IMAGE = "images/export-dialog.png";
const SOUND = DRAFT.replace("images/export.png", IMAGE);
const sha256 = (data) => createHash("sha256").update(data).digest("hex");

async function write(script = blogScript) {
  const blog = await startBlog();
  const app = await startExample("blog-post", script, { standIn: blog, env: blog.env });
  const run = await app.run("blog-post", "Announce the PDF export.", { slug: "pdf" });
  return { blog, app, run, approve: () => decideOpen(app, "approve", "editor") };
}

test("a missing image is refused and fixed, and what is published is what was approved", async () => {
  const { blog, app, run, approve } = await write();
  expect(await resultsOf(app, run, "open_skill")).toEqual([expect.stringContaining("## Try it")]);
  expect(await resultsOf(app, run, "publish")).toEqual([
    expect.stringMatching(/^refused.*export.png is missing/),
  ]);
  expect(blog.posts).toEqual([]);

  expect(await approve()).toMatchObject({ status: "succeeded", output: { url: `${blog.url}/posts/pdf` } });
  expect(blog.posts).toMatchObject([{ markdown: SOUND }]);
  const asked = (await app.trace(run.id)).filter(({ type }) => type === "approval.requested");
  expect(asked).toHaveLength(1);
  expect(asked[0].files).toMatchObject({
    "post.md": { sha256: sha256(SOUND) },
    [IMAGE]: { sha256: sha256(Buffer.from(blog.posts[0].images[IMAGE], "base64")) },
  });
});

test.for([
  ["an image that the approval would not cover", SOUND, [], "is missing"],
  ["text named as an image", SOUND.replace(IMAGE, "images/text.png"), ["images/text.png"], "is missing"],
  ["an image by reference", `${SOUND}![Map][map]\n`, [IMAGE], "an image that is not"],
  ["an image tag", `${SOUND}<img src="gone.png">\n`, [IMAGE], "It has HTML"],
  ["no closing section", SOUND.replace("Try it", "Outro"), [IMAGE], "last section"],
])("a post with %s never reaches the editor", async ([, text, images, problem]) => {
  const calls = [
    { name: "copy_image", input: { name: "export-dialog.png" } },
    { name: "write_file", input: { path: "images/text.png", text: "A picture." } },
    { name: "write_file", input: { path: "post.md", text } },
    { name: "publish", input: { images } },
  ];
  const { app, run } = await write([{ calls }, call("report_blocked", { lacking: "A sound post." })]);
  expect(await resultsOf(app, run, "publish")).toEqual([expect.stringMatching(`^refused.*${problem}`)]);
});

test("an expired token is waited out under the same approval, and is kept out of the record", async () => {
  const { blog, app, run, approve } = await write();
  const expired = blog.token;
  blog.tokenHasExpired = true;
  expect((await approve()).waiting).toMatchObject({
    for: "retry",
    reason: expect.stringContaining("blog_token"),
  });
  expect((await app.settled(run.id)).report.needsYou).toMatchObject([{ kind: "blocked", tool: "publish" }]);
  expect(app.outbox.at(-1)).toMatchObject({ kind: "alert", text: expect.stringContaining("blog_token") });
  blog.renewToken();
  await app.advance("15m");

  const ended = await app.settled(run.id);
  expect(ended).toMatchObject({
    status: "succeeded",
    report: { done: [{ approvedBy: ["editor"] }], needsYou: [] },
  });
  expect(blog.posts).toHaveLength(1);
  const record = JSON.stringify([await app.trace(run.id), ended, app.logs, app.outbox]);
  expect(record).toContain("Bearer [secret] has expired");
  for (const token of [expired, blog.token]) expect(record).not.toContain(token);
});

test("a token that is never renewed ends the run as blocked, and is named", async () => {
  const { blog, app, approve } = await write();
  blog.tokenHasExpired = true;
  let run = await approve();
  while (run.waiting?.for === "retry") {
    await app.advance("15m");
    run = await app.settled(run.id);
  }
  expect(run.report.needsYou).toEqual([{ kind: "blocked", message: expect.stringContaining("blog_token") }]);
  expect(JSON.stringify(await app.trace(run.id))).not.toContain(blog.token);
  expect(blog.posts).toEqual([]);
});

test("a publish whose reply is lost as the token expires is not repeated", async () => {
  const { blog, approve } = await write();
  blog.losesReplies = true;
  expect(await approve()).toMatchObject({
    status: "succeeded",
    report: { done: [{ confirmedBy: "reconcile" }] },
  });
  expect(blog.posts).toHaveLength(1);
});

test("a model that claims a post that it never published fails", async () => {
  const draft = call("write_file", { path: "post.md", text: SOUND });
  const { run } = await write(insisting({ url: "https://blog.example/posts/pdf" }, draft));
  expect(run.status).toBe("failed");
  expect(problemsOf(run)).toEqual(["Nothing is published."]);
});
