import { describe, expect, test } from "vitest";
import { calls } from "../support/apps.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";

const steps = (status) => ({ steps: [{ text: "Send the total", status }] });

/** The scripted model's replies. */
const REPLIES = [
  calls(
    ["open_skill", { skill: "invoices" }],
    ["read_skill_file", { skill: "invoices", path: "references/columns.txt" }],
    ["copy_skill_file", { skill: "invoices", path: "scripts/total.sh", to: "total.sh" }],
    ["edit_file", { path: "invoices.csv", old: "40\n2,1", new: "40\n2,2" }],
    ["note", { text: "Invoice 2 was corrected." }],
    "send",
  ),
  calls(["propose_plan", steps("pending")]),
  calls(["bash", { command: "bash total.sh invoices.csv >> total.txt; rm total.sh; sleep 3; ls" }]),
  calls(["search_files", { text: "42" }], "send", ["update_plan", steps("done")]),
  { text: "It is 42 euros." },
];

describe.skipIf(!available("redis-server", "minio"))("workspace, shell, skills, plan and notes", () => {
  const services = useServices();

  test.for([STACKS.node, STACKS.workerd])(
    "$name: killed in the middle of a command, it runs it again on the same files",
    { timeout: 180_000 },
    async (stack) => {
      const app = await deployOn(stack, services, "harness-files.ts", ({ turn }) => REPLIES[turn - 1]);
      const id = await app.start("bookkeeper");
      const approval = await app.approvalOf(id);
      await app.api(`/approvals/${approval.id}/decision`, { decision: "approve", digest: approval.digest });
      const commandsStarted = async () =>
        (await app.trace(id)).filter(({ type, tool }) => type === "call.started" && tool === "bash").length;
      await until(commandsStarted);
      await app.kill();
      await app.restart();

      const run = await app.ended(id);
      expect(run).toMatchObject({
        status: "succeeded",
        shown: { plan: { ...steps("done"), approved: true } },
      });
      expect(await commandsStarted()).toBe(2);
      const { instructions, results } = app.model.requests.at(-1);
      expect(instructions).toContain("Give every amount in euros.");
      expect(instructions).toContain("- invoices: Totals a list of invoices.");
      expect(results).toEqual([
        expect.stringContaining("then run scripts/total.sh"),
        "1\tThe second column is the amount.",
        expect.stringContaining("Wrote total.sh"),
        expect.stringContaining("Edited invoices.csv"),
        "Noted.",
        expect.stringContaining("must approve your plan first"),
        expect.stringContaining("approved"),
        "invoices.csv\ntotal.txt",
        "total.txt:1:1: 42",
        "Sent: 42\n",
        expect.stringContaining("1 of 1"),
      ]);
      const csv = await app.request(`/runs/${id}/artifacts/invoices.csv`);
      expect(Buffer.from(await csv.arrayBuffer()).toString()).toBe("\uFEFFid,eur\r\n1,40\r\n2,2\r\n");
      expect((await app.api(`/runs/${id}/record`)).notes).toEqual(["Invoice 2 was corrected."]);
    },
  );
});
