import { agent, classifyHttp, defineApp, skills, ToolError, tool, workspace } from "belay-agents";
import { z } from "zod";
import { blog, blogToken, blogUrl, livePost, type Post } from "./blog-client.ts";
import { imagesIn, styleProblems } from "./post.ts";

const POST = "post.md";
const context = z.object({ slug: z.string().regex(/^[a-z0-9-]+$/) });

const listImages = tool({
  name: "list_images",
  description: "Get the names in the blog's image library.",
  effect: "read",
  input: z.object({}),
  run: (_input, { signal }) => blog("/library", { signal }),
});

const copyImage = tool({
  name: "copy_image",
  description: "Copy an image from the library to your folder images/.",
  effect: "local",
  input: z.object({ name: z.string().regex(/^\w[\w.-]*$/) }),
  async run({ name }, { files, signal }) {
    const image = await blog(`/library/${name}`, { signal });
    return (await files.write(`images/${name}`, new Uint8Array(await image.arrayBuffer()))).path;
  },
  classify: classifyHttp,
});

const publish = tool({
  name: "publish",
  description: `Publish ${POST} with its images. The editor is asked first.`,
  input: z.object({ images: z.array(z.string()).describe("The path of each image that the post shows.") }),
  context,
  // The approval is bound to the hashes of these files, and `run` can read no others.
  artifacts: ({ images }) => [POST, ...images],
  // A `done` check would come too late: a broken post must reach neither the editor nor the blog.
  async allow({ images }, { files }) {
    const post = await files.text(POST);
    const missing = imagesIn(post)
      .filter((path) => !images.includes(path) || !files.stat(path)?.type.startsWith("image/"))
      .map((path) => `The image ${path} is missing.`);
    return [...missing, ...styleProblems(post)].join(" ") || true;
  },
  approval: { approvers: ["editor"], expiresIn: "3d" },
  preview: async (_input, { files }) => ({ text: await files.text(POST) }),
  recheck: async (_input, { context, signal }) =>
    !(await livePost(context.slug, signal)) || "A post is live at that address already.",
  async run(_input, { context, files, operationId, secret, signal }) {
    const post: Post = {
      slug: context.slug,
      markdown: await files.text(POST),
      images: {},
      reference: operationId,
    };
    for (const path of imagesIn(post.markdown))
      post.images[path] = Buffer.from(await files.read(path)).toString("base64");
    const headers = { authorization: `Bearer ${await secret("blog_token")}` };
    await blog("/posts", { method: "POST", headers, body: JSON.stringify(post), signal });
    return { url: blogUrl(`/posts/${post.slug}`) };
  },
  async reconcile(_input, { context, operationId, signal }) {
    const result = { url: blogUrl(`/posts/${context.slug}`) };
    const live = await livePost(context.slug, signal);
    return live?.reference === operationId ? { happened: true, result } : { happened: false };
  },
  // A 401 published nothing. The run keeps its approval, and waits some hours for a new token.
  classify: (error) =>
    Object(error).status === 401
      ? new ToolError(`The secret blog_token needs renewing. ${error}`, {
          retryAfter: "15m",
          needsPerson: true,
        })
      : classifyHttp(error),
});

export default defineApp({
  people: { editor: { email: "editor@blog.example" } },
  agents: [
    agent({
      name: "blog-post",
      model: "gpt-5.5",
      instructions: `Write the post to ${POST} in the house style, and publish it.`,
      context,
      use: [skills({ folders: [`${import.meta.dirname}/skills`], rules: [] }), workspace()],
      tools: [listImages, copyImage, publish],
      // A function is asked at each use, so a renewed token reaches a run that is under way.
      secrets: { blog_token: blogToken },
      output: z.object({ url: z.string() }),
      done: [
        {
          name: `${POST} is live at that address, and its images load`,
          async run({ url }, { context, files, signal }) {
            const address = blogUrl(`/posts/${context.slug}`).href;
            const live = await livePost(context.slug, signal);
            if (!live) return "Nothing is published.";
            if (live.markdown !== (await files.text(POST))) return `The live post is not ${POST}.`;
            for (const path of imagesIn(live.markdown)) {
              const { ok } = await fetch(`${address}/${path}`, { method: "HEAD", signal });
              if (!ok) return `${path} does not load.`;
            }
            return url === address || `The post is at ${address}.`;
          },
        },
      ],
      budget: { usd: 1, turns: 20 },
    }),
  ],
});
