import { createHmac, randomUUID } from "node:crypto";
import { type Context, Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { serveLocally } from "../support/serve.ts";
import type { Comment } from "./github-client.ts";

interface Account {
  login: string;
  type: "User" | "Bot";
}

interface Issue {
  number: number;
  title: string;
  body: string;
  state: "open";
  labels: { name: string }[];
}

const REPO = "crag/topo";
const README = `# topo

Draws climbing route maps.

To export a map as PDF, run: topo export --pdf map.topo
`;

/**
 * A stand-in GitHub with one repository. Like the real one, it sends a signed webhook for every change,
 * also for those made with `account`'s token.
 */
export async function startGitHub(account: Account = { login: "triage[bot]", type: "Bot" }) {
  const [token, secret] = [randomUUID(), randomUUID()];
  const issues: Issue[] = [];
  const comments: (Comment & { issue: number; user: Account })[] = [];

  async function notify(topic: string, action: string, sender: Account, about: object): Promise<Response> {
    const body = JSON.stringify({ action, ...about, repository: { full_name: REPO }, sender });
    const headers = {
      "content-type": "application/json",
      "x-github-event": topic,
      "x-github-delivery": randomUUID(),
      "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
    };
    return standIn.deliver({ method: "POST", headers, body });
  }

  function addComment(issue: Issue, user: Account, body: string): Promise<Response> {
    const comment = { id: comments.length + 1, issue: issue.number, user, body };
    comments.push(comment);
    return notify("issue_comment", "created", user, { issue, comment });
  }

  function issueIn(c: Context): Issue {
    const issue = issues[Number(c.req.param("number")) - 1];
    if (!issue) throw new HTTPException(404);
    return issue;
  }

  const api = new Hono().basePath(`/repos/${REPO}`);
  api.use(async (c, next) =>
    c.req.header("authorization") === `Bearer ${token}`
      ? next()
      : c.json({ message: "Bad credentials" }, 401),
  );
  api.get("/readme", (c) => c.json({ encoding: "base64", content: btoa(README) }));
  api.post("/issues/:number/labels", async (c) => {
    const issue = issueIn(c);
    for (const name of (await c.req.json<{ labels: string[] }>()).labels) {
      if (issue.labels.some((label) => label.name === name)) continue;
      issue.labels.push({ name });
      await notify("issues", "labeled", account, { issue, label: { name } });
    }
    return c.json(issue.labels);
  });
  api.get("/issues/:number/comments", (c) => {
    const [page, size] = [Number(c.req.query("page") ?? 1), Number(c.req.query("per_page") ?? 30)];
    const { number } = issueIn(c);
    return c.json(comments.filter(({ issue }) => issue === number).slice((page - 1) * size, page * size));
  });
  api.post("/issues/:number/comments", async (c) => {
    const id = comments.length + 1;
    await addComment(issueIn(c), account, (await c.req.json<{ body: string }>()).body);
    return standIn.losesReplies ? c.text("Bad Gateway", 502) : c.json(comments[id - 1], 201);
  });

  const { url, stop } = await serveLocally(api);
  const standIn = {
    env: { GITHUB_API_URL: url, GITHUB_TOKEN: token, GITHUB_WEBHOOK_SECRET: secret },
    issues,
    comments,
    /** Takes each webhook to the app. */
    deliver: async (_request: RequestInit): Promise<Response> => Response.error(),
    /** While set, a comment is made and the answer is a 502. */
    losesReplies: false,
    /** Each resolves to the app's reply to the webhook. */
    openIssue(login: string, title: string, body: string): Promise<Response> {
      const issue: Issue = { number: issues.length + 1, title, body, state: "open", labels: [] };
      issues.push(issue);
      return notify("issues", "opened", { login, type: "User" }, { issue });
    },
    comment: (issue: Issue, login: string, body: string) => addComment(issue, { login, type: "User" }, body),
    stop,
  };
  return standIn;
}
