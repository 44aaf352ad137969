/** Fetches a live page again and changes only what differs, so focus, scroll, open rows and typed text stay. */
export const LIVE_SCRIPT = `
const FASTEST_MS = 1000, SLOWEST_MS = 20000, PATIENCE_MS = 30000;
const main = document.querySelector("main");
const stale = document.getElementById("stale");
let delay = FASTEST_MS, timer, isAsking = false;

const keyOf = (node) => node.nodeName + "#" + (node.getAttribute?.("id") ?? "");
const holdsTyping = (node) => [...(node.querySelectorAll?.("textarea") ?? [])].some((box) => box.value);

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("input, textarea, select") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const unused = [...old.childNodes];
  let from = 0;
  const pairs = [...fresh.childNodes].map((node) => {
    // Elements are paired in order and text never is, so nothing that stays has to move.
    const at = node.nodeType === Node.ELEMENT_NODE ? unused.findIndex((each, index) => index >= from && keyOf(each) === keyOf(node)) : -1;
    if (at < 0) return [undefined, node];
    from = at;
    return [unused.splice(at, 1)[0], node];
  });
  for (const node of unused) if (!holdsTyping(node)) node.remove();
  let last;
  for (const [kept, node] of pairs) {
    if (kept) morph(kept, node);
    else if (last) last.after(node);
    else old.prepend(node);
    last = kept ?? node;
  }
}

function warn(text) {
  stale.textContent = text;
  stale.hidden = !text;
}

async function refresh() {
  clearTimeout(timer);
  if (document.hidden || isAsking || !main.dataset.live) return;
  const began = performance.now();
  isAsking = true;
  delay = Math.min(delay * 1.5, SLOWEST_MS);
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.redirected) return warn("You are signed out, so this page is no longer up to date. Reload it to sign in.");
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.querySelector("main");
    if (fresh.dataset.live !== main.dataset.live) delay = FASTEST_MS;
    // Text that is being selected would be replaced under the reader's hand.
    if (getSelection().isCollapsed || !main.contains(getSelection().anchorNode)) morph(main, fresh);
    document.title = page.title;
    warn("");
  } catch {
    warn("The app does not answer, so this page may be out of date. Trying again.");
  } finally {
    isAsking = false;
  }
  // A page that is slow to make is asked for less often.
  timer = setTimeout(refresh, Math.max(delay, 4 * (performance.now() - began)));
}

document.addEventListener("visibilitychange", refresh);
timer = setTimeout(refresh, delay);

// A notice is for once, and not for a reload or a copied address.
const address = new URL(location.href);
if (address.searchParams.has("did")) {
  for (const name of ["did", "run"]) address.searchParams.delete(name);
  history.replaceState(null, "", address);
}
`;
