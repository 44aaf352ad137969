import app from "../../examples/oncall/belay.config.ts";

// A name of its own keeps each test's data and functions apart on shared services.
export default { ...app, name: process.env.APP_NAME };
