// A fake of the mod API, with a clock and a cache that expires. It runs the real register.js.

import { readFileSync } from "node:fs";
import { requestOf, rowsOf, rebuilt } from "./conversations.mjs";

export const MINUTE = 60_000;
export const FAILURES = "/home/me/.tokenmax/keep-warm.json";
const SOURCE = readFileSync(new URL("../../templates/mod/register.js", import.meta.url), "utf8");
const LIFETIMES = { "5m": 5 * MINUTE, "1h": 60 * MINUTE };
let loads = 0;

export const usage = (read = 0, written = 0, input = 0, output = 0) => ({
  cache_read_input_tokens: read,
  cache_creation_input_tokens: written,
  input_tokens: input,
  output_tokens: output,
});
const settled = () => new Promise(setImmediate);

export async function start(options = {}) {
  const agent = Object.assign(new Agent(), options);
  const url = `data:text/javascript,${encodeURIComponent(`${SOURCE}// ${++loads}`)}`;
  (await import(url)).register((event, hook) => {
    agent.hooks[event] = { hook };
    return { catch: (handler) => (agent.hooks[event].handler = handler) };
  });
  await agent.raise("session.start", { isInteractive: agent.isInteractive });
  await settled();
  return agent;
}

class Agent {
  // What a test may choose.
  isInteractive = true;
  levers = { TOKENMAX_KEEP_WARM: "3" };
  env = { HOME: "/home/me", CLAUDE_CODE_SESSION_ATTENDED: "1" };
  model = "claude-opus-5-6";
  ttl = "5m";
  status = "idle";
  transcriptPath = "/home/me/.claude/projects/p/s.jsonl";
  commands = [{ name: "compact", source: "builtin" }];
  conversation = [];
  files = new Map();
  broken = []; // calls that reject
  answerPing; // in place of the cache
  beforeCommand;
  plansDirectory;

  // What it may look at.
  now = 0;
  pings = [];
  prunes = [];
  summaries = 0;
  shown = [];
  programs = [];

  hooks = {};
  timers = [];
  compacted = [];

  $ = this.failing({
    clock: {
      now: async () => this.now,
      after: (ms, run) => this.timers.push({ at: this.now + ms, run }),
    },
    env: { get: async (name) => this.env[name], set: async (name, it) => (this.env[name] = it) },
    settings: { read: async ({ key }) => (key === "env" ? this.levers : this[key]) },
    fs: {
      exists: async (path) => this.files.has(path),
      read: async (path) => this.files.get(path),
      write: async (path, text) => this.files.set(path, text),
      remove: async (path) => this.files.delete(path),
    },
    process: { hookEnv: async () => this.env, run: async (argv) => this.programs.push(argv) },
    ui: { log: (text, options) => options?.to === "debug" || this.shown.push(text) },
    model: { complete: async (request) => this.ping(request) },
    command: { list: async () => this.commands, run: ({ args }) => this.compact(args) },
    session: {
      id: async () => "s",
      model: async () => this.model,
      info: async () => ({ transcriptPath: this.transcriptPath, state: { status: this.status } }),
      usage: async () => ({ promptCache: this.cache && { ...this.cache, ttl: this.ttl } }),
      messages: async (how) =>
        how?.as ? requestOf(this.conversation) : rowsOf([...this.compacted, ...this.conversation]),
    },
  });

  failing(api) {
    for (const [noun, calls] of Object.entries(api)) {
      for (const [name, call] of Object.entries(calls)) {
        calls[name] = (...args) =>
          this.broken.includes(`${noun}.${name}`) ? Promise.reject(Error("broken")) : call(...args);
      }
    }
    return api;
  }

  // As in the agent, a hook that fails counts as absent unless it has a handler.
  async raise(event, e, next = async () => ({})) {
    const { hook, handler = () => next(e) } = this.hooks[event];
    try {
      return await hook(this.$, e, next);
    } catch {
      return handler(this.$, e, next);
    }
  }

  // One request. Unless it ends the turn, a tool runs next.
  async request({ used = usage(99_000, 1_000, 0, 100), endsTurn = true, takes = 0, agentId } = {}) {
    const reply = { usage: used, stopReason: endsTurn ? "end_turn" : "tool_use" };
    const sentAt = this.now;
    const send = async function* () {
      yield "a chunk";
      return reply;
    };
    const stream = this.hooks["turn.step"].hook(this.$, { model: this.model, agentId }, send);
    const chunk = await stream.next();
    await this.wait(takes);
    if (!agentId) {
      this.held = used ? used.cache_read_input_tokens + used.cache_creation_input_tokens : 0;
      this.expiry = sentAt + LIFETIMES[this.ttl];
      this.cache = { expiresAt: this.now + LIFETIMES[this.ttl], recacheTokens: this.held };
      this.status = endsTurn ? "idle" : "busy";
    }
    return [chunk.value, (await stream.next()).value];
  }

  ping(request) {
    const isWarm = this.now < this.expiry;
    const cached = { usage: isWarm ? usage(this.held, 0, 10, 1) : usage(0, this.held, 10, 1) };
    const answer = this.answerPing?.() ?? cached;
    this.pings.push({ at: this.now, request, usage: answer.usage });
    if (!answer.reason) this.expiry = this.now + LIFETIMES[this.ttl];
    return answer;
  }

  async compact(instructions) {
    await this.beforeCommand?.();
    this.shown.push(`/compact ${instructions}`);
    const e = { instructions, messages: rowsOf(this.conversation) };
    const { messages } = await this.raise("session.compact", e, async () => {
      this.summaries += 1;
      return { messages: [{ role: "user", text: "A summary.", toolUses: [] }] };
    });
    if (!messages) return;
    this.prunes.push({ at: this.now, wasWarm: this.now < this.expiry });
    this.compacted.push(...this.conversation);
    this.conversation = messages.map((row) => this.conversation[row.handle] ?? rebuilt(row));
    this.cache.recacheTokens = undefined;
  }

  async wait(ms) {
    const end = this.now + ms;
    for (;;) {
      await settled();
      this.timers.sort((a, b) => a.at - b.at);
      if (!(this.timers[0]?.at <= end)) break;
      const { at, run } = this.timers.shift();
      this.now = at;
      await run();
    }
    this.now = end;
  }

  // The time of day goes on, and the timers do not.
  async sleep(ms) {
    await this.wait(0);
    this.now += ms;
    for (const timer of this.timers) timer.at += ms;
  }

  async pause(minutes, request) {
    const before = this.pings.length;
    await this.request(request);
    await this.wait(minutes * MINUTE);
    return this.pings.length - before;
  }
}
