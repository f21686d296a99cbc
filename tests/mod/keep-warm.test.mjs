import assert from "node:assert/strict";
import { test } from "node:test";
import { FAILURES, MINUTE, start, usage } from "./agent.mjs";
import { call, prompt, step, text } from "./conversations.mjs";

const RUNNING = { endsTurn: false };
const minutes = (agent) => agent.pings.map((ping) => ping.at / MINUTE);
const refusal = () => ({ reason: "api-error", status: 400, usage: usage() });
const miss = () => ({ usage: usage(14_000, 86_000) });
const working = () =>
  [1, 2].flatMap(() => [...prompt(text("Go.")), ...step([], [call("Bash", {}, "")])]);

test("one-token pings leave just before each expiry, and nothing is shown", async () => {
  const agent = await start();
  const [chunk, reply] = await agent.request();
  await agent.wait(600 * MINUTE);

  assert.deepEqual([chunk, reply.stopReason], ["a chunk", "end_turn"]);
  assert.deepEqual(minutes(agent), [4.5, 9, 13.5]);
  assert.deepEqual([agent.pings[0].request.from, agent.pings[0].request.maxTokens], [{}, 1]);
  assert.equal(agent.env.TOKENMAX_LAST_PING, `s ${13.5 * MINUTE}`);
  assert.deepEqual([agent.shown, agent.files.size], [[], 0]);
});

test("an hour's cache is pinged every 55 minutes", async () => {
  const agent = await start({ ttl: "1h" });
  await agent.pause(600);
  assert.deepEqual(minutes(agent), [55, 110, 165]);
});

test("a pause counts from when its request was sent, and ends with the next", async () => {
  const agent = await start();
  await agent.pause(3, { takes: 2 * MINUTE });
  await agent.pause(4);
  await agent.pause(0, { takes: 6 * MINUTE });
  await agent.wait(60 * MINUTE);
  assert.deepEqual(minutes(agent), [4.5]);
});

for (const [name, options, request] of [
  ["under -p", { isInteractive: false }],
  ["in a background session", { env: { HOME: "/home/me", CLAUDE_CODE_SESSION_ATTENDED: "0" } }],
  ["without the lever", { levers: undefined }],
  ["with a value that is no number", { levers: { TOKENMAX_KEEP_WARM: "often" } }],
  ["for a subagent", {}, { agentId: "a" }],
  ["for a small context", {}, { used: usage(19_000, 900) }],
  ["where nothing is cached", {}, { used: usage(0, 0, 100_000) }],
  ["after a request that failed", {}, { used: null }],
  ["on Haiku 4.5", { model: "claude-haiku-4-5-20251001" }],
  ["on Sonnet 4", { model: "us.anthropic.claude-sonnet-4-20250514-v1:0" }],
  ["on Sonnet 3.7", { model: "claude-3-7-sonnet-20250219" }],
  ["on an unknown model", { model: "glm-5" }],
  [
    "with a thinking budget",
    { model: "claude-opus-4-6", env: { HOME: "/h", CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING: "1" } },
  ],
  ["where failures could not be recorded", { env: {} }],
  ...["session.usage", "session.info", "settings.read", "fs.exists", "process.hookEnv"].map(
    (it) => [`if ${it} fails`, { broken: [it] }],
  ),
]) {
  test(`no ping ${name}`, async () => {
    const agent = await start(options);
    assert.equal(await agent.pause(60, request), 0);
    assert.deepEqual(agent.shown, []);
  });
}

for (const [name, happen] of Object.entries({
  "/clear or exit": (agent) => agent.raise("session.end", {}),
  "a compaction": (agent) => agent.compact("the plan"),
  "a change of model": (agent) => (agent.model = "claude-sonnet-5-6"),
  "the lever is unset": (agent) => (agent.levers = {}),
  "a sleep past the expiry": (agent) => agent.sleep(10 * MINUTE),
  "a sleep until the last seconds": (agent) => agent.sleep(3.45 * MINUTE),
})) {
  test(`no ping after ${name}`, async () => {
    const agent = await start();
    await agent.pause(5.5);
    await happen(agent);
    await agent.wait(60 * MINUTE);
    assert.deepEqual(minutes(agent), [4.5]);
  });
}

test("a short sleep does not make a ping late", async () => {
  const agent = await start();
  await agent.request();
  await agent.sleep(2 * MINUTE);
  await agent.wait(3 * MINUTE);
  assert.deepEqual(minutes(agent), [4.5]);
});

test("twelve pings while something runs, but not while a question waits", async () => {
  const agent = await start({ conversation: working() });
  assert.equal(await agent.pause(600, RUNNING), 12);

  await agent.request(RUNNING);
  agent.status = "waiting";
  await agent.wait(600 * MINUTE);
  assert.equal(agent.pings.length, 12 + 3);
});

test("a subagent's requests do not end the pause", async () => {
  const agent = await start({ conversation: working() });
  await agent.pause(3, RUNNING);
  await agent.pause(3, { agentId: "a" });
  assert.deepEqual(minutes(agent), [4.5]);
});

test("within a turn, only the first request's system prompt outlasts a cold write", async () => {
  const cold = { used: usage(0, 100_000), endsTurn: false };
  assert.equal(await (await start({ conversation: working() })).pause(10, cold), 0);
  assert.equal(await (await start({ conversation: working().slice(0, 2) })).pause(10, cold), 2);
});

// From pytest: each model's prices, as the rest of tokenmax has them.
const PRICES = JSON.parse(process.env.PRICES);
for (const [model, price] of Object.entries(PRICES)) {
  test(`a pause's pings cost less than the rewrite on ${model}`, async () => {
    for (const ttl of ["5m", "1h"]) {
      for (const newest of [0, 5_000, 30_000, 200_000]) {
        const agent = await start({ model, ttl, conversation: working() });
        agent.answerPing = () => ({ usage: usage(100_000, 0, newest + 10, 1) });
        const pings = await agent.pause(700, { used: usage(100_000, newest), endsTurn: false });

        const each = 100_000 * price.cache_read + (newest + 10) * price.input + price.output;
        assert.ok(pings * each <= 100_000 * (price[`cache_write_${ttl}`] - price.cache_read));
        assert.ok(newest || pings >= 11);
      }
    }
  });
}

for (const [name, answerPing, status] of [
  ["a refusal", refusal, 400],
  ["a miss", miss, null],
  ["a ping without cache counters", () => ({ usage: usage(0, 0, 100_000) }), null],
]) {
  test(`${name} ends the pause's pings, and a second ends them for good`, async () => {
    const agent = await start({ answerPing });
    assert.deepEqual([await agent.pause(60), agent.shown], [1, []]);
    assert.equal(await agent.pause(1), 0);
    assert.equal(await agent.pause(60), 1);
    assert.match(agent.shown.join(), /switched itself off.*tokenmax status/);
    assert.deepEqual(JSON.parse(agent.files.get(FAILURES)), { format: 1, failures: 2, status });
    assert.equal(agent.env.TOKENMAX_LAST_PING, undefined);

    const later = await start({ files: agent.files });
    assert.deepEqual([await later.pause(60), await later.pause(60)], [0, 0]);
    later.files.delete(FAILURES);
    assert.equal(await later.pause(60), 3);
  });
}

test("a pause whose pings all hit clears a failure", async () => {
  const agent = await start();
  for (const answerPing of [miss, undefined, miss, undefined]) {
    agent.answerPing = answerPing;
    assert.equal(await agent.pause(60), answerPing ? 1 : 3);
  }
});

test("a hit before each miss does not", async () => {
  const agent = await start({ answerPing: () => (agent.pings.length % 2 ? miss() : undefined) });
  for (const pings of [2, 2, 0]) assert.equal(await agent.pause(60), pings);
});

test("a release that rejects the call switches pings off too", async () => {
  const agent = await start({ broken: ["model.complete"] });
  await agent.pause(60);
  await agent.pause(60);
  assert.deepEqual(JSON.parse(agent.files.get(FAILURES)), { format: 1, failures: 2, status: 0 });
});

test("being offline ends a pause's pings, and is no failure", async () => {
  const agent = await start({ answerPing: () => ({ ...refusal(), status: null }) });
  for (let pause = 0; pause < 3; pause++) assert.equal(await agent.pause(60), 1);
});

test("a failure that cannot be recorded ends the pings of that session", async () => {
  const agent = await start({ answerPing: miss, broken: ["fs.write"] });
  assert.deepEqual([await agent.pause(60), await agent.pause(60)], [1, 0]);
});

for (const record of ["{", '{"format": 2, "failures": 0}']) {
  test(`the record ${record} stops pings, and stays`, async () => {
    const agent = await start({ files: new Map([[FAILURES, record]]) });
    assert.deepEqual([await agent.pause(60), agent.files.get(FAILURES)], [0, record]);
  });
}

test("an attended session offers tokenmax its daily save once an hour", async () => {
  const [agent, headless] = [await start(), await start({ isInteractive: false })];
  await agent.wait(130 * MINUTE);
  assert.deepEqual(agent.programs, Array(3).fill(["tokenmax", "hook", "daily"]));
  assert.deepEqual(headless.programs, []);
});
