import { z } from "zod";
import { entry } from "../run/entry-parts.ts";

/** What a run records of an agent that works outside Belay's own loop. */
export const outsideEntries = [entry("outside.reported", { text: z.string() })] as const;
