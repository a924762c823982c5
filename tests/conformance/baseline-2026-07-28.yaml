# The required scenarios, or single checks, that do not pass. The suite fails on any other, and on
# a line here that has come to pass.
server:
  # Not advertised: completion and resource templates.
  - completion-complete
  - resources-templates-read

  # Resources are the text files of skills, under toolcrib://skills/. These read test://… URIs.
  - resources-read-text
  - resources-read-binary

  # A prompt is a text template. It embeds nothing, and asks for nothing.
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - input-required-result-non-tool-request

  # The server never asks a client for sampling or roots.
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-multiple-input-requests
  - input-required-result-capability-check

  # No call needs a capability: where the client has no elicitation, approval goes to the queue.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400

  # The only question is "approval". These want one named "user_name", and the second answers it
  # without having been asked.
  - input-required-result-basic-elicitation
  - input-required-result-ignore-extra-params

  # Only a workflow asks twice, and its name cannot be the one that this calls.
  - input-required-result-multi-round
