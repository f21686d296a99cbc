import assert from "node:assert/strict";
import { test } from "node:test";
import { MINUTE, start, usage } from "./agent.mjs";
import * as make from "./conversations.mjs";

const { answer, call, prompt, requestOf, step, text } = make;
const PRUNE = { TOKENMAX_PRUNE: "1" };
const BOTH = { ...PRUNE, TOKENMAX_KEEP_WARM: "2" };
const STUB =
  /^\[tokenmax pruned this (\S+) (\S+) of (\d+) characters\. To get it back, Read (.+)\]$/;
const blocksOf = (request, type) =>
  request.flatMap((it) => it.content).filter((it) => it.type === type);
const big = "x".repeat(50_000);
const bash = (size) => call("Bash", { command: "make" }, "x".repeat(size));

function withOld(...calls) {
  const steps = [...calls, ...Array(5).fill(9000).map(bash)].flatMap((it) => step([], [it]));
  return [...prompt(text("Go.")), ...steps, ...answer(text("Done."))];
}
const bulky = (options) =>
  start({ levers: PRUNE, conversation: withOld(bash(30_000), bash(30_000)), ...options });

// What the model gets back by following each stub in a value.
function restored(value, files) {
  return JSON.parse(JSON.stringify(value), (_, it) => {
    const [, tool, , size, path] = (typeof it === "string" && STUB.exec(it)) || [];
    if (!path) return it;
    const lines = files.get(path).split("\n");
    const whole = (tool === "Read" ? lines.map((line, n) => `${n + 1}\t${line}`) : lines).join(
      "\n",
    );
    assert.equal(whole.length, Number(size));
    assert.match(path, /^\/home\/me\/\.claude\/projects\/p\/s\/pruned\/[\w-]+\.txt$/);
    return whole;
  });
}

function assertValid(request) {
  request.forEach(({ role, content }, index) => {
    assert.equal(role, index % 2 ? "assistant" : "user");
    assert.ok(content.length && content.every((block) => block.text !== ""));
    const asked = blocksOf(request.slice(Math.max(0, index - 1), index), "tool_use");
    const answered = blocksOf([{ content }], "tool_result");
    assert.deepEqual(
      answered.map((it) => it.tool_use_id),
      asked.map((it) => it.id),
    );
    assert.deepEqual(content.slice(0, answered.length), answered);
  });
}

test("random conversations stay valid, and lose only thinking", async () => {
  let pruned = 0;
  for (let seed = 1; seed <= 60; seed++) {
    const { conversation, precious } = make.randomConversation(seed * 7919);
    const agent = await start({ levers: PRUNE, conversation });
    const before = requestOf(conversation);
    await agent.pause(6);
    if (!agent.prunes.length) continue;
    pruned += 1;
    const after = requestOf(agent.conversation);

    assertValid(after);
    // After an edit the API takes no earlier thinking, so none may be left.
    const unthinking = before.map(({ role, content }) => {
      return { role, content: content.filter((block) => !block.type.includes("thinking")) };
    });
    assert.deepEqual(restored(after, agent.files), unthinking);
    const sent = JSON.stringify(after);
    for (const words of precious)
      assert.ok(sent.includes(JSON.stringify(words)), words.slice(0, 30));
    for (const type of ["tool_use", "tool_result"]) {
      assert.deepEqual(blocksOf(after, type).slice(-5), blocksOf(before, type).slice(-5));
    }
    assert.ok(JSON.stringify(before).length - sent.length >= 40_000);

    agent.conversation.push(...withOld(bash(30_000), bash(30_000)));
    await agent.pause(6);
    const again = requestOf(agent.conversation);
    assertValid(again);
    assert.deepEqual(restored(again, agent.files).slice(0, before.length), unthinking);
    assert.deepEqual([agent.prunes.length, agent.summaries], [2, 0]);
  }
  assert.ok(pruned > 40, `only ${pruned} were pruned`);
});

test("it prunes once, just after the expiry, with one line", async () => {
  const agent = await bulky();
  await agent.pause(600);
  assert.deepEqual(agent.prunes, [{ at: 5 * MINUTE + 5000, wasWarm: false }]);
  assert.deepEqual(agent.shown, [
    "/compact tokenmax: the cache has expired, pruning about 14,000 tokens of old tool output",
  ]);
});

for (const [name, options, minute, request] of [
  ["an hour's cache", { ttl: "1h" }, 60],
  ["a slow answer", {}, 8, { takes: 3 * MINUTE }],
  ["the pings", { levers: BOTH }, 14],
  [
    "a ping that wrote the cache",
    { levers: BOTH, answerPing: () => ({ usage: usage(0, 1e5) }) },
    9.5,
  ],
]) {
  test(`it waits for ${name} to expire`, async () => {
    const agent = await bulky(options);
    await agent.pause(600, request);
    assert.deepEqual(agent.prunes, [{ at: minute * MINUTE + 5000, wasWarm: false }]);
  });
}

test("what an earlier prune took does not count again", async () => {
  const agent = await bulky();
  await agent.pause(6);
  await agent.pause(6);
  assert.equal(agent.shown.length, 1);
});

test("it waits where another request has moved the expiry, and for an open dialog", async () => {
  const agent = await bulky();
  await agent.pause(3);
  agent.cache.expiresAt = 8 * MINUTE;
  await agent.wait(5 * MINUTE);
  agent.status = "waiting";
  await agent.wait(60 * MINUTE);
  assert.deepEqual(agent.shown, []);
  agent.status = "idle";
  await agent.wait(MINUTE);
  assert.equal(agent.prunes.length, 1);
});

test("after a sleep it prunes, and sends no ping", async () => {
  const agent = await bulky({ levers: BOTH });
  await agent.request();
  await agent.sleep(600 * MINUTE);
  await agent.wait(MINUTE / 2);
  assert.deepEqual([agent.pings.length, agent.prunes.length], [0, 1]);
});

test("a countdown of tokens behind each result does not hold it back", async () => {
  const riders = [
    text("<system-reminder>\n<total_tokens>9 left</total_tokens>\n</system-reminder>"),
  ];
  const agent = await bulky({ conversation: withOld(call("Bash", {}, big, { riders })) });
  await agent.pause(6);
  assert.deepEqual([...agent.files.values()], [big]);
});

const thinksInItsReply = {
  role: "assistant",
  blocks: [make.thought(9), text("So.")],
  id: -1,
  riders: [],
};
for (const [name, options] of Object.entries({
  "under -p": { isInteractive: false },
  "without the lever": { levers: { TOKENMAX_KEEP_WARM: "3" } },
  "for under 10,000 tokens": { conversation: withOld(bash(20_000), bash(20_000)) },
  "where nothing is saved": { transcriptPath: "" },
  "where /compact is the user's own": { commands: [{ name: "compact", source: "user" }] },
  "of what one read would not bring back": { conversation: withOld(bash(90_000)) },
  "of a plan in the user's folder for them": {
    plansDirectory: "./docs/ideas",
    conversation: withOld(call("Write", { file_path: "/p/docs/ideas/a.md", content: big }, "")),
  },
  "beside blocks that it does not know": {
    conversation: [...withOld(bash(50_000)), ...answer({ type: "server_tool_use" })],
  },
  "where thinking cannot be taken out": {
    conversation: [...withOld(bash(50_000)), thinksInItsReply],
  },
})) {
  test(`no prune ${name}`, async () => {
    const agent = await bulky(options);
    await agent.pause(60);
    assert.deepEqual([agent.shown, agent.prunes, agent.files.size], [[], [], 0]);
  });
}

for (const [name, beforeCommand] of Object.entries({
  "a turn gets in first": (agent) => agent.request(),
  "the conversation is cleared": (agent) => agent.raise("session.end", {}),
  "it has shrunk": (agent) => (agent.conversation = withOld()),
  "the disk is full": (agent) => agent.broken.push("fs.write"),
  "the API has changed": (agent) => agent.broken.push("session.messages"),
})) {
  test(`no prune and no summary if ${name}`, async () => {
    const agent = await bulky({ beforeCommand: () => beforeCommand(agent) });
    await agent.pause(6);
    assert.deepEqual([agent.shown.length, agent.prunes, agent.summaries], [1, [], 0]);
  });
}

test("the user's own /compact still gets its summary", async () => {
  const agent = await bulky();
  await agent.request();
  await agent.compact(undefined);
  await agent.wait(60 * MINUTE);
  assert.deepEqual([agent.summaries, agent.prunes.length], [1, 1]);
});
