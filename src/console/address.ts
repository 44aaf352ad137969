/** A run's page. It holds no secret: the console asks whoever opens it to sign in. */
export function runPageUrl(publicUrl: string, runId: string): string {
  const { origin, pathname } = new URL(`${publicUrl}/runs/${runId}`);
  return origin + pathname;
}
