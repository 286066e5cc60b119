"""Working something out once, so that the models and trials on one network share it."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough for the values of one parameter in a grid. A random search would pile them up.
_MOST_RESULTS = 12


def memoised(derive: Function, most: int = _MOST_RESULTS) -> Function:
    """Keep the latest results on the first argument, by the others, so that they go when it does.

    `functools.cache` would keep every network alive, and would not travel with one to a task.
    """
    name = _name_of(derive)

    @wraps(derive)
    def remembering(owner: object, *arguments: Any) -> Any:
        results = vars(owner).setdefault(name, {})
        if (found := results.get(arguments)) is None:
            found = results[arguments] = derive(owner, *arguments)
            for oldest in list(results)[:-most]:
                results.pop(oldest, None)
        return found

    return cast(Function, remembering)


def memoised_last(derive: Function) -> Function:
    """For a large table that is cheap to make again, and that a search makes for many values."""
    return memoised(derive, most=1)


def remembered(derive: Callable[..., Any], owner: object, *arguments: Any) -> Any:
    """What a memoised function would give at no cost, or None."""
    return vars(owner).get(_name_of(derive), {}).get(arguments)


def _name_of(derive: Callable[..., Any]) -> str:
    return f"{derive.__module__}.{derive.__qualname__}"
