"""Searching by a phrase, which SigLIP compares with what it made of each tile."""

import numpy as np

from wavcore.errors import WavdexError
from wavcore.kernels import Array
from wavcore.methods import MEANING, NETWORK_GAIN
from wavcore.networks import SIGLIP
from wavcore.store.snapshots import Snapshot, in_parts

MAX_CHARACTERS = 300

_EVEN_ODDS, _LOGITS_PER_UNIT = -5.0, 2.0  # SigLIP's own odds are for one caption among many thousands
_LEAST_CANDIDATES = 1024


class Words:
    def __init__(self, snapshot: Snapshot, text: str) -> None:
        if not 0 < len(text.strip()) <= MAX_CHARACTERS:
            raise WavdexError(
                f"--text takes a phrase of up to {MAX_CHARACTERS} characters, such as 'storage tanks'."
            )
        if not snapshot.has(MEANING):
            raise WavdexError(
                "Searching by words needs siglip in the store. Add it with "
                "`wavdex index SOURCE STORE --method siglip`."
            )
        logits = SIGLIP.logits(" ".join(text.split()))
        stored = (snapshot.signatures(MEANING, rows)[:, 0] for rows in in_parts(np.arange(snapshot.count)))
        found = np.concatenate([logits(each.astype(np.float32) / NETWORK_GAIN) for each in stored])
        self._log_odds = np.where(np.isnan(found), -np.inf, (found - _EVEN_ODDS) / _LOGITS_PER_UNIT)

    def log_odds(self, rows: Array) -> Array:
        """That the words describe each of these tiles."""
        return self._log_odds[rows]

    def candidates(self, depth: int, allowed: Array | None) -> Array:
        """The rows that they describe best, of all and of those `allowed`."""
        order, count = np.argsort(-self._log_odds), max(depth, _LEAST_CANDIDATES)
        return order[:count] if allowed is None else np.append(order[:count], order[allowed[order]][:count])
