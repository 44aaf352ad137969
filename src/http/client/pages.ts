import type { Address, Client, ReplyOf, RequestOf } from "./request.ts";

interface Page<Item> {
  items: Item[];
  cursor: string | null;
}

type ListAddress = { [At in Address]: ReplyOf<At> extends Page<unknown> ? At : never }[Address];
type ItemOf<At extends Address> = ReplyOf<At> extends Page<infer Item> ? Item : never;

/** Every item of a list. A page is fetched when the one before it is used up. */
export async function* listAll<At extends ListAddress>(
  belay: Client,
  address: At,
  ...[request]: object extends RequestOf<At> ? [RequestOf<At>?] : [RequestOf<At>]
): AsyncGenerator<ItemOf<At>> {
  const getPage = belay as unknown as (address: string, request: object) => Promise<Page<ItemOf<At>>>;
  const given: { query?: object } = Object(request);
  for (let { query } = given; ; ) {
    const { items, cursor } = await getPage(address, { ...given, query });
    yield* items;
    if (cursor === null) return;
    query = { ...query, cursor };
  }
}
