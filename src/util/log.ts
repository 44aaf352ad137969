export type Log = (
  level: "info" | "warn" | "error",
  message: string,
  fields?: Record<string, unknown>,
) => void;

/** One line of JSON, so that text from a payload or a model can't pass for another line. */
export const consoleLog: Log = (level, message, fields) => {
  console[level](JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }));
};
