# The required scenarios that do not pass. The suite fails on any other, and on a line here that
# has come to pass.
server:
  # Not advertised: completion, logging, resource templates and subscriptions.
  - completion-complete
  - logging-set-level
  - tools-call-with-logging
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe

  # Resources are the text files of skills, under toolcrib://skills/. These read test://… URIs.
  - resources-read-text
  - resources-read-binary

  # A prompt is a text template. It embeds nothing.
  - prompts-get-embedded-resource
  - prompts-get-with-image

  # The server never asks a client for sampling.
  - tools-call-sampling

  # The only question is an approval, whose form has no fields.
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
