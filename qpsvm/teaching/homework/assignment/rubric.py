"""The key `rubric`: each quantity's share of a problem's points."""

from __future__ import annotations

from collections.abc import Mapping

from qpsvm.errors import InputError, unknown_name
from qpsvm.teaching.homework.signature import Signature

_OPTIONAL = ("support", "bias_gradient")
"""Without a share of their own, these count with the weights or with the gradient."""


def read_rubric(written: Mapping[str, float], signature: Signature) -> dict[str, float]:
    """Return each quantity's share, by qpsvm's name for it. The shares need not sum to 1.

    `written` may name a quantity as qpsvm does, or as the course does in `returns`.
    """
    if signature.up_to_scale:
        raise InputError("With up_to_scale the quantities are judged together. Leave rubric out.")
    marked = signature.marked
    known = {name: name for name in marked}
    for slot in signature.returns:
        quantity = "support" if slot.quantity == "support_vectors" else slot.quantity
        if quantity in marked:
            known.setdefault(slot.name, quantity)
    shares: dict[str, float] = {}
    for name, share in written.items():
        if name not in known:
            raise unknown_name("quantity of rubric", name, known)
        if known[name] in shares:
            raise InputError(f"rubric has {known[name]} twice.")
        shares[known[name]] = share
    for name in marked:
        if name not in shares and name not in _OPTIONAL:
            raise InputError(f'rubric has no share for {name}. Give one, or write "_" in returns.')
    return shares
