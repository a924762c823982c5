"""The command line. Commands import what they need when they run, to keep start-up short."""

import gc


def main() -> None:
    gc.disable()  # collecting during imports costs time and frees nothing
    from toolcrib.cli.app import run

    run()
