"""Masking the secrets in what a model is shown, and keeping it from passing the mask on as data.

A model that copies "we use ***" into a file would silently change the data. Putting the secret back
is no answer, as the model could then send it anywhere. So once a step's model has been shown a
mask, its calls and its answer may hold `***` only as Markdown emphasis around words.
"""

import json
from typing import Any

from runner.common.copied_masks import has_copied_mask, masks_added
from runner.common.masking import MASK
from runner.common.references import decode
from runner.execution.worker_resources import WorkerResources
from runner.state.hash_storage import Storage, Write

_OBJECTION = (
    f"It holds {MASK}, which in the text you were shown stands for a secret that is hidden from "
    "you. Passing it on would put the mask in place of the real data. If the task needs the hidden "
    "text, the task cannot be done: give up and say why, and do not guess the text or leave it "
    f"out. Otherwise, write it without {MASK}."
)


class MaskGuard:
    """What it learns is stored with the run, because the next attempt resumes the transcript."""

    def __init__(self, storage: Storage, work: str, worker: WorkerResources) -> None:
        self._storage, self._field, self._worker = storage, f"masked:{work}", worker

    def show_text(self, text: str) -> str:
        shown = self._worker.mask(text)
        self.record(masks_added(text, shown))
        return shown

    def show_json(self, text: str) -> Any:
        text = self._worker.blobs.expand(text)
        shown = json.loads(masked := self._worker.secrets.mask_json(text))
        if masked != text:
            self.record(masks_added(decode(text), shown))
        return shown

    def record(self, masks: set[str]) -> None:
        """Call it with the result of `masks_added`, before the model is shown that text."""

        def add(stored: str | None) -> Write:
            known = sorted(masks.union(json.loads(stored or "[]")))
            return Write({self._field: json.dumps(known)}, after_cancel=True)

        if masks:
            self._storage.change(self._field, add)

    def objection(self, value: Any) -> str | None:
        """Why the model may not pass this value on, or `None` if it may."""
        if MASK not in json.dumps(value, default=str):
            return None
        masks = json.loads(self._storage.read(self._field)[0] or "[]")
        return _OBJECTION if has_copied_mask(value, masks) else None
