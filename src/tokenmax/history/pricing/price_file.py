"""Reads rates from TOML: the user's own, and the supplement that tokenmax ships."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tokenmax.config import reading, user_toml
from tokenmax.errors import UserError
from tokenmax.history.pricing.rates import Factors, Price, Rates, Schedule

_Dollars = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class _OwnRates(msgspec.Struct, forbid_unknown_fields=True):
    input: _Dollars
    cache_read: _Dollars
    output: _Dollars
    cache_write: _Dollars | None = None
    cache_write_1h: _Dollars | None = None

    def rates(self, above: int = 0) -> Rates:
        write = self.input if self.cache_write is None else self.cache_write
        # Only Anthropic has one-hour writes, and it bills them at twice the input.
        write_1h = 2 * self.input if self.cache_write_1h is None else self.cache_write_1h
        return Rates(self.input, self.cache_read, write, write_1h, self.output, above)


class _OwnTier(_OwnRates, kw_only=True):
    above: Annotated[int, msgspec.Meta(gt=0)]


class _OwnModel(_OwnRates):
    long_context: _OwnTier | None = None
    tiers: dict[str, Annotated[float, msgspec.Meta(gt=0, le=1000)]] = {}

    def schedule(self) -> Schedule:
        tier = self.long_context
        return (tier.rates(tier.above), self.rates()) if tier else (self.rates(),)


class _PriceFile(msgspec.Struct, forbid_unknown_fields=True):
    models: dict[str, Any]
    format: int = 1


class _Supplement(_PriceFile, kw_only=True):
    checked: date
    tiers: dict[str, dict[str, float]] = {}


def read(path: Path) -> dict[str, Price]:
    return _prices(path, user_toml.load(path, _PriceFile, newest_format=1), "your price file")


def read_config(path: Path) -> dict[str, Price]:
    table = reading.parse(path, reading.read(path) or b"").get("prices", {})
    content = _PriceFile(table if isinstance(table, dict) else {"prices": table})
    return _prices(path, content, "your config file", "prices")


def read_supplement(path: Path) -> tuple[dict[str, Price], dict[str, dict[str, Factors]]]:
    """The models that the library lacks, and the tiers that it lacks of those that it has."""
    content = user_toml.load(path, _Supplement, newest_format=1)
    tiers = {model: _factors(own) for model, own in content.tiers.items()}
    return _prices(path, content, f"tokenmax's supplement of {content.checked}"), tiers


def _factors(tiers: dict[str, float]) -> dict[str, Factors]:
    return {tier.lower(): {0: factor} for tier, factor in tiers.items()}


def _prices(path: Path, content: _PriceFile, source: str, key: str = "models") -> dict[str, Price]:
    prices = {}
    for name, table in _named_tables(content.models):
        try:
            model = msgspec.convert(table, _OwnModel, strict=False)
        except msgspec.ValidationError as error:
            raise UserError(
                f'{path}: model "{name}": {str(error).replace("`$.", "`")}.',
                f'A [{key}."NAME"] table needs input, cache_read and output, and may have '
                "cache_write and cache_write_1h: dollars per million tokens, such as 3.75. "
                "Its long_context takes the same, and `above`, a number of tokens. "
                "Its tiers are factors, such as { priority = 2 }.",
            ) from None
        prices[name.strip().lower()] = Price(source, model.schedule(), _factors(model.tiers))
    return prices


def _named_tables(models: dict[str, Any]) -> Iterator[tuple[str, object]]:
    """TOML reads an unquoted [models.gpt-5.5] as the table `5` inside `gpt-5`."""
    for name, table in models.items():
        inner = {
            key: value
            for key, value in (table.items() if isinstance(table, dict) else ())
            if isinstance(value, dict) and key not in _OwnModel.__struct_fields__
        }
        if not inner:
            yield name, table
        elif own := {key: value for key, value in table.items() if key not in inner}:
            yield name, own
        yield from _named_tables({f"{name}.{key}": value for key, value in inner.items()})
