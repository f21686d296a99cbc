// tokenmax's mod for Claude Code. It acts only in the pauses of a conversation that a person attends:
//
//   last request -> ping -> ping -> the cache expires -> prune
//
// The levers are read from the settings each time. After any error it leaves that pause alone.

const HOUR_MS = 3_600_000;
const LIFETIME_MS = { "5m": 300_000, "1h": HOUR_MS };
const PING_AFTER_MS = { "5m": 270_000, "1h": 3_300_000 };
const MARGIN_MS = 5_000;
// Timers stand still while a machine sleeps, so a long one would not notice the hours that passed.
const LOOK_EVERY_MS = 30_000;

let isAttended = false;
let current; // the pause since the last request; none while a request is under way

export function register(on) {
  on("session.start", async ($, e, next) => {
    await $.env.set("TOKENMAX_MOD", "loaded"); // for `tokenmax doctor --live`
    isAttended = e.isInteractive && (await hasPerson($));
    if (isAttended) keepCounters($).catch(() => {});
    return next(e);
  });

  on("session.end", ($, e, next) => {
    current = undefined;
    return next(e);
  });

  // Each request starts a pause, so that a long command or an open question counts as one.
  on("turn.step", async function* ($, e, next) {
    if (e.agentId || !isAttended) return yield* next(e);
    if (current?.pings && !current.hasFailed) forgetFailures($).catch(() => {});
    current = undefined;
    const pause = { model: e.model, chosen: await $.session.model(), pings: 0, spent: 0 };
    pause.sentAt = await $.clock.now();
    try {
      return (pause.reply = yield* next(e));
    } finally {
      pause.answeredAt = await $.clock.now();
      current = pause;
      lookIn($, pause, 0);
    }
  });

  // Our own compaction never goes on to `next`, which would pay for a summary.
  on("session.compact", ($, e, next) => (isOurs(e) ? prune($, e.messages) : next(e))).catch(
    ($, e, next) => (isOurs(e) ? { skip: "tokenmax left the conversation as it was" } : next(e)),
  );
}

// A background session has a prompt too. Asking makes a folder, for which we have no use.
async function hasPerson($) {
  const env = await $.process.hookEnv();
  await $.fs.remove(env.CLAUDE_PLUGIN_DATA).catch(() => {});
  return env.CLAUDE_CODE_SESSION_ATTENDED !== "0";
}

// tokenmax saves the usage counters if a day has passed. The folder keeps a project's programs out.
async function keepCounters($) {
  $.clock.after(HOUR_MS, () => keepCounters($).catch(() => {}));
  await $.process.run(["tokenmax", "hook", "daily"], { cwd: await homeFolder($) });
}

async function homeFolder($) {
  const isWindows = (await $.session.info()).platform === "windows";
  const home = isWindows ? await $.env.get("USERPROFILE") : await $.env.get("HOME");
  if (!home) throw new Error("There is no home folder.");
  return home;
}

function lookIn($, pause, ms) {
  $.clock.after(Math.min(ms, LOOK_EVERY_MS), () =>
    look($, pause).catch((error) => $.ui.log(String(error), { to: "debug" })),
  );
}

async function look($, pause) {
  if (pause !== current) return;
  const { promptCache: cache } = await $.session.usage();
  if (cache?.recacheTokens === undefined || !LIFETIME_MS[cache.ttl]) return; // compacted meanwhile
  const { TOKENMAX_KEEP_WARM: pings, TOKENMAX_PRUNE: prunes } =
    (await $.settings.read({ key: "env" })) ?? {};
  const now = await $.clock.now();
  if (Number(pings) > 0 && !pause.isLetGo) {
    const wait = pause.sentAt + PING_AFTER_MS[cache.ttl] - now;
    if (wait <= 0) pause.isLetGo = !(await keepWarm($, pause, cache.ttl, Number(pings)));
    lookIn($, pause, Math.max(wait, 0));
  } else if (String(prunes) === "1") {
    const wait = coldAt(pause, cache) - now;
    if (wait > 0) lookIn($, pause, wait);
    else if ((await $.session.info()).state?.status !== "idle") lookIn($, pause, LOOK_EVERY_MS);
    else await askForPrune($, pause);
  }
}

// keep-warm

const LEAST_CONTEXT = 20_000;
const PINGS_WHILE_RUNNING = 12;
const MOST_FAILURES = 2;
// Prices, as multiples of that of fresh input.
const WRITE_PRICE = { "5m": 1.25, "1h": 2 };
const OUTPUT_PRICE = 5;
const readPrice = (model) =>
  /(opus|sonnet)-5-[56]|(fable|mythos)-5-[12]/.test(model) ? 0.05 : 0.1;

let cannotRecord = false;

// Pings if that is safe and pays. Returns whether the cache was read.
async function keepWarm($, pause, ttl, pings) {
  const isRunning = (await $.session.info()).state?.status === "busy";
  if (pause.pings >= (isRunning ? Math.max(pings, PINGS_WHILE_RUNNING) : pings)) return false;
  if (!pause.reply?.usage || (await $.session.model()) !== pause.chosen) return false;
  if (cannotRecord || (await failuresInARow($)) >= MOST_FAILURES) return false;
  if (!(await takesPings($, pause.model))) return false;

  const [read, write] = [readPrice(pause.model), WRITE_PRICE[ttl]];
  const cost = (it) => it.read * read + it.written * write + it.fresh + it.output * OUTPUT_PRICE;
  const expected = pause.lastPing ?? (await firstPing($, pause.reply));
  const rewrite = expected.read * (write - read);
  if (expected.read < LEAST_CONTEXT || pause.spent + cost(expected) > rewrite) return false;

  // A ping that arrives after the expiry pays for the whole write.
  const now = await $.clock.now();
  const timeoutMs = Math.floor(pause.sentAt + LIFETIME_MS[ttl] - now);
  if (timeoutMs < MARGIN_MS || pause !== current) return false;
  const request = { from: {}, prompt: "Reply with a dot.", maxTokens: 1, timeoutMs };
  // Status 0 stands for a ping that the agent itself would not send.
  const { usage, reason, status } = await $.model.complete(request).catch(() => ({ status: 0 }));
  Object.assign(pause, { sentAt: now, answeredAt: await $.clock.now(), pings: pause.pings + 1 });

  if (usage?.cache_read_input_tokens >= expected.read * 0.8) {
    pause.lastPing = tokensOf(usage);
    pause.spent += cost(pause.lastPing);
    // For the status line, which inherits it: the agent's own expiry time ignores pings.
    await $.env.set("TOKENMAX_LAST_PING", `${await $.session.id()} ${Math.floor(now)}`);
    return true;
  }
  pause.hasFailed = true;
  const isUnanswered = reason === "aborted" || status === null; // offline: no fault of the pings
  if (!isUnanswered) await recordFailure($, status);
  return false;
}

const tokensOf = (usage) => ({
  read: usage.cache_read_input_tokens,
  written: usage.cache_creation_input_tokens,
  fresh: usage.input_tokens,
  output: usage.output_tokens,
});

// Within a turn a ping cannot mark the newest message, so it finds only what the last request read.
async function firstPing($, { usage, stopReason }) {
  const last = tokensOf(usage);
  const cached = last.read + last.written;
  let read = cached;
  if (stopReason === "tool_use") {
    const [first, ...later] = await $.session.messages({ as: "api" });
    const isFirstRequest = later.filter((message) => message.role === "assistant").length <= 1;
    const systemPrompt = isFirstRequest ? cached - JSON.stringify(first).length / 2 : 0;
    read = Math.max(last.read, systemPrompt);
  }
  return { read, written: cached - read + last.output, fresh: last.fresh, output: 1 };
}

// The API refuses a request whose thinking budget is above its one token of output.
async function takesPings($, model) {
  if (generation(model) !== 4.6) return generation(model) > 4.6;
  const hasBudget = await $.env.get("CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING");
  return !/^(1|true|yes|on)$/i.test(hasBudget ?? "");
}

function generation(model) {
  const [, major = 0, minor = 0] = /claude-[a-z]+-(\d+)(?:[-.](\d)(?!\d))?/.exec(model) ?? [];
  return Number(`${major}.${minor}`);
}

// `tokenmax status` reads this file.
async function failuresFile($) {
  return `${await homeFolder($)}/.tokenmax/keep-warm.json`;
}

async function failuresInARow($) {
  const path = await failuresFile($);
  if (!(await $.fs.exists(path))) return 0;
  try {
    const { format, failures } = JSON.parse(await $.fs.read(path));
    return format === 1 && Number.isInteger(failures) ? failures : Infinity;
  } catch {
    return Infinity;
  }
}

async function recordFailure($, status) {
  const record = { format: 1, failures: (await failuresInARow($)) + 1, status: status ?? null };
  await $.fs
    .write(await failuresFile($), JSON.stringify(record))
    .catch(() => (cannotRecord = true));
  if (record.failures >= MOST_FAILURES) {
    $.ui.log("keep-warm has switched itself off. `tokenmax status` says why.");
  }
}

async function forgetFailures($) {
  const failures = await failuresInARow($);
  if (failures > 0 && failures < MOST_FAILURES) await $.fs.remove(await failuresFile($));
}

// prune

const NOTICE = "tokenmax: the cache has expired, pruning about";
const STUB = "[tokenmax pruned";
const LEAST_PRUNED_TOKENS = 10_000;
const RECENT_CALLS = 5;
const SHORT_CHARACTERS = 600;
const ONE_READ_CHARACTERS = 60_000;
const CHARACTERS_PER_TOKEN = 4;
// Plans, to-dos, goals, skills, loaded tools, subagents' reports, and words to or from a person.
const KEPT_TOOLS = new RegExp(
  "^(Agent|Workflow|Skill|ToolSearch|AskUserQuestion|(Get|Mcp)?Task.*|Todo.*|.*PlanMode|.*Goal|" +
    "Send.*|.*Messages?|ReadNotifications|ReportFindings)$",
);
const KEPT_FILES = /\/plans\/[^/]+\.md$|\/skills\/.+\.md$/;
const USERS_ANSWER = /^The user |the user said:/;
// Some models get this after every result. It is the one attachment that may be lost.
const COUNTDOWN = /<system-reminder>\s*<total_tokens>[^<]*<\/total_tokens>\s*<\/system-reminder>/g;
const THINKING = ["thinking", "redacted_thinking"];

const isOurs = (compaction) => Boolean(compaction.instructions?.startsWith(NOTICE));

function coldAt(pause, cache) {
  return Math.max(pause.answeredAt + LIFETIME_MS[cache.ttl], cache.expiresAt ?? 0) + MARGIN_MS;
}

// A mod does not hear its own `$.session.compact()`. It does hear the command, which the user sees.
async function askForPrune($, pause) {
  const { tokens } = await planPrune($, newestCopies(await $.session.messages()));
  if (tokens < LEAST_PRUNED_TOKENS) return;
  const compact = (await $.command.list()).filter((command) => command.name === "compact");
  if (compact.some((command) => command.source !== "builtin") || pause !== current) return;
  const args = `${NOTICE} ${Math.floor(tokens / 1000)},000 tokens of old tool output`;
  await $.command.run({ command: "compact", args });
}

// The transcript also has each call as it stood before every earlier prune.
function newestCopies(rows) {
  const keys = (row) =>
    [...row.toolUses, ...(row.toolResults ?? [])].map((block) => row.role + block.tool_use_id);
  const newest = new Map(rows.flatMap((row) => keys(row).map((key) => [key, row])));
  return rows.filter((row) => keys(row).every((key) => newest.get(key) === row));
}

async function prune($, rows) {
  // The command waits for a turn that got in first, which leaves the cache warm.
  const { promptCache: cache } = await $.session.usage();
  if (!current || (await $.clock.now()) < coldAt(current, cache)) {
    return { skip: "the cache is warm again, so nothing was pruned" };
  }
  const { messages, files, tokens } = await planPrune($, rows);
  if (tokens < LEAST_PRUNED_TOKENS) return { skip: "there is too little to prune" };
  for (const [path, text] of files) await $.fs.write(path, text);
  current = undefined;
  return { messages };
}

// A row that is handed back stands whole. One that is rebuilt has only its text and tool blocks.
async function planPrune($, rows) {
  const { transcriptPath } = await $.session.info();
  const request = await $.session.messages({ as: "api" });
  const isThinking = (row) => row.role === "assistant" && !row.text && !row.toolUses.length;
  const said = request.flatMap((message) => (message.role === "assistant" ? message.content : []));
  const thoughts = said.filter((block) => !["text", "tool_use"].includes(block.type));
  // Edits void all later thinking, so it must go, and can only where it has rows to itself.
  const canDropThinking =
    thoughts.every((block) => THINKING.includes(block.type)) &&
    thoughts.length <= rows.filter(isThinking).length;
  if (!transcriptPath || !canDropThinking) return { tokens: 0 };

  // The agent reads here without asking, and deletes the folder only with the conversation.
  const folder = `${transcriptPath.replace(/\.jsonl$/, "")}/pruned`;
  const old = prunableCalls(rows, request, await $.settings.read({ key: "plansDirectory" }));
  const files = new Map();
  const resent = generation(current.model) >= 4.6 ? thoughts : [];
  let characters = resent.reduce((total, thought) => total + thoughtLength(thought), 0);

  function stub(call, part, text) {
    const plain = call.tool === "Read" ? withoutLineNumbers(text) : undefined;
    const fitsOneRead = plain || text.length + 6 * text.split("\n").length <= ONE_READ_CHARACTERS;
    if (text.length <= SHORT_CHARACTERS || !fitsOneRead || text.startsWith(STUB)) return text;
    const path = `${folder}/${`${call.tool_use_id}-${part}`.replace(/[^\w-]/g, "_")}.txt`;
    if (files.has(path)) return text;
    const what = `this ${call.tool} ${part} of ${text.length} characters`;
    const left = `${STUB} ${what}. To get it back, Read ${path}]`;
    files.set(path, plain ?? text);
    characters += text.length - left.length;
    return left;
  }

  function stubInput(call, part, value) {
    if (typeof value === "string") return stub(call, part, value);
    if (!value || typeof value !== "object") return value;
    const entries = Object.entries(value).map(([k, v]) => [k, stubInput(call, `${part}.${k}`, v)]);
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  }

  function withStubs(group) {
    const before = files.size;
    const text = group
      .map((row) => row.text)
      .filter(Boolean)
      .join("\n\n");
    const toolUses = group
      .flatMap((row) => row.toolUses)
      .map(({ tool_use_id, tool, input }) => {
        const call = old.get(tool_use_id);
        return { tool_use_id, tool, input: call ? stubInput(call, "input", input) : input };
      });
    const toolResults = group[0].toolResults?.map(({ tool_use_id, isError, text }) => {
      const call = old.get(tool_use_id);
      return { tool_use_id, isError, text: call ? stub(call, "output", text) : text };
    });
    return files.size > before ? { role: group[0].role, text, toolUses, toolResults } : undefined;
  }

  const kept = rows.filter((row) => !isThinking(row));
  const results = kept.filter((row) => row.toolResults?.length).map((row) => [row]);
  const replaced = new Map();
  for (const group of [...results, ...answersWithCalls(kept, request)]) {
    const rebuilt = withStubs(group);
    if (rebuilt) group.forEach((row, index) => replaced.set(row, index ? [] : [rebuilt]));
  }
  const messages = kept.flatMap((row) => replaced.get(row) ?? [row]);
  return { messages, files, tokens: characters / CHARACTERS_PER_TOKEN };
}

// The rows of each answer. They are rebuilt as one or not at all, or calls lose their results.
function* answersWithCalls(rows, request) {
  const said = rows.filter((row) => row.role === "assistant");
  const places = new Map(said.map((row, place) => [row.toolUses[0]?.tool_use_id, place]));
  const isRowOf = (block, row) =>
    block.type === "text" ? row?.text === block.text : row?.toolUses[0]?.tool_use_id === block.id;
  for (const { content } of request) {
    const blocks = content.filter((block) => !THINKING.includes(block.type));
    const firstCall = blocks.findIndex((block) => block.type === "tool_use");
    if (firstCall < 0) continue;
    const start = places.get(blocks[firstCall].id) - firstCall;
    const group = said.slice(start, start + blocks.length);
    if (blocks.every((block, index) => isRowOf(block, group[index]))) yield group;
  }
}

// Images, prompts typed during a turn and a folder's instructions ride on results, and only the
// request shows them. So a call may go only if its message there holds the results' text alone.
function prunableCalls(rows, request, plansDirectory) {
  const results = rows.flatMap((row) => row.toolResults ?? []);
  const outputs = new Map(results.map((result) => [result.tool_use_id, result.text]));
  const gist = (text) => text?.replace(COUNTDOWN, "").replace(/\s/g, "");
  const isBare = ({ type, text, tool_use_id, content = "" }) => {
    if (type !== "tool_result") return gist(text) === "";
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const whole = blocks.map((block) => block.text ?? `[${block.type}]`).join("");
    return gist(whole) === gist(outputs.get(tool_use_id));
  };
  const bare = request.filter((message) => message.content.every(isBare));
  const ids = new Set(bare.flatMap((message) => message.content.map((block) => block.tool_use_id)));
  const plans = plansDirectory && `${plansDirectory.replace(/^\.\/|\/$/g, "")}/`;
  const mustStay = ({ tool, tool_use_id, input }) => {
    const file = String(input.file_path ?? "").replaceAll("\\", "/");
    const isKeptFile = KEPT_FILES.test(file) || (plans && file.includes(plans));
    return KEPT_TOOLS.test(tool) || isKeptFile || USERS_ANSWER.test(outputs.get(tool_use_id));
  };
  const older = rows.flatMap((row) => row.toolUses).slice(0, -RECENT_CALLS);
  const calls = older.filter((call) => ids.has(call.tool_use_id) && !mustStay(call));
  return new Map(calls.map((call) => [call.tool_use_id, call]));
}

// Read numbers the lines again, and so gives back the very same text.
function withoutLineNumbers(text) {
  const lines = text.split("\n");
  if (!lines.every((line, index) => line.startsWith(`${index + 1}\t`))) return undefined;
  return lines.map((line) => line.slice(line.indexOf("\t") + 1)).join("\n");
}

// Where thinking is hidden, its signature holds it, in base64.
function thoughtLength({ thinking = "", signature = "", data = "" }) {
  return Math.max(thinking.length, (signature.length + data.length) / 2);
}
