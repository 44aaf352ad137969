// A meeting for three people, of whom one has not shared their calendar.
import { runDemo } from "../support/run-demo.ts";
import { MEETING, startCalendar } from "./calendar.ts";
import { meetingScript } from "./script.ts";

const calendar = await startCalendar();
calendar.unshared.add("counsel@partner.example");

await runDemo({
  env: { CALENDAR_URL: calendar.url },
  config: () => import("./belay.config.ts"),
  script: meetingScript,
  intro: "The calendar service is a stand-in, and one calendar there can't be read.",
  async play({ request, follow }) {
    await follow(await request("meeting", "Find a time for the contract review.", MEETING));
    for (const { title, start } of calendar.events) console.log(`The calendar has "${title}" at ${start}.`);
  },
});
