"""List prices: the user's own file, else genai-prices, offline, else tokenmax's supplement."""

import copy
import hashlib
import importlib
import importlib.util
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path

import msgspec

from tokenmax import registry
from tokenmax.config import user_file
from tokenmax.history import cache
from tokenmax.history.pricing.price_file import read, read_config, read_supplement
from tokenmax.history.pricing.rates import (
    FREE,
    Factors,
    Price,
    Schedule,
    Tokens,
    rates_for,
    scaled,
)
from tokenmax.system.host import Host

__all__ = ["PriceList", "Tokens"]

SUPPLEMENT = Path(__file__).with_name("supplement.toml")
SUPPLEMENTED_PROVIDER = "anthropic"
# claude-sonnet-4-5-20250929, gpt-5-2025-08-07
_RELEASE_DATE = r"[-@]20\d\d-?\d\d-?\d\d$"
# A gateway's free variant of a paid model, and Ollama's tag on one that runs on the user's machine.
_FREE = r"[:-]free$"
_LOCAL = r":(latest|[\dx.]+b)\b"


class _Cache(msgspec.Struct):
    stamp: str
    models: dict[str, Price] = {}
    names: list[str] = []


class PriceList:
    def __init__(self, host: Host, price_file: Path | None = None) -> None:
        self._own = read(price_file) if price_file else {}
        config = user_file(host.home)
        self._configured = read_config(config) if os.path.exists(config) else {}
        self._providers: Mapping[str, str | None] = {}
        self._used: dict[tuple[str, bool], Price] = {}  # By model, and whether by provider.
        self.schedules: dict[tuple[str, str], Schedule] = {}  # Asked for, by model and tier.
        self._cache_file, stamp = host.cache_dir / "prices.bin", sources_stamp()
        saved = cache.load(self._cache_file, _Cache)
        self._cache = saved if saved and saved.stamp == stamp else _Cache(stamp)

    def of(self, agent: str) -> "PriceList":
        """For that agent's models. Where it has `PROVIDERS`, each is PROVIDER/MODEL, and gets
        that provider's price or none: a local model may share a hosted one's name."""
        if not (providers := getattr(registry.find(agent, "transcripts"), "PROVIDERS", None)):
            return self
        other = copy.copy(self)
        other._providers, other.schedules = providers, {}
        return other

    def cost(
        self,
        model: str,
        tokens: Tokens,
        at: float | None = None,
        *,
        requests: int = 1,
        tier: str = "",
    ) -> float | None:
        """Dollars at the list price of the Unix time `at` (default: now); None when unpriced.

        Long-context rates depend on each request's size, so price requests one by one. Where only
        a sum is known, give the number of `requests` in it, and their mean size decides.
        """
        context = sum(tokens[:4]) / (requests or 1)
        rates = rates_for(self.schedule(model, tier), context, time.time() if at is None else at)
        return rates.cost(*tokens) if rates else None

    def schedule(self, model: str, tier: str = "") -> Schedule:
        """A service tier whose factor is not known gets the standard rates."""
        if (known := self.schedules.get((model, tier))) is None:
            known = self._price(model).schedule
            if tier and (factors := self.factors(model, tier)):
                known = scaled(known, factors)
            self.schedules[model, tier] = known
        return known

    def still_holds(self, schedules: Mapping[tuple[str, str], Schedule]) -> bool:
        """Whether these, by model and tier, are the rates that it would give."""
        return all(self.schedule(*service) == rates for service, rates in schedules.items())

    def aside(self) -> "PriceList":
        """For look-ups of models that no request used, which `source` and the like must omit."""
        other = copy.copy(self)
        other._used, other.schedules = {}, {}
        return other

    def listed(self, model: str, tier: str) -> Schedule:
        """Whatever the user's own prices say."""
        price = self._listed(model)
        return scaled(price.schedule, price.tiers.get(tier) or {0: 1})

    @property
    def has_own(self) -> bool:
        return bool(self._own or self._configured)

    def factors(self, model: str, tier: str) -> Factors | None:
        return self._price(model).tiers.get(tier) or self._listed(model).tiers.get(tier)

    def models(self) -> list[str]:
        """Every one whose list price may stand in for a relative's."""
        if self._providers:
            return []
        if not self._cache.names:
            self._cache.names = model_names()
            cache.store(self._cache_file, self._cache)
        return self._cache.names

    def warm_up(self) -> None:
        """Pay now for the slow import that an empty cache will need, say while workers scan."""
        if not self._cache.models:
            importlib.import_module("genai_prices.data")

    @property
    def unpriced(self) -> list[str]:
        """The models asked for so far that have no price."""
        return sorted({model for (model, _), price in self._used.items() if not price.schedule})

    @property
    def table(self) -> dict[str, list[dict[str, float]]]:
        """The standard rates of the models asked for so far."""
        return {
            model: [msgspec.structs.asdict(rates) for rates in price.schedule]
            for (model, _), price in sorted(self._used.items())
            if price.schedule
        }

    @property
    def hash(self) -> str:
        """Equal for two reports that priced the same models at the same rates."""
        return hashlib.sha256(msgspec.json.encode(self.table)).hexdigest()[:16]

    @property
    def source(self) -> str:
        """Where the rates asked for so far came from."""
        return " and ".join(sorted({it.source for it in self._used.values()} - {""})) or "none"

    @property
    def file_warnings(self) -> list[str]:
        """A misspelt name would leave the list price in force unnoticed."""
        is_used = any(price in self._used.values() for price in self._own.values())
        if not self._own or not self._used or is_used:
            return []
        return [
            f"The price file changed nothing: it names {', '.join(self._own)}, and the models "
            f"in use are {', '.join(sorted({model for model, _ in self._used}))}."
        ]

    def _price(self, model: str) -> Price:
        if (key := (model, bool(self._providers))) not in self._used:
            provider, name = self._served(model)
            names = [model] if provider is None else [model, name]
            own = (_named(it, name) for it in (self._own, self._configured) for name in names)
            self._used[key] = next(filter(None, own), None) or self._listed(model)
        return self._used[key]

    def _served(self, model: str) -> tuple[str | None, str]:
        """Its provider, which is None for the user's machine and empty if unknown, and its name."""
        if not self._providers:
            return "", model
        provider, _, name = model.partition("/")
        return self._providers.get(provider.lower(), ""), name

    def _listed(self, model: str) -> Price:
        provider, name = self._served(model)
        if self._providers and not provider:
            return Price("", ())
        if (key := f"{provider} {name}") not in self._cache.models:
            self._cache.models[key] = _look_up(name, provider or "")
            cache.store(self._cache_file, self._cache)
        return self._cache.models[key]


def model_names() -> list[str]:
    """Every model that has a list price. Slow, for it imports the library."""
    from tokenmax.history.pricing import list_prices

    return sorted({*list_prices.model_names(), *read_supplement(SUPPLEMENT)[0]})


def _look_up(model: str, provider: str) -> Price:
    from tokenmax.history.pricing import list_prices

    name = model.rpartition("/")[2].lower()
    if re.search(_FREE, name):
        return Price(list_prices.SOURCE, (FREE,))
    if re.search(_LOCAL, name):
        return Price(list_prices.SOURCE, ())
    models, tiers = read_supplement(SUPPLEMENT)
    listed = list_prices.look_up(model, provider, tiers)
    is_final = listed.schedule or provider not in ("", SUPPLEMENTED_PROVIDER)
    return listed if is_final else _named(models, name) or listed


def _named(prices: Mapping[str, Price], model: str) -> Price | None:
    name = model.lower()
    return prices.get(name) or prices.get(re.sub(_RELEASE_DATE, "", name))


def sources_stamp() -> str:
    """Changes when genai-prices or tokenmax is upgraded, and is known without importing them."""
    spec = importlib.util.find_spec("genai_prices")
    assert spec and spec.origin
    files = {path: os.stat(path) for path in (spec.origin, SUPPLEMENT)}
    return " ".join(f"{path} {info.st_mtime_ns} {info.st_ctime_ns}" for path, info in files.items())
