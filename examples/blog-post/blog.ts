import { Hono } from "hono";
import { type Served, serveLocally } from "../support/serve.ts";
import type { Post } from "./blog-client.ts";

export interface Blog extends Served {
  env: Record<string, string>;
  posts: Post[];
  /** What the secret store hands out. */
  token: string;
  tokenHasExpired: boolean;
  /** While set, a post is published, the token expires, and the answer is a 502. */
  losesReplies: boolean;
  renewToken(): void;
}

/** A PNG of one pixel. */
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
const LIBRARY = new Map([["export-dialog.png", PIXEL]]);

const image = (base64: string | undefined): Response =>
  base64
    ? new Response(Buffer.from(base64, "base64"), { headers: { "content-type": "image/png" } })
    : new Response("There is no such image.", { status: 404 });

/** A stand-in blog and secret store. It would publish a broken post, or one post twice. */
export async function startBlog(): Promise<Blog> {
  const find = (slug: string): Post | undefined => blog.posts.find((post) => post.slug === slug);
  const app = new Hono()
    .get("/secret-store/blog-token", (c) => c.text(blog.token))
    .get("/library", (c) => c.json([...LIBRARY.keys()]))
    .get("/library/:name", (c) => image(LIBRARY.get(c.req.param("name"))))
    .get("/posts/:slug/images/:name", (c) =>
      image(find(c.req.param("slug"))?.images[`images/${c.req.param("name")}`]),
    )
    .get("/posts/:slug", (c) => {
      const post = find(c.req.param("slug"));
      return post ? c.json({ ...post, images: undefined }) : c.notFound();
    })
    .post("/posts", async (c) => {
      const given = c.req.header("authorization");
      // Some services do repeat the credential in their errors.
      if (blog.tokenHasExpired || given !== `Bearer ${blog.token}`)
        return c.text(`${given} has expired.`, 401);
      blog.posts.push(await c.req.json());
      if (!blog.losesReplies) return c.body(null, 201);
      blog.tokenHasExpired = true;
      return c.text("Bad Gateway", 502);
    });

  const served = await serveLocally(app);
  const blog: Blog = {
    ...served,
    env: { BLOG_URL: served.url, BLOG_TOKEN_URL: `${served.url}/secret-store/blog-token` },
    posts: [],
    token: crypto.randomUUID(),
    tokenHasExpired: false,
    losesReplies: false,
    renewToken() {
      blog.token = crypto.randomUUID();
      blog.tokenHasExpired = false;
    },
  };
  return blog;
}
