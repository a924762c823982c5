"""One run of a workflow, which may take several calls to finish."""

from dataclasses import dataclass, field
from typing import Any

BORROWED = "borrowed "
"""Marks, in a journal, a step that got the stored result of a call from outside the run."""
STEP_FAILED = "step_failed"


@dataclass(slots=True)
class Run:
    id: str
    is_keyed: bool = False
    journal: dict[str, Any] = field(default_factory=dict)
    """The outputs of its finished steps, in the order in which they finished."""
    is_resumed: bool = False
    is_over: bool = False
    """Until its handler sets this, a repeat of the call carries on with the run."""
