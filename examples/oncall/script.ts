import type { ScriptedReply, ScriptedTurn } from "belay-agents/testing";
import type { Service } from "./fleet.ts";

/** What the scripted model does in place of a real one. Only the earlier messages say which service is meant. */
export function oncallScript({ turn, messages, results }: ScriptedTurn): ScriptedReply {
  if (turn === 1) return { calls: [{ name: "list_services" }] };

  const [listed = "", restarted = ""] = results;
  const thread = messages.filter(({ role }) => role === "user").map(({ text }) => text);
  const services: Service[] = JSON.parse(listed);
  const service = services.find(({ name }) => thread.some((text) => text.includes(name)));
  if (!service) return "Which service do you mean?";
  if (service.healthy) return `${service.name} is healthy, so I have left it alone.`;

  if (turn === 2) {
    const text = `${service.name} is stuck ("${service.log.at(-1)}"). A restart will free its connections.`;
    return { text, calls: [{ name: "restart_service", input: { service: service.name } }] };
  }
  return restarted.includes('"healthy":true')
    ? `I restarted ${service.name}, and it is healthy again. It had run out of database connections.`
    : `${service.name} was not restarted, and is still stuck.`;
}
