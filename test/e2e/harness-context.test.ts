import { describe, expect, test } from "vitest";
import { lastPage, ofType, pdf, png } from "../context/setup.ts";
import { calls } from "../support/apps.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";

const PAGES = 22;

describe.skipIf(!available("redis-server", "minio"))("a long transcript", () => {
  const services = useServices();

  test.for([STACKS.node, STACKS.workerd])(
    "$name: is compacted, falls back and keeps its image, though killed during the summary",
    { timeout: 180_000 },
    async (stack) => {
      let summaries = 0;
      const app = await deployOn(stack, services, "harness-context.ts", (request) => {
        if (request.body.model === "gpt-5-nano")
          return ++summaries === 2 ? { stall: true } : { text: "The gist." };
        const read = lastPage(request);
        if (request.body.model === "gpt-5.5" && read >= 16)
          return { status: 503, headers: { "retry-after": "60" } };
        if (request.results.length === 0) return calls("scan");
        return read < PAGES ? calls(["page", { n: read + 1 }]) : { text: "Done." };
      });
      const image = png(200_000).toString("base64");
      const files = [
        { name: "photo.png", base64: image },
        { name: "bill.pdf", base64: pdf(1, true).toString("base64") },
      ];
      const { id } = await app.api("/runs", { agent: "reader", input: "Read it all.", files });
      // The second, so that the next worker starts from a snapshot.
      await until(() => summaries === 2);
      await app.kill();
      await app.restart();

      expect(await app.ended(id)).toMatchObject({
        status: "succeeded",
        usage: { toolCalls: PAGES + 1, estimated: true },
      });
      const trace = await app.trace(id);
      expect(trace[0].changes.media[1].pages).toBe(1);
      expect(trace.map((entry) => entry.purpose ?? entry.type).join(" ")).toContain(
        "summary worker.lost model.failed summary model.replied context.compacted",
      );
      expect(ofType(trace, "context.compacted")).toHaveLength(summaries - 1);

      const { requests } = app.model;
      expect(requests[1].messages.at(-1).media).toMatchObject([{ name: "copy.pdf" }]);
      const { body, messages } = requests.at(-1);
      expect(body.model).toBe("gpt-4o");
      expect(messages[0].media[0].base64).toBe(image);
      expect(messages[1].text).toMatch(/The bill was scanned\..*The gist\./s);
      expect((await app.api(`/runs/${id}/record`)).notes).toEqual(["The bill was scanned."]);
    },
  );
});
