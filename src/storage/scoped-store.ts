import type { Store } from "./store.ts";

export type SharedStore = Omit<Store, "close">;

/** A part of the store that can't reach any other. */
export function scopedStore(store: Store, prefix: string): SharedStore {
  const within = <T extends { key: string }>(each: T): T => ({ ...each, key: prefix + each.key });
  return {
    commit: ({ id, checks, changes }) =>
      store.commit({ id: prefix + id, checks: checks.map(within), changes: changes.map(within) }),
    read: ({ values, lists }) =>
      store.read({ values: values?.map((key) => prefix + key), lists: lists?.map(within) }),
    members: (key, page) => store.members(prefix + key, page),
    due: (key, until, limit) => store.due(prefix + key, until, limit),
  };
}
