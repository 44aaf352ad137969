const IMAGE = /!\[[^[\]\n]+\]\((images\/\w[\w.-]*)\)/g;
const MAX_WORDS = 300;

export const imagesIn = (post: string): string[] => [...post.matchAll(IMAGE)].map(([, path = ""]) => path);

/** The rules of the house-style skill that code can check. */
export function styleProblems(post: string): string[] {
  // An image in any other form would escape `imagesIn`. It needs a "!" or a tag, and both are refused.
  const prose = post.replace(IMAGE, "");
  const rules: [holds: boolean, problem: string][] = [
    [/^# \S/.test(post), "It has no title."],
    [prose.split(/\s+/).filter(Boolean).length <= MAX_WORDS, `It has over ${MAX_WORDS} words.`],
    [!prose.includes("!"), "It has an exclamation mark, or an image that is not ![text](images/name)."],
    [!/<[a-z/]/i.test(prose), "It has HTML."],
    [imagesIn(post).length > 0, "It has no image."],
    [
      post
        .match(/^## .*/gm)
        ?.at(-1)
        ?.trim() === "## Try it",
      'Its last section is not "## Try it".',
    ],
  ];
  return rules.filter(([holds]) => !holds).map(([, problem]) => problem);
}
