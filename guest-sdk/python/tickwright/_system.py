"""The `system` decorator, and what it makes of a function."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal, TypedDict, Unpack, get_type_hints, overload

from . import _stage
from ._checks import choice, names, real, shown, text, unsigned
from ._command_buffer import BUFFER
from ._errors import Place
from ._hints import Hint
from ._host import declarations
from ._parameter import Call, Fetch, Ports, bind
from ._query import Query


class Options(TypedDict, total=False):
    """The keywords of `system`."""

    name: str
    """By default the function's."""
    priority: Literal["critical", "high", "normal", "low"]
    """Who gives way under overload. The default is `normal`."""
    can_shed: bool
    """Lets a `low` system stop under overload."""
    tick_divisor: int
    """Runs on one tick in this many."""
    throttled_tick_divisor: int
    """Under overload, a `normal` system obeys this divisor as well."""
    tick_offset: int
    """Which of its divisors' ticks it runs on. By default the host spreads systems out."""
    entity_budget: int
    """From scope reduction on, a `normal` or `low` system gets at most this many a run."""
    deferral: Literal["round-robin", "drop"]
    """Whether the time that an entity misses under a budget is made up."""
    fuel_budget: int
    """A run that burns more is counted and reported. It still commits."""
    startup: bool
    """Runs until its first commit, when the plugin first joins a world."""
    migration: bool
    """Runs once, alone, as its deploy goes live."""
    validator: bool
    """Runs before a deploy, on settings and assets alone. An exception refuses the deploy."""
    parallel: bool
    """Spreads the query's batches over the workers."""
    chunks_per_worker: float
    """A parallel query is dealt out in about this many chunks for each worker: 1 to 64."""
    min_chunk_size: int
    """Cuts a parallel query into batches of this many entities."""
    chunks: int | Callable[..., int]
    """Makes it a pipeline. A function is called as `should_run` is, and 0 skips the run."""
    should_run: Callable[..., object]
    """Asked before each run, with those of the system's parameters that it names. It only reads."""
    tier: int | Iterable[int]
    """Narrows the query to these tiers: 0, the nearest to an observer, to 3."""
    cell_amortize: int
    """Each run takes one in this many of the entities in its tiers, by turns."""
    checkerboard: bool
    """Runs the query in parallel on red cells and then on black ones."""
    realm: str | Iterable[str]
    """Narrows the query to these kinds of realm. The first realm's is `main`."""
    realm_rate: Literal["follow", "full"]
    """Whether it obeys the divisor of a realm that has no observer."""
    phase: str
    """One of the config's phases."""
    after: str | Iterable[str]
    """Systems of this plugin, `plugin/system`, or whole plugins. They may be absent."""
    before: str | Iterable[str]
    """As `after`, the other way round."""
    requires: str | Iterable[str]
    """As `after`, but they must be there, and this system waits while one is faulty."""


_FLAGS = {"can_shed", "startup", "migration", "validator", "parallel", "checkerboard"}
_NAME_LISTS = {"realm", "after", "before", "requires"}
_CHOICES = {
    "priority": declarations.Priority,
    "deferral": declarations.Deferral,
    "realm_rate": declarations.RealmRate,
}


def _builder_calls(option: str, value: Any) -> list[tuple[Any, ...]]:
    """Gives the methods of the host's builder that an option stands for, with their arguments."""
    what = f"`{option}`"
    match option:
        case _ if option not in Options.__optional_keys__:
            known = ", ".join(sorted(Options.__optional_keys__))
            raise TypeError(f"{what} is not an option of a system; the options are {known}")
        case "name":
            return []
        case "should_run":
            if not callable(value):
                raise TypeError(f"{what} must be a function, not {shown(value)}")
            return [("predicate",)]
        case "chunks":
            if value == 0:
                raise ValueError(f"{what} must be at least 1, or a function")
            return [("pipeline", 0 if callable(value) else unsigned(value, 32, what))]
        case "tier":
            tiers = value if isinstance(value, Iterable) else [value]
            return [(option, unsigned(tier, 8, what)) for tier in tiers]
        case "phase":
            return [(option, text(value, what))]
        case "chunks_per_worker":
            return [(option, real(value, what))]
        case _ if option in _FLAGS:
            return [(option,)] if value else []
        case _ if option in _NAME_LISTS:
            return [(option, name) for name in names(value, what)]
        case _ if option in _CHOICES:
            return [(option, choice(_CHOICES[option], value, what))]
        case _:
            return [(option, unsigned(value, 64 if option == "fuel_budget" else 32, what))]


class System:
    """A decorated function."""

    def __init__(self, function: Callable[..., None], options: Options) -> None:
        body = inspect.unwrap(function)
        if not inspect.isfunction(body):
            raise TypeError(f"`system` takes a function and keywords, not {shown(function)}")
        if body.__code__.co_flags & (
            inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
        ):
            raise TypeError("a system is a plain function, neither async nor a generator")
        self.place = Place.of_definition(body.__code__)
        self.function_name = body.__code__.co_qualname
        self._function = function
        self._name = text(options.get("name", function.__name__), "`name`")
        self._options = options
        self._builder_calls = [
            call for option, value in options.items() for call in _builder_calls(option, value)
        ]
        self._ports = Ports()
        self._fetches: dict[str, Fetch] = {}
        self._query: str | None = None
        self._questions: dict[str, Callable[[Call], Any]] = {}

    def bind(self) -> None:
        """Reads the signature. It waits for the whole plugin, which may define a class later."""
        annotations = get_type_hints(self._function, include_extras=True)
        for name, parameter in inspect.signature(self._function).parameters.items():
            try:
                self._bind_parameter(parameter, annotations.get(name))
            except (TypeError, ValueError) as error:
                raise TypeError(f"parameter `{name}` of `{self._name}`: {error}") from None
        for option in ("should_run", "chunks"):
            if callable(function := self._options.get(option)):
                self._questions[option] = self._bind_question(option, function)

    def _bind_parameter(self, parameter: inspect.Parameter, annotation: object) -> None:
        if annotation is None:
            raise TypeError("annotate it, since that declares what the system may touch")
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError("it must be possible to pass it by name")
        hint = Hint(annotation)
        if hint.origin is Query:
            if self._query is not None:
                raise TypeError("a system has one `Query`; reach others with `All` or `Lookup`")
            self._query = parameter.name
        self._fetches[parameter.name] = bind(hint, self._ports)

    def _bind_question(self, option: str, function: Callable[..., Any]) -> Callable[[Call], Any]:
        wanted = inspect.signature(function).parameters
        for name in wanted:
            if name == self._query:
                raise TypeError(f"`{option}` is asked before the query, so cannot take `{name}`")
            if name not in self._fetches:
                raise TypeError(f"`{option}` takes `{name}`, but `{self._name}` does not")
        fetches = {name: fetch for name, fetch in self._fetches.items() if name in wanted}
        return partial(_invoke, function, fetches)

    def declare(self) -> None:
        builder = declarations.System(self._name)
        builder.source(self.place.file, self.place.line, self._function.__name__)
        for method, *arguments in self._builder_calls:
            getattr(builder, method)(*arguments)
        for access in self._ports.accesses:
            access(builder)

    def run(self, call: Call) -> None:
        result = _invoke(self._function, self._fetches, call)
        # Otherwise `return False` would let the deploy through.
        if result is not None and self._options.get("validator"):
            raise TypeError(f"a validator refuses by raising, not by returning {shown(result)}")

    def should_run(self, call: Call) -> bool:
        return bool(self._questions["should_run"](call))

    def count_chunks(self, call: Call) -> int:
        return unsigned(self._questions["chunks"](call), 32, "the number of chunks")


def _invoke(function: Callable[..., Any], fetches: dict[str, Fetch], call: Call) -> Any:
    result = function(**{name: fetch(call) for name, fetch in fetches.items()})
    for finish in call.finishers:
        finish()
    BUFFER.hand_over()
    return result


SYSTEMS: list[System] = []


@overload
def system[F: Callable[..., None]](function: F, /, **options: Unpack[Options]) -> F: ...
@overload
def system[F: Callable[..., None]](**options: Unpack[Options]) -> Callable[[F], F]: ...
def system(function: Callable[..., None] | None = None, /, **options: Unpack[Options]) -> Any:
    """Makes a function a system of this plugin. Its annotated parameters are all it may touch."""
    if function is None:
        return partial(system, **options)
    if not _stage.declaring:
        raise RuntimeError(
            "it is too late to declare a system; import its file at the top of plugin.py"
        )
    SYSTEMS.append(System(function, options))
    return function
