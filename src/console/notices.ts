/** What a page says of the action that led to it. An address names one, and so can't put words on a page. */
const NOTICES = {
  approve: "Approved.",
  deny: "Denied.",
  answer: "Your answer was sent.",
  happened: "Recorded. The run goes on without repeating the call.",
  not_happened: "Recorded. The call runs again, once the first request can no longer land.",
  needs_others: "Recorded. It also needs someone else's approval.",
  accepted: "The job is marked as accepted.",
  rejected: "The job is marked as rejected.",
  dismissed: "The run is out of the inbox.",
  messaged: "Your message was sent.",
  cancelled: "The run was told to stop.",
  continued: "The run goes on.",
  erased: "The run is erased.",
  started: "The run has started.",
  pause: "Paused. Its events are kept.",
  resume: "Resumed.",
  proposed: "The lesson is proposed. It has no effect until it is accepted.",
  accept: "The lesson is active for runs that start from now on.",
  decline: "The lesson is declined.",
  withdraw: "The lesson is withdrawn.",
};
export type Notice = keyof typeof NOTICES;

export const noticeFor = (did = ""): string | undefined =>
  Object.hasOwn(NOTICES, did) ? NOTICES[did as Notice] : undefined;
