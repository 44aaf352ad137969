import { sha1 } from "@noble/hashes/legacy.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import {
  type Change,
  type Check,
  COMMIT_MEMORY_MS,
  type CommitResult,
  StorageError,
  type Store,
} from "./store.ts";

export interface RedisTransport {
  /** Sends one command, once, and settles in bounded time. An error reply rejects with its text. */
  send(command: string[]): Promise<unknown>;
  close(): Promise<void>;
}

/** How long a transport waits for one reply, unless told otherwise. */
export const REPLY_TIMEOUT_MS = 3000;
const RETRY_DELAYS_MS = [50, 250];

/** Upstash sends 10 MB a reply at most, with its JSON's escapes. */
const MAX_ITEM_BYTES = 4_000_000;

/** Lua's `unpack` fails at about 8,000 values. */
const MAX_ITEMS_A_STEP = 1000;

/**
 * Runs steps. Step n works on KEYS[n]; ARGV holds, for each, its name, its number of arguments and
 * the arguments. Redis never rolls a script back, so a commit decides everything before it writes.
 * Numbers go to Redis as the strings they came in: Lua would round them to 14 digits.
 */
const SCRIPT = `
local steps, position = {}, 1
for n, key in ipairs(KEYS) do
  local last = position + 1 + tonumber(ARGV[position + 1])
  steps[n] = { name = ARGV[position], key = key, unpack(ARGV, position + 2, last) }
  position = last + 1
end

local queries = {
  value = function(key) return redis.call('GET', key) end,
  length = function(key) return redis.call('LLEN', key) end,
  items = function(key, first, last)
    local items, bytes = redis.call('LRANGE', key, first, last), 0
    for n, item in ipairs(items) do
      bytes = bytes + #item
      if n > 1 and bytes > ${MAX_ITEM_BYTES} then return { unpack(items, 1, n - 1) } end
    end
    return items
  end,
  members = function(key, top, limit) return redis.call('ZREVRANGEBYLEX', key, top, '-', 'LIMIT', '0', limit) end,
  due = function(key, time, limit)
    return redis.call('ZRANGEBYSCORE', key, '-inf', time, 'WITHSCORES', 'LIMIT', '0', limit)
  end,
}

if steps[1].name ~= 'commit' then
  local answers = {}
  for n, step in ipairs(steps) do answers[n] = queries[step.name](step.key, unpack(step)) end
  return answers
end

local checks = {
  isAbsent = function(key) return redis.call('EXISTS', key) == 0 end,
  isEqual = function(key, value) return redis.call('GET', key) == value end,
  isLength = function(key, length) return redis.call('LLEN', key) == tonumber(length) end,
}

local changes = {
  set = function(key, value, ttl)
    if ttl then redis.call('SET', key, value, 'PX', ttl) else redis.call('SET', key, value) end
  end,
  delete = function(key) redis.call('DEL', key) end,
  append = function(key, ...) redis.call('RPUSH', key, ...) end,
  add = function(key, amount, ttl)
    redis.call('INCRBY', key, amount)
    redis.call('PEXPIRE', key, ttl)
  end,
  place = function(key, member, at) redis.call('ZADD', key, at, member) end,
  postpone = function(key, member, from, to)
    local at = redis.call('ZSCORE', key, member)
    if at and tonumber(at) == tonumber(from) then redis.call('ZADD', key, to, member) end
  end,
  remove = function(key, member) redis.call('ZREM', key, member) end,
}

local kindNeeded = { append = 'list', add = 'string', place = 'zset', postpone = 'zset', remove = 'zset' }
local MAX_SAFE_INTEGER = 9007199254740991

local function toCount(text)
  return (text == '0' or string.match(text, '^%-?[1-9]%d*$')) and tonumber(text)
end

local function decide()
  for _, step in ipairs(steps) do
    if checks[step.name] and not checks[step.name](step.key, step[1]) then return 'conflict' end
  end
  -- What each key would be after the steps so far.
  local kinds, values, counts = {}, {}, {}
  for _, step in ipairs(steps) do
    local name, key = step.name, step.key
    if name == 'set' then
      kinds[key], values[key], counts[key] = 'string', step[1], nil
    elseif name == 'delete' then
      kinds[key], values[key], counts[key] = 'none', '0', nil
    elseif kindNeeded[name] then
      local kind = kinds[key] or redis.call('TYPE', key).ok
      if kind ~= 'none' and kind ~= kindNeeded[name] then return nil, 'a key holds another kind of thing' end
      kinds[key] = kindNeeded[name]
    end
    if name == 'add' then
      local count = counts[key] or toCount(values[key] or redis.call('GET', key) or '0')
      local sum = count and count + tonumber(step[1])
      if not sum or math.max(math.abs(count), math.abs(sum)) > MAX_SAFE_INTEGER then
        return nil, 'a counter holds safe integers only'
      end
      if step[3] and sum > tonumber(step[3]) then return 'over_limit' end
      counts[key] = sum
    end
  end
  return 'applied'
end

local appliedKey, refusedKey, memory = KEYS[1], KEYS[2], steps[1][1]
local earlier = redis.call('GET', appliedKey) or redis.call('GET', refusedKey)
if earlier then return earlier end

local result, problem = decide()
if not result then return redis.error_reply('ERR ' .. problem) end
if result == 'applied' then
  for _, step in ipairs(steps) do
    if changes[step.name] then changes[step.name](step.key, unpack(step)) end
  end
end
redis.call('SET', result == 'applied' and appliedKey or refusedKey, result, 'PX', memory)
return result
`;
const SCRIPT_SHA = bytesToHex(sha1(utf8ToBytes(SCRIPT)));

type Step = [name: string, key: string, ...args: (string | number)[]];

/** The store on any Redis. `prefix` goes before every key as it is; keys under `~` are the store's own. */
export function redisStore(transport: RedisTransport, prefix: string): Store {
  /** Reads run as a script too: Upstash may answer a plain read from a replica that lags. */
  async function run<Reply>(steps: Step[]): Promise<Reply> {
    const keys = steps.map(([, key]) => prefix + key);
    const args = steps.flatMap(([name, , ...rest]) => [name, rest.length, ...rest].map(String));
    return (await retrying(() => evaluate(transport, [String(keys.length), ...keys, ...args]))) as Reply;
  }

  return {
    commit: async ({ id, checks, changes }) =>
      run<CommitResult>([
        ["commit", `~applied:${id}`, COMMIT_MEMORY_MS],
        // A try that timed out can still arrive after its retry was refused, and must be refused too.
        ["refusal", `~refused:${crypto.randomUUID()}`],
        ...checks.map(checkStep),
        ...changes.flatMap(changeSteps),
      ]),

    async read({ values = [], lists = [] }) {
      const steps = [...values.map((key): Step => ["value", key]), ...lists.flatMap(listSteps)];
      const answers = steps.length > 0 ? await run<unknown[]>(steps) : [];
      return {
        values: answers.splice(0, values.length) as (string | null)[],
        lists: lists.map((_, n) => ({
          length: answers[2 * n] as number,
          items: answers[2 * n + 1] as string[],
        })),
      };
    },

    async members(key, { before, limit }) {
      const top = before === undefined ? "+" : `(${before}`;
      const [members] = await run<[string[]]>([["members", key, top, limit]]);
      return members;
    },

    async due(key, until, limit) {
      const [pairs] = await run<[string[]]>([["due", key, until, limit]]);
      return pairs.flatMap((member, n) => (n % 2 === 0 ? [{ member, at: Number(pairs[n + 1]) }] : []));
    },

    close: () => transport.close(),
  };
}

function listSteps({ key, from, limit }: { key: string; from: number; limit: number }): Step[] {
  const last = Math.min(from + limit, Number.MAX_SAFE_INTEGER) - 1;
  // To Redis a last index of -1 is the end of the list.
  return [["length", key], limit > 0 ? ["items", key, from, last] : ["items", key, 1, 0]];
}

function checkStep(check: Check): Step {
  switch (check.is) {
    case "absent":
      return ["isAbsent", check.key];
    case "equal":
      return ["isEqual", check.key, check.value];
    case "length":
      return ["isLength", check.key, check.length];
  }
}

function changeSteps(change: Change): Step[] {
  const { key } = change;
  switch (change.op) {
    case "set":
      return [["set", key, change.value, ...(change.ttlMs === undefined ? [] : [ttl(change.ttlMs)])]];
    case "delete":
      return [["delete", key]];
    case "append":
      return chunks(change.items, MAX_ITEMS_A_STEP).map((items) => ["append", key, ...items]);
    case "add": {
      const limit = change.limit === undefined ? [] : [finite(change.limit)];
      return [["add", key, integer(change.amount), ttl(change.ttlMs), ...limit]];
    }
    case "insert":
      // Members with one score are ordered by name.
      return [["place", key, change.member, 0]];
    case "schedule":
      return [["place", key, change.member, finite(change.at)]];
    case "postpone":
      return [["postpone", key, change.member, finite(change.from), finite(change.to)]];
    case "remove":
      return [["remove", key, change.member]];
  }
}

function chunks<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, n) =>
    items.slice(n * size, (n + 1) * size),
  );
}

// A number that Redis refuses would stop the script between two writes, so none is sent.
function finite(number: number): number {
  if (Number.isFinite(number)) return number;
  throw new StorageError(`Can't store ${number}: it is not a finite number.`);
}

function integer(number: number): number {
  if (Number.isSafeInteger(number)) return number;
  throw new StorageError(`Can't store ${number}: it is not a safe integer.`);
}

function ttl(ms: number): number {
  return integer(Math.max(1, Math.ceil(finite(ms))));
}

async function evaluate(transport: RedisTransport, args: string[]): Promise<unknown> {
  try {
    return await transport.send(["EVALSHA", SCRIPT_SHA, ...args]);
  } catch (error) {
    if (!openingWords(error).includes("NOSCRIPT")) throw error;
    return transport.send(["EVAL", SCRIPT, ...args]);
  }
}

/** Error replies are retried like silence: many pass (a restart, a gateway), and a repeat does no harm. */
async function retrying<T>(attempt: () => Promise<T>): Promise<T> {
  for (const delayMs of RETRY_DELAYS_MS) {
    try {
      return await attempt();
    } catch {
      await new Promise((resolve) => setTimeout(resolve, delayMs));
    }
  }
  return attempt().catch((error: unknown) => {
    // No `cause`: loggers print it, and with it the command.
    throw new StorageError(`Redis failed: ${openingWords(error) || "no reason given"}`);
  });
}

/** Clients and servers go on to quote the command, the URL or the token, always after punctuation. */
function openingWords(error: unknown): string {
  const {
    message = "",
    code,
    cause,
  } = error as { message?: string; code?: unknown; cause?: { code?: unknown } };
  const systemCode = cause?.code ?? code;
  if (typeof systemCode === "string") return systemCode;
  return /^[A-Za-z -]*/.exec(message)?.[0].trim() ?? "";
}
