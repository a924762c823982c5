"""The host's half of the sandbox's globals; the other half is in `prelude/`.

Each module has `OPERATIONS`, a table of functions that take the `Session` and the request's
arguments. Those come from untrusted code, so each function checks their types and bounds its own
time and memory.
"""

# The first part of an operation's name, and the module that serves it.
MODULES = {
    "crypto": "crypto",
    "csv": "csv_text",
    "fetch": "fetch",
    "fs": "fs",
    "html": "html.operations",
    "regexp": "regexp",
    "text": "text",
    "url": "url",
    "xml": "xml_text",
    "yaml": "yaml_text",
    "intlCollation": "intl.collation",
    "intlDates": "intl.dates",
    "intlLocales": "intl.locales",
    "intlNumbers": "intl.numbers",
    "system": "system",
}
