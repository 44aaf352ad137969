import { z } from "zod";

/** The lessons of a scope, as the store keeps them, or of a run, as its journal does. */
export const taught = z.array(z.object({ id: z.string(), text: z.string() }));
export type Taught = z.infer<typeof taught>;

/** For the instructions. */
export function describeLessons(lessons: Taught = []): string {
  if (lessons.length === 0) return "";
  const lines = lessons.map(({ text }) => `- ${text.replace(/\s*\n\s*/g, " ")}`);
  return ["People have corrected earlier work, and approved these lessons. Follow them:", ...lines].join(
    "\n",
  );
}
