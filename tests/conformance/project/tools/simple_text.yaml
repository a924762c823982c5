name: test_simple_text
description: Give a text.
run:
  javascript: return "This is a simple text response for testing."
