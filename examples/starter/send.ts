// Sends the running app a signed webhook, as the helpdesk would.
import { signWebhook } from "belay-agents/testing";
import app from "./belay.config.ts";

const url = process.env.BELAY_PUBLIC_URL || `http://127.0.0.1:${process.env.PORT || 8787}`;
const ticket = { order: "A-1001", message: "My teapot arrived in pieces." };
const response = await fetch(`${url}/hooks/helpdesk`, await signWebhook(app, "helpdesk", ticket));
console.log(response.status, await response.text());
process.exitCode = response.ok ? 0 : 1;
