"""What the registry works out from the estimators' declarations, and what it refuses."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from cellwright_models.gauge import registry
from cellwright_models.gauge.estimator import Saved


@pytest.fixture
def register_first(monkeypatch, request):
    """Puts variants of the counter ahead of every other line of the registry."""

    def register(*changes):
        template, packages = replace(registry.registered()["counter"], outputs=(), saved=()), []
        for each in changes:
            packages.append(f"{request.node.name}.{each['name']}")
            monkeypatch.setitem(sys.modules, packages[-1], SimpleNamespace(ESTIMATOR=replace(template, **each)))
        monkeypatch.setattr(registry, "REGISTERED", (*packages, *registry.REGISTERED))

    return register


def order(*names):
    return [each.name for each in registry.lay_out(names).estimators]


def test_an_estimator_is_updated_after_what_it_needs_and_reads_wherever_its_line_stands(register_first):
    register_first({"name": "new", "needs": ("soc",), "reads": ("life",)})
    assert order("new") == ["clock", "counter", "soc", "new"]
    assert order("new", "life") == ["clock", "counter", "capacity", "life", "soc", "new"]


def test_needs_in_a_circle_are_refused(register_first):
    register_first({"name": "hen", "needs": ("egg",)}, {"name": "egg", "reads": ("hen",)})
    with pytest.raises(ValueError, match="hen, egg need each other"):
        registry.registered()


@pytest.mark.parametrize(("tag", "name"), [(8, "fresh"), (200, "capacity_uAh")])
def test_a_saved_value_may_not_take_anothers_tag_or_name(register_first, tag, name):
    register_first({"name": "new", "saved": (Saved(tag, name, "new.fraction", "int32_t", 0, 9),)})
    with pytest.raises(ValueError, match=r"capacity_uAh \(tag 8\) collides"):
        registry.registered()
