import type { App } from "../../src/index.ts";
import { createRuntime, type Runtime, type Services } from "../../src/runtime.ts";

/** A runtime that wakes nothing, for filling a store quickly. Its caller takes the steps. */
export const engineless = (app: App, services: Pick<Services, "store" | "blobs" | "now">): Runtime =>
  createRuntime(
    app,
    {},
    {
      ...services,
      signal: async () => true,
      stepMs: () => 0,
      log: () => {},
      secret: "",
      publicUrl: "http://localhost",
      parallelReads: 8,
    },
  );
