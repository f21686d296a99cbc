import sys
from datetime import UTC, datetime
from pathlib import Path

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenmax.errors import UserError
from tokenmax.history.pricing import list_prices
from tokenmax.history.pricing.prices import PriceList, Tokens, model_names
from tokenmax.system.host import Host

MILLION_EACH = Tokens(*[1_000_000] * 5)
OWN = '[models."My-Model"]\ninput = 1\ncache_read = 0.1\noutput = 5\n'


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Host, "cache_dir", home / "cache")
        yield Host(home, home, {}, sys.platform)


def own_prices(host, text):
    path = Path(host.home, "prices.toml")
    path.write_text(text)
    return PriceList(host, path)


@given(
    model=st.sampled_from(
        ["claude-sonnet-4-5-20250929", "claude-sonnet-4-6", "gpt-5.5", "gemini-2.5-pro"]
    ),
    tokens=st.builds(Tokens, *[st.integers(0, 120_000)] * 5),
    when=st.datetimes(datetime(2025, 1, 1), datetime(2028, 1, 1), timezones=st.just(UTC)),
)
def test_costs_equal_the_librarys_across_tiers_and_dates(host, model, tokens, when):
    usage = genai_prices.Usage(
        input_tokens=tokens.context,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=tokens.cache_write_1h,
        output_tokens=tokens.output,
    )
    expected = genai_prices.calc_price(usage, model, genai_request_timestamp=when).total_price
    assert PriceList(host).cost(model, tokens, when.timestamp()) == pytest.approx(float(expected))


@given(
    service=st.sampled_from(
        [
            *(("gpt-5.5", "service_tier", tier) for tier in ("priority", "flex")),
            ("gpt-5.6-sol", "service_tier", "priority"),
            ("gpt-6.2-sol", "service_tier", "ultrafast"),
            ("gpt-6.3-astra", "service_tier", "priority"),
            ("claude-opus-5-5", "speed", "fast"),
        ]
    ),
    tokens=st.builds(
        Tokens, *[st.integers(0, 120_000)] * 2, *[st.just(0)] * 2, st.integers(0, 999)
    ),
    when=st.datetimes(datetime(2026, 10, 12), datetime(2028, 1, 1), timezones=st.just(UTC)),
)
def test_a_service_tier_costs_what_the_library_says(host, service, tokens, when):
    model, field, tier = service
    usage = genai_prices.Usage(
        input_tokens=tokens.context,
        cache_read_tokens=tokens.cache_read,
        output_tokens=tokens.output,
    )
    expected = genai_prices.calc_price(
        usage, model, genai_request_timestamp=when, price_context={field: tier}
    )
    found = PriceList(host).cost(model, tokens, when.timestamp(), tier=tier)
    assert found == pytest.approx(float(expected.total_price))


def test_a_tier_multiplies_the_users_own_rates_by_their_factor_else_the_librarys(host):
    prices = own_prices(host, OWN.replace("My-Model", "gpt-5.5") + "tiers = { Flex = 0.1 }")
    costs = [prices.cost("gpt-5.5", Tokens(10**6), tier=tier) for tier in ("flex", "priority", "x")]
    assert costs == pytest.approx([0.1, 2.5, 1])


def test_the_supplement_prices_only_what_the_library_lacks(host, tmp_path, monkeypatch):
    listed = PriceList(host).cost("gpt-5.5", MILLION_EACH)
    supplement = tmp_path / "supplement.toml"
    supplement.write_text("checked = 2026-01-02\n" + OWN + OWN.replace("My-Model", "gpt-5.5"))
    monkeypatch.setattr("tokenmax.history.pricing.prices.SUPPLEMENT", supplement)
    prices = PriceList(host)

    assert prices.cost("gpt-5.5", MILLION_EACH) == listed
    assert "supplement" not in prices.source
    assert prices.cost("gateway/my-model-20260101", MILLION_EACH) == 9.1
    assert prices.source.endswith(" and tokenmax's supplement of 2026-01-02")
    assert {"gpt-5.5", "my-model"} < set(model_names())


def test_a_long_context_rate_starts_above_its_threshold_and_covers_every_token(host):
    prices = own_prices(
        host, OWN + "long_context = {above = 1000, input = 2, cache_read = 0.2, output = 10}"
    )
    assert prices.cost("my-model", Tokens(500, 500, output=100)) == pytest.approx(1050e-6)
    assert prices.cost("my-model", Tokens(500, 501, output=100)) == pytest.approx(2100.2e-6)
    assert prices.cost("my-model", Tokens(2000), requests=2) == pytest.approx(2000e-6)


def test_an_unknown_model_is_unpriced_not_free(host):
    prices = PriceList(host)
    assert prices.cost("no-such-model", MILLION_EACH) is None
    assert prices.cost("no-such-model", Tokens()) is None
    assert prices.unpriced == ["no-such-model"]


@pytest.mark.parametrize(
    "model", ["models/gemini-2.5-pro", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"]
)
def test_names_from_gateways_are_priced(host, model):
    assert PriceList(host).cost(model, MILLION_EACH) > 0


def test_the_price_file_overrides_the_list_and_changes_the_hash(host):
    listed, own = PriceList(host), own_prices(host, OWN.replace("My-Model", "gpt-5.5"))
    assert listed.cost("gpt-5.5", MILLION_EACH) != own.cost("gpt-5.5", MILLION_EACH) == 9.1
    assert listed.hash != own.hash
    assert (listed.source[:12], own.source) == ("genai-prices", "your price file")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (OWN.replace("output", "outptu"), "outptu"),
        (OWN.replace("= 5", "= -5"), 'model "My-Model": .* at `output`'),
        (OWN.replace("= 5", "= nan"), 'model "My-Model": .* at `output`'),
        (OWN.replace("= 5", '= "$5"'), 'model "My-Model": .* at `output`'),
        (OWN + "[models.other]\ninput = 1\noutput = 2", 'model "other": .* `cache_read`'),
        (OWN + "tiers = { priority = 0 }", 'model "My-Model": .* at `tiers'),
        ("[models]\nflat = 3", 'model "flat"'),
        ("format = 2\n" + OWN, "format 2"),
        ("{}", "invalid TOML"),
    ],
)
def test_a_bad_price_file_is_explained(host, text, said):
    with pytest.raises(UserError, match=said):
        own_prices(host, text)


def test_a_second_run_needs_no_look_up(host, monkeypatch):
    first = PriceList(host).cost("gpt-5.5", MILLION_EACH)
    monkeypatch.delattr(list_prices, "look_up")
    assert PriceList(host).cost("gpt-5.5", MILLION_EACH) == first


@pytest.mark.parametrize("saved", ["{torn", '{"stamp": "older", "models": {"gpt-5.5": []}}'])
def test_a_broken_or_stale_cache_is_rebuilt(host, saved):
    first = PriceList(host).cost("gpt-5.5", MILLION_EACH)
    (cache,) = host.cache_dir.iterdir()
    cache.write_text(saved)
    assert PriceList(host).cost("gpt-5.5", MILLION_EACH) == first
