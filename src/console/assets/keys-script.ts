/** No key decides anything: that takes a button. */
export const KEYS_SCRIPT = `
let previousKey = "";

function moveBy(step) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const at = rows.indexOf(document.activeElement);
  rows[at < 0 ? 0 : at + step]?.focus();
}

function search() {
  const box = document.querySelector("[type=search]");
  if (box) box.focus();
  else document.querySelector("[data-key=r]")?.click();
}

const ACTIONS = new Map([
  ["j", () => moveBy(1)],
  ["k", () => moveBy(-1)],
  ["/", search],
  ["?", () => document.getElementById("keys")?.togglePopover()],
]);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select")) return;
  const link = previousKey === "g" && [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  const action = link ? () => link.click() : ACTIONS.get(event.key);
  previousKey = event.key;
  if (!action) return;
  event.preventDefault();
  action();
});
`;
