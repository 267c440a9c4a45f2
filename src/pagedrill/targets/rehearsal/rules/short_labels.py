"""Most of what Prometheus spends on a large fleet's series goes on labels that the expression never names."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace

from pagedrill.simulation.samples import Bundle

_REST = "__rest__"
_READ_UNNAMED = ("__name__", "le")
_READS_ANY_LABEL = re.compile(r"(?i)\b(topk|bottomk|limitk|limit_ratio|info)\b")
_MOST_KEPT = 50_000

Labels = Mapping[str, str]


class ShortLabels:
    """One digest stands for all labels that an expression does not name. The same series still match each other."""

    def __init__(self, expression: str) -> None:
        self._expression = expression
        self._reads_any = bool(_READS_ANY_LABEL.search(expression))
        self._known: dict[int, tuple[Labels, Labels]] = {}  # it holds each mapping, so that no other can get its id

    def __call__(self, bundle: Bundle) -> Bundle:
        if self._reads_any:
            return bundle
        if len(self._known) > _MOST_KEPT:
            self._known.clear()
        for labels in bundle.label_sets:
            if id(labels) not in self._known:
                self._known[id(labels)] = self._shortened(labels), labels
        return replace(bundle, label_sets=[self._known[id(labels)][0] for labels in bundle.label_sets])

    def _shortened(self, labels: Labels) -> Labels:
        short = {name: value for name, value in labels.items() if name in _READ_UNNAMED or name in self._expression}
        if rest := sorted(pair for pair in labels.items() if pair[1] and pair[0] not in short):
            short[_REST] = hashlib.blake2b(ascii(rest).encode(), digest_size=8).hexdigest()
        return short
