// Conversations as the agent holds them, and the two views that a mod gets of one.
//
// An entry is one row: a role, its blocks, the id of the answer that it is part of, and the
// attachments that ride on it. Rebuilding a row loses the last two, as in the real agent.

let ids = 0;
export const text = (words) => ({ type: "text", text: words });
export const IMAGE = { type: "image", source: { type: "base64", data: "AAAA" } };
export const thought = (size) => ({ type: "thinking", thinking: "t".repeat(size), signature: "s" });
export const prompt = (...blocks) => [{ role: "user", blocks, riders: [] }];
const textOf = (blocks) => blocks.flatMap((it) => (it.type === "text" ? [it.text] : [])).join("");

export function answer(...blocks) {
  const id = ++ids;
  return blocks.map((block) => ({ role: "assistant", blocks: [block], id, riders: [] }));
}

export function call(name, input, output, { riders = [], isError = false } = {}) {
  const use = { type: "tool_use", id: `toolu_${++ids}`, name, input };
  const content = typeof output === "string" ? [text(output)] : output;
  const result = { type: "tool_result", tool_use_id: use.id, content, is_error: isError };
  return { use, row: { role: "user", blocks: [result], riders } };
}

// One answer and the results of its calls. The first results can come before the last call.
export function step(opening, calls, isInterleaved = false) {
  const rows = answer(...opening, ...calls.map((it) => it.use));
  const uses = rows.splice(opening.length);
  if (isInterleaved) return [...rows, ...calls.flatMap((it, index) => [uses[index], it.row])];
  return [...rows, ...uses, ...calls.map((it) => it.row)];
}

export function rowsOf(conversation) {
  return conversation.map(({ role, blocks }, handle) => {
    const results = blocks.filter((block) => block.type === "tool_result");
    const uses = blocks.filter((block) => block.type === "tool_use");
    const toolUses = uses.map(({ id, name, input }) => ({ tool_use_id: id, tool: name, input }));
    const toolResults = results.map(({ tool_use_id, content, is_error }) => {
      return { tool_use_id, text: textOf(content), isError: is_error };
    });
    return { role, text: textOf(blocks), toolUses, handle, ...(results.length && { toolResults }) };
  });
}

export function rebuilt({ role, text: words, toolUses, toolResults = [] }) {
  const uses = toolUses.map(({ tool_use_id: id, tool: name, input }) => {
    return { type: "tool_use", id, name, input };
  });
  const results = toolResults.map(({ tool_use_id, text: output, isError }) => {
    return { type: "tool_result", tool_use_id, content: [text(output)], is_error: isError };
  });
  const blocks = [...results, ...(words ? [text(words)] : []), ...uses];
  return { role, blocks, id: role === "assistant" ? ++ids : undefined, riders: [] };
}

// The rows of one answer are joined, as are the user's. A rider is folded into a result.
export function requestOf(conversation) {
  const messages = [];
  const add = (role, blocks, id) => {
    const same = id ? messages.findLast((it) => it.id === id) : messages.at(-1);
    if (same?.role === role) same.content.push(...blocks);
    else messages.push({ role, content: [...blocks], id });
  };
  for (const { role, blocks, id, riders } of conversation) {
    if (blocks[0].type === "tool_result") {
      const [result] = blocks;
      add(role, [{ ...result, content: [...result.content, ...riders] }]);
    } else {
      add(role, blocks, id);
      if (riders.length) add("user", riders);
    }
  }
  return messages.map(({ role, content }) => ({ role, content }));
}

// Returns a conversation, and the texts and blocks in it that a prune must leave.
export function randomConversation(seed) {
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const upTo = (most) => Math.floor(random() * (most + 1));
  const pick = (items) => items[upTo(items.length - 1)];
  const some = (chance, make) => (random() < chance ? [make()] : []);
  const precious = [];
  const bulk = () => `#${++ids}# ${"é line\n".repeat(pick([0, 20, 200, 3000]))}`;
  const keep = (words = bulk()) => (precious.push(words), words);
  const numbered = () =>
    bulk()
      .split("\n")
      .map((line, n) => `${n + 1}\t${line}`)
      .join("\n");
  const kinds = [
    () => call("Bash", { command: bulk() }, bulk(), { isError: random() < 0.3 }),
    () => call("Read", { file_path: "/p/a.py" }, numbered()),
    () => call("Write", { file_path: "/p/b.py", content: bulk() }, "Written."),
    () => call("mcp__db__run", { steps: [{ sql: bulk(), limit: null }], dry: true }, bulk()),
    () => call("mcp__web__shot", {}, [text(bulk()), IMAGE]),
    () => call("Bash", { command: "make" }, bulk(), { riders: [text(keep())] }),
    () => call("Edit", {}, keep(`The user doesn't want to proceed: ${bulk()}`), { isError: true }),
    () => call("Write", { file_path: "/home/me/.claude/plans/p.md", content: keep() }, "Written."),
    () => call("Read", { file_path: "C:\\p\\.claude\\skills\\x\\SKILL.md" }, keep()),
    () => call("ToolSearch", {}, [{ type: "tool_reference", tool_name: keep() }]),
    () => {
      const tools = ["Agent", "Task", "TaskOutput", "TaskCreate", "TodoWrite", "Skill"];
      const name = pick([...tools, "AskUserQuestion", "ExitPlanMode", "SendUserMessage"]);
      return call(name, { words: keep() }, keep());
    },
  ];
  const hidden = () => ({ type: "redacted_thinking", data: "d" });
  const opening = () => some(0.7, () => pick([thought(upTo(3000)), hidden()]));
  const conversation = [];
  for (let turns = 2 + upTo(4); turns > 0; turns--) {
    const last = conversation.at(-1);
    // A subagent's report can start a turn too, and then rides on the reply before it.
    if (last && random() < 0.3) last.riders.push(text(keep()));
    else conversation.push(...prompt(text(keep()), ...some(0.3, () => IMAGE)));
    for (let steps = 2 + upTo(8); steps > 0; steps--) {
      const kind = () => pick(random() < 0.6 ? kinds.slice(0, 4) : kinds)();
      const calls = Array.from({ length: pick([1, 1, 2, 4]) }, kind);
      const said = [...opening(), ...some(0.4, () => text(keep()))];
      conversation.push(...step(said, calls, random() < 0.5));
    }
    conversation.push(...answer(...opening(), text(keep())));
  }
  return { conversation, precious };
}
