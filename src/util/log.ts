export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export type Log = (level: LogLevel, message: string, fields?: Record<string, unknown>) => void;

/** One line of JSON, so that text from a payload or a model can't pass for another line. */
export const consoleLog: Log = (level, message, fields) => {
  const own = { time: new Date().toISOString(), level, message };
  // Twice, so that they come first and no field replaces them.
  console[level](JSON.stringify({ ...own, ...fields, ...own }));
};

/** Drops the lines below `least`. */
export function logFrom(least: LogLevel, log: Log): Log {
  const shown = LOG_LEVELS.slice(LOG_LEVELS.indexOf(least));
  return (level, message, fields) => {
    if (shown.includes(level)) log(level, message, fields);
  };
}
