// A trip whose museum is closed, and whose dates change while the first purchase waits for approval.
import { runDemo, webhookSecret } from "../support/run-demo.ts";
import { startAgency, TRIP } from "./agency.ts";
import { tripScript } from "./script.ts";

const LATER = { arrive: "2027-05-14", leave: "2027-05-16" };
const agency = await startAgency();

await runDemo({
  env: { AGENCY_URL: agency.url, AGENCY_SECRET: webhookSecret() },
  config: () => import("./belay.config.ts"),
  script: tripScript,
  intro: "The travel agency is a stand-in. The traveller will change the dates at the first approval.",
  async play({ webhook, follow }) {
    await follow(await webhook("agency", { ...TRIP, message: "Please plan my weekend." }), {
      async onEntry({ type }) {
        if (type !== "approval.requested" || agency.dates.arrive === LATER.arrive) return;
        Object.assign(agency.dates, LATER);
        await webhook("agency", { ...TRIP, message: "I have moved the trip to a week later." });
      },
    });
    for (const { arrive, leave, totalEur } of agency.bookings)
      console.log(`The agency has a booking from ${arrive} to ${leave}, for ${totalEur} EUR.`);
  },
});
