export interface Post {
  slug: string;
  markdown: string;
  /** In base64, by path. */
  images: Record<string, string>;
  reference: string;
}

export const blogUrl = (path: string): URL => new URL(path, process.env.BLOG_URL);

/** Calls the blog. An error carries its HTTP status, which `classifyHttp` reads. */
export async function blog(path: string, init: RequestInit): Promise<Response> {
  const response = await fetch(blogUrl(path), init);
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response;
}

/** What readers see. It takes no token, so a publish can be looked up even after the token has expired. */
export async function livePost(slug: string, signal: AbortSignal): Promise<Omit<Post, "images"> | undefined> {
  const response = await fetch(blogUrl(`/posts/${slug}`), { signal });
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(`The blog answered ${response.status}.`);
  return response.json();
}

/** Asks the secret store at `BLOG_TOKEN_URL`, such as a vault's local agent, for the current token. */
export async function blogToken(): Promise<string> {
  const response = await fetch(String(process.env.BLOG_TOKEN_URL));
  if (!response.ok) throw new Error(`The secret store answered ${response.status}.`);
  return response.text();
}
