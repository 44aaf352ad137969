// What `npm start` runs: the demo of the example that is named, or else of returns.
import { existsSync, readdirSync } from "node:fs";

const examples = new URL("..", import.meta.url);
const demoOf = (name: string): URL => new URL(`${name}/demo.ts`, examples);
const known = readdirSync(examples).filter((name) => existsSync(demoOf(name)));
const name = process.argv.slice(2).find((argument) => !argument.startsWith("-")) ?? "returns";

if (!known.includes(name)) {
  console.error(`There is no example "${name}". The examples are: ${known.sort().join(", ")}.`);
  process.exit(2);
}
await import(demoOf(name).href);
