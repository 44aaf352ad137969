import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { belay, runToEnd, scratchFolder } from "../../test/support/process.ts";
import type { Clock } from "./feature.ts";

export const SECRETS = {
  BELAY_API_TOKEN: "the benchmark's own API token",
  BELAY_SECRET: "the benchmark's own secret for signing links",
};

/** The built command, in a folder of its own. */
export function commandIn({ after }: Clock, given: Record<string, string> = {}) {
  const { path: cwd, remove } = scratchFolder();
  after(remove);
  const env: Record<string, string> = {
    BELAY_CONFIG: fileURLToPath(new URL("belay.config.ts", import.meta.url)),
    ...SECRETS,
    ...given,
  };
  return {
    cwd,
    env,
    run:
      (...args: string[]) =>
      async (): Promise<string> => {
        const { code, output } = await runToEnd(belay(args, { cwd, env }));
        assert.equal(code, 0, output);
        return output;
      },
    /** Resolves to the app's address, which later commands then use. */
    async serve(): Promise<string> {
      const server = belay(["serve", "--port", "0"], { cwd, env });
      after(server.kill);
      const [, url = ""] = await server.printed(/listening on (\S+)/);
      env.BELAY_PUBLIC_URL = url;
      return url;
    },
  };
}
