"""OpenCode's models are priced by provider and name."""

import pytest
from support.opencode import Step, Writer

RATES = "input = 1\ncache_read = 1\noutput = 1\n"
TOKENS = 10_100  # Of one step.


def use(machine, *models):
    with Writer(machine.home, 2) as writer:
        for number, model in enumerate(models):
            writer.converse([Step(pause=number)], model=model, start=1_798_700_000)


def costs(machine, *words):
    report = machine.json("bench", "--since", "2020-01-01", "--by", "model", *words)
    return {row["model"]: row["cost_usd"] for row in report["agents"]["opencode"]["breakdown"]}


def test_each_provider_has_its_own_price(machine):
    expected = {
        "anthropic/claude-sonnet-5-5": (2.5, 10),
        "opencode/claude-sonnet-5-5": (2.5, 10),
        "github-copilot/claude-sonnet-5.5": (2.5, 10),
        "amazon-bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0": (1.375, 5.5),
        "togetherai/openai/gpt-oss-120b": (0.15, 0.6),
        "cerebras/gpt-oss-120b": (0.35, 0.75),
        "openrouter/qwen/qwen3-coder:free": (0, 0),
    }
    use(machine, *expected)

    assert costs(machine) == {
        model: pytest.approx((10_000 * write + 100 * output) / 1e6)
        for model, (write, output) in expected.items()
    }


def test_local_and_unknown_models_are_named_and_never_estimated(machine):
    models = [
        "anthropic/claude-sonnet-99",
        "gateway/gpt-5.4",
        "lmstudio/openai/gpt-oss-120b",
        "my-openai/gpt-5.4",
        "ollama/deepseek-chat",
        "zai-coding-plan/glm-5.3",
    ]
    use(machine, *models)

    assert costs(machine) == dict.fromkeys(models)
    for command in ("bench", "audit", "audit"):
        report = machine.json(command, "--since", "2020-01-01")
        assert not report["agents"]["opencode"]["cost_usd"]
        assert any(", ".join(models) in warning for warning in report["warnings"])


def test_a_price_file_reaches_a_local_model_only_by_its_whole_name(machine):
    use(machine, "gateway/gpt-5.4", "ollama/gpt-5.4", "ollama/qwen3:8b")
    file = machine.write(
        "p.toml", f'[models."gpt-5.4"]\n{RATES}[models."ollama/qwen3:8b"]\n{RATES}'
    )

    assert costs(machine, "--prices", file) == {
        "gateway/gpt-5.4": pytest.approx(TOKENS / 1e6),
        "ollama/gpt-5.4": None,
        "ollama/qwen3:8b": pytest.approx(TOKENS / 1e6),
    }
