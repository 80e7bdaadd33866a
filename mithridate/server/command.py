"""`mithridate serve`."""

import logging
import os
import signal
import warnings
from contextlib import suppress
from typing import Annotated

from typer import Option

from core.errors import MithridateError
from mithridate.server.address import TOKEN_VARIABLE, is_loopback, listen, token_for, url_of
from mithridate.server.limits import Limits
from orchestration import run_options as shared
from orchestration.commands import explained
from orchestration.progress import say
from orchestration.scoring import options


def serve(
    model: options.Model = None,
    method: options.Method = None,
    fpr: options.Rate = None,
    threshold: options.Threshold = None,
    host: Annotated[
        str, Option(help=f"Any but loopback takes a token: {TOKEN_VARIABLE}, or a new one.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 for any free one.")] = 8000,
    preset: shared.Preset = None,
    config: shared.Config = None,
    scorer: options.Scorer = None,
    performer: options.Performer = None,
    filler: options.Filler = None,
    perturbations: options.Perturbations = None,
) -> None:
    """Judge texts in a browser, or over HTTP."""
    choice = options.Choice(model, method, preset, config, scorer, performer, filler, perturbations)
    # The port first, so that nobody waits for the models to learn that it is taken.
    with explained(), suppress(KeyboardInterrupt), listen(host, port) as listener:
        cutoff = options.cutoff(fpr, threshold)
        address, port = listener.getsockname()[:2]
        token = token_for(address)

        from core.detection.loading import rule_for
        from mithridate.server.running import serving

        recipe = choice.recipe()
        rule = rule_for(recipe, *cutoff)
        loaded = recipe.open()
        # What libraries say of a damaged file may quote it.
        logging.disable()
        warnings.simplefilter("ignore")
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with serving(listener, loaded, rule, recipe.provenance(), token, Limits()) as queue:
            _announce(address, port, token)
            queue.work()
        raise MithridateError("The HTTP server stopped unasked. Start it again.")
    say("Stopped.")


def _announce(address: str, port: int, token: str | None) -> None:
    if token and TOKEN_VARIABLE not in os.environ:
        print(f"Token: {token}", flush=True)  # apart from the log, which is on standard error
    if not is_loopback(address):
        say("Texts and the token cross the network unencrypted. Put a TLS proxy in front.")
    say(f"Serving at {url_of(address, port)} until Ctrl-C.")
