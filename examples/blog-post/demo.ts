// A post with a missing image, and a token that expires while the editor decides.
import { runDemo } from "../support/run-demo.ts";
import { startBlog } from "./blog.ts";
import { blogScript } from "./script.ts";

const blog = await startBlog();

await runDemo({
  env: blog.env,
  config: () => import("./belay.config.ts"),
  script: blogScript,
  intro: "The blog is a stand-in. Its token is set to expire while the editor decides.",
  async play({ app, request, follow }) {
    const brief = "Announce that a route map can now be exported as PDF, on A4 or Letter, with Export.";
    await follow(await request("blog-post", brief, { slug: "pdf-export" }), {
      async onEntry(entry) {
        if (entry.type === "approval.requested") blog.tokenHasExpired = true;
        if (entry.type !== "run.parked" || entry.for !== "retry") return;
        console.log("demo      renews the token, and moves the clock on by 15 minutes");
        blog.renewToken();
        await app.advance("15m");
      },
    });
    console.log(`The blog has ${blog.posts.length} post.`);
  },
});
