export interface Comment {
  id: number;
  body: string;
}

/** Calls GitHub's REST API with `GITHUB_TOKEN`. With a body, the request is a POST. */
export async function github<T>(path: string, signal: AbortSignal, body?: object): Promise<T> {
  const { GITHUB_API_URL = "https://api.github.com", GITHUB_TOKEN } = process.env;
  const response = await fetch(`${GITHUB_API_URL}${path}`, {
    method: body ? "POST" : "GET",
    headers: {
      accept: "application/vnd.github+json",
      authorization: `Bearer ${GITHUB_TOKEN}`,
      "content-type": "application/json",
      "user-agent": "belay-triage",
    },
    body: body && JSON.stringify(body),
    signal,
  });
  const { ok, status, headers } = response;
  // `classifyHttp` reads the status and the headers.
  if (!ok) throw Object.assign(new Error(await response.text()), { status, headers });
  return response.json();
}
