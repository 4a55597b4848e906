"""The speed sweep must name everything public, and its entries must run."""

import importlib
import inspect
from pathlib import Path

import sosrobust as sr
from sosrobust.cli.commands import _FITS

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def public_functions():
    for name in sr.__all__:
        member = getattr(sr, name)
        if not inspect.ismodule(member):
            yield name
            continue
        own = [inner for inner, value in vars(member).items() if inspect.getmodule(value) is member]
        for inner in getattr(member, "__all__", own):
            value = getattr(member, inner)
            is_timed = inspect.isfunction(value) or hasattr(value, "fit")
            if is_timed and not inner.startswith("_") and inner not in sr.__all__:
                yield f"{name}.{inner}"


def test_every_public_function_class_and_command_has_an_entry(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    names = set()
    for path in (BENCHMARKS / "entries").glob("[a-z]*.py"):
        group = importlib.import_module(f"entries.{path.stem}")
        for entry in group.entries(group.SIZES[0]):
            names.add(entry.name.split(",")[0])
            if path.stem != "commands":
                entry.call()
    assert {*public_functions(), *(f"sosrobust {command}" for command in (*_FITS, "verify"))} - names == set()
