"""safety.parser.html: selectolax parses a page, and a small tree gives it Jsoup's behaviour.

Selectors and edits run on that tree, in Python, where they can be measured and interrupted.
"""
