import { type Client, listAll } from "../../src/http/client.ts";
import type { Lesson } from "../../src/lessons/lesson.ts";
import type { Source } from "./record.ts";
import { parseTrace } from "./trace-file.ts";

function unlessAbsent(error: unknown): undefined {
  if (Object(error).code === "not_found") return undefined;
  throw error;
}

export function sourceAt(app: Client): Source {
  return {
    async trace(id) {
      const response = await app("GET /runs/:id/trace", { id }).catch(unlessAbsent);
      return response && parseTrace(id, await response.text());
    },
    async blob(key) {
      const [, id = "", folder = "", name = ""] = key.split("/");
      const response = await app("GET /runs/:id/blobs/:folder/:name", { id, folder, name }).catch(
        unlessAbsent,
      );
      return response && new Uint8Array(await response.arrayBuffer());
    },
  };
}

export async function lessonsAt(app: Client, status?: Lesson["status"]): Promise<Lesson[]> {
  const all: Lesson[] = [];
  for await (const lesson of listAll(app, "GET /lessons", { query: { status, limit: 200 } }))
    all.push(lesson);
  return all;
}
