"""A long scripted conversation of file reads, and a meter that bills a cache as providers do."""

import json

from tokenmax.headless.script import BYTES_PER_TOKEN, Call, Say, Shell, Usage

MODELS = {
    "claude": "claude-opus-5-6",
    "codex": "gpt-5.5",
    "opencode": "anthropic/claude-sonnet-5-5",
}
SUMMARY_REQUESTS = ("Respond with TEXT ONLY", "CONTEXT CHECKPOINT", "## Objective\\n- [")


class CachingMeter:
    """The longest run of blocks that an earlier request began with is read from the cache."""

    def __init__(self):
        self.seen = set()

    def __call__(self, request, step):
        chain, size, cached = request.model, 0, 0
        for block in _blocks(request.body):
            text = json.dumps(block)
            chain, size = hash((chain, text)), size + len(text)
            cached = size if chain in self.seen else cached
            self.seen.add(chain)
        read, new = cached // BYTES_PER_TOKEN, (size - cached) // BYTES_PER_TOKEN
        output = 1 + len(json.dumps(step)) // BYTES_PER_TOKEN
        if request.api == "anthropic":
            return Usage(cache_read=read, cache_write=new, output=output)
        return Usage(input=new, cache_read=read, output=output)


def _blocks(body):
    yield body.get("tools"), body.get("instructions")
    for item in (*body.get("system", ()), *body.get("messages", ()), *body.get("input", ())):
        content = item.get("content") if "messages" in body else None
        if isinstance(content, str):
            content = [{"type": "text", "text": content}]
        for block in content or [item]:
            yield {key: value for key, value in block.items() if key != "cache_control"}


class Reader:
    """Reads each file once. Asked for a summary, it writes one and reads its last files again."""

    def __init__(self, agent, folder, *, files, tokens_each, summary_tokens, rereads=0):
        self.agent, self.summary_tokens, self.rereads = agent, summary_tokens, rereads
        self.waiting, self.done, self.summaries = [], [], 0
        for number in range(files):
            lines = (
                f"def step_{number}_{n}(order): return order.total + {n}\n"
                for n in range(tokens_each * BYTES_PER_TOKEN // 52)
            )
            path = folder / f"part_{number}.py"
            path.write_text("".join(lines))
            self.waiting.append(path)

    def __call__(self, request):
        last = json.dumps((request.body.get("messages") or request.body["input"])[-2:])
        if any(words in last for words in SUMMARY_REQUESTS):
            self.summaries += 1
            self.waiting[:0] = self.done[len(self.done) - self.rereads :]
            heading = "## Objective\n" * (self.agent == "opencode")  # Release 2 insists on it.
            return Say(f"{heading}<summary>{'sum ' * self.summary_tokens}</summary>")
        if not self.waiting or not request.tools:
            return Say("Done.")
        self.done.append(path := self.waiting.pop(0))
        if self.agent == "claude":
            return Call("Read", {"file_path": str(path)})
        return Shell(f"cat {path.name}")
