"""The last check on all that leaves a call: known secrets, then the shapes of credentials."""

from typing import Any

from toolcrib.core.decision import Decision
from toolcrib.core.values import to_json
from toolcrib.telemetry.credentials import CredentialScan, may_hold_credentials
from toolcrib.telemetry.masking import SecretMasker

_RULE = "policy.secrets_in_results"


class Screen:
    def __init__(self, masker: SecretMasker, on_credentials: str) -> None:
        self._masker = masker
        self._on_credentials = on_credentials

    def text(self, text: str) -> str:
        """For logs and messages, which may quote just the start of a secret."""
        text = self._masker.starts(self._masker.text(text))
        return text if self._on_credentials == "flag" else CredentialScan().text(text)

    def output(self, output: Any, text: str) -> tuple[Any, str, Decision | None]:
        """The output to give, its JSON text, and the decision on any credential in it."""
        if self._masker.may_occur_in(text):
            output = self._masker.value(output)
            text = to_json(output)
        if not may_hold_credentials(text):
            return output, text, None
        scan = CredentialScan()
        masked = scan.value(output)
        if not scan.kinds:
            return output, text, None
        kinds = ", ".join(sorted(scan.kinds))
        if self._on_credentials == "flag":
            return output, text, Decision(True, "result", "secret_flagged", kinds, _RULE)
        if self._on_credentials == "mask":
            return masked, to_json(masked), Decision(True, "result", "secret_masked", kinds, _RULE)
        message = f"The result was withheld: it holds what looks like a credential ({kinds})."
        fix = 'Set secrets_in_results = "mask" under [policy].'
        return (
            None,
            "null",
            Decision(False, "result", "secret_in_result", kinds, _RULE, message, fix),
        )
