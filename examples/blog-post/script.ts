import type { ScriptedReply, ScriptedTurn } from "belay-agents/testing";

export const DRAFT = `# Export a map as PDF

You can now print any route map, on A4 or Letter.

![The export dialog](images/export.png)

## Try it

Open a map, and choose Export.
`;

/** What the scripted model does in place of a real one. Its draft names an image that does not exist. */
export function blogScript({ turn, results }: ScriptedTurn): ScriptedReply {
  const call = (name: string, input = {}) => ({ name, input });
  if (turn === 1) return { calls: [call("open_skill", { skill: "house-style" })] };
  if (turn === 2) return { calls: [call("write_file", { path: "post.md", text: DRAFT })] };
  if (turn === 3) return { calls: [call("publish", { images: [] })] };
  if (turn === 4) return { calls: [call("list_images")] };

  const latest = results.at(-1) ?? "";
  if (turn === 5) {
    const [name]: string[] = JSON.parse(latest);
    const path = `images/${name}`;
    const text = DRAFT.replace("images/export.png", path);
    return {
      calls: [
        call("copy_image", { name }),
        call("write_file", { path: "post.md", text }),
        call("publish", { images: [path] }),
      ],
    };
  }
  return /\{"url":.*\}/.exec(latest)?.[0] ?? { calls: [call("report_blocked", { lacking: latest })] };
}
