"""The host's half of `Intl`. What it cannot do as ICU does, it refuses."""
