"""Moves a function's binding into a confined process."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from toolcrib.kinds.declaration import Binding, Site
from toolcrib.kinds.process.confining import terms_at
from toolcrib.kinds.python.isolated.handler import IsolatedHandler
from toolcrib.kinds.python.isolated.locating import address_of
from toolcrib.kinds.python.running import FunctionHandler


def isolated(function: Callable[..., Any], binding: Binding, site: Site) -> Binding:
    assert isinstance(binding.handler, FunctionHandler)
    terms = terms_at(site)
    return replace(
        binding,
        handler=IsolatedHandler(
            binding.handler, address_of(function), terms.confinement, site.name
        ),
        contract=terms.with_network(binding.contract),
        is_unconfined=terms.is_unconfined,
        needs=terms.needs,
    )
