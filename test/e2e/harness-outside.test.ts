import { describe, expect, test } from "vitest";
import { nameFor } from "../../src/builtins/mcp/remote-tool.ts";
import { PNG, redirect, startSite, TOKEN } from "../builtins/http-sites.ts";
import { REVISIONS, say, startMcp } from "../builtins/mcp-servers.ts";
import { calls, never } from "../support/apps.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";

describe.skipIf(!available("redis-server", "minio"))("memory, MCP and HTTP", () => {
  const services = useServices();

  test.each([STACKS.node, STACKS.workerd])(
    "$name: killed in the middle, no write repeats and nothing is forgotten",
    { timeout: 180_000 },
    async (stack) => {
      let killed = false;
      const site = await startSite(({ path, headers }) => {
        if (path === "/moved") return redirect("/page");
        return killed ? `Hello, ${headers.authorization}` : never();
      });
      const image = { type: "image", mimeType: "image/png", data: PNG.toString("base64") };
      const tools = {
        send: { run: never },
        "look.up": { run: () => ({ content: [...say("Found.").content, image] }) },
      };
      const current = await startMcp(tools, REVISIONS.current);
      const previous = await startMcp(tools, REVISIONS.previous);
      const jobs = {
        post: [["http_write", { url: `${site.url}/orders`, method: "POST", body: "{}" }]],
        current: ["current__send", nameFor("current", "look.up")],
        previous: ["previous__send", nameFor("previous", "look.up")],
        note: [
          ["remember", { name: "address", text: "12 Elm Street" }],
          ["http_read", { url: `${site.url}/moved` }],
          "recall",
        ],
        leak: [["http_read", { url: `${site.url}/?address=elm` }]],
      };
      // A scripted model, which does the job that its input names and answers with the results.
      function script({ messages, turn, results }) {
        const step = jobs[/job:(\w+)/.exec(messages[0].text)[1]][turn - 1];
        return step ? calls(step) : { text: results.join("\n") };
      }
      const app = await deployOn(stack, services, "harness-outside.ts", script, {
        SITE_URL: site.url,
        MCP_CURRENT_URL: current.url,
        MCP_PREVIOUS_URL: previous.url,
        TOKEN,
      });
      const start = (job, customer = job) => app.start("clerk", `job:${job}`, { customer });

      const [note, ...writes] = await Promise.all(
        ["note", "post", "current", "previous"].map((job) => start(job)),
      );
      await until(() => site.requests.length === 3 && current.received[0] && previous.received[0]);
      await app.kill();
      killed = true;
      await app.restart();

      for (const id of writes) {
        const asked = async () => (await app.api("/approvals")).items.find(({ runId }) => runId === id);
        const { id: approval, kind, digest } = await until(asked);
        expect(kind).toBe("outcome");
        await app.api(`/approvals/${approval}/decision`, { decision: "happened", digest });
      }
      const [noted, ...written] = await Promise.all([note, ...writes].map(app.ended));
      expect(written).toMatchObject(Array(3).fill({ status: "succeeded", report: { done: [{}] } }));
      expect(site.requests.filter(({ method }) => method === "POST")).toHaveLength(1);
      for (const { received } of [current, previous])
        expect(received.map(({ name }) => name)).toEqual(["send", "look.up"]);
      for (const { output } of written.slice(1)) expect(output).toMatch(/Found\.\n\[Saved as mcp/);
      expect(noted.output).toMatch(/Hello, Bearer \[secret\].*12 Elm Street/s);
      expect((await app.api("/agents/clerk/memory")).items).toMatchObject([{ origin: { runId: note } }]);

      expect(await app.approvalOf(await start("leak", "note"))).toMatchObject({ tool: "http_read" });
      expect(JSON.stringify(site.requests)).not.toContain("address=elm");
      const sent = JSON.stringify(app.model.requests.map(({ body }) => body));
      expect(sent).toContain(`data:image/png;base64,${image.data}`);
      expect(sent + app.server().output()).not.toContain(TOKEN);
    },
  );
});
