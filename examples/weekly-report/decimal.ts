/** Adds numbers such as "-12.5" exactly. A fraction has two places, or as many as it needs. */
export function sum(values: readonly string[]): string {
  const parts = values.map((value) => value.split("."));
  const places = parts.reduce((most, [, fraction = ""]) => Math.max(most, fraction.length), 1);
  const total = parts.reduce(
    (all, [whole, fraction = ""]) => all + BigInt(whole + fraction.padEnd(places, "0")),
    0n,
  );
  const digits = String(total < 0n ? -total : total).padStart(places + 1, "0");
  const fraction = digits.slice(-places).replace(/0+$/, "");
  return `${total < 0n ? "-" : ""}${digits.slice(0, -places)}${fraction && `.${fraction.padEnd(2, "0")}`}`;
}
