"""Every setting of a fit. The default and the paper's method are two values of one type."""

from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Literal, Self, get_args, get_origin

from wsne_dgl.errors import InputError
from wsne_dgl.utils.checks import check_count


@dataclass(frozen=True)
class Settings:
    """The field defaults are the default preset. docs/reference.md describes each."""

    # Inputs. The search chooses structure_weight, hop_weights, self_share and pull, starting from these.
    normalise_inputs: bool = True
    cap_weights: bool = True
    structure_weight: float = 0.0
    hop_weights: tuple[float, ...] = (1.0, 0.0, 1.0, 0.0, 1.0)
    topology_optimisation: bool = False

    # Encoder. The search chooses the capacity; `hidden` and `self_share` do not reach the network.
    user_encoder: str = ""  # the name of what `WSNE(encoder=…)` was given; a run keeps no code
    capacity: Literal["auto", "linear", "network"] = "auto"
    hidden: tuple[int, ...] = ()
    dim: int = 128
    self_share: float = 0.5
    variational: bool = True
    spherical: bool = True
    dropout: float = 0.4

    # Loss
    cel_weight: float = 3.0
    cel_full_pairs: int = 300
    cel_scaling: Literal["none", "minmax", "sigmoid", "binary"] = "none"
    balance_groups: bool = True
    pull: float = 0.03
    adversary_weight: float = 0.0

    # Training
    steps: int = 60
    learning_rate: float = 0.005
    batch_size: int = 256
    pairs_per_batch: int = 256
    fanout: int = 10
    sampler: Literal["auto", "dgl", "torch"] = "auto"
    mixed_precision: bool = True

    # Search and clustering
    tune: bool = True
    kernel: Literal["signed", "absolute"] = "signed"
    eigenvectors: int | None = None
    refine: bool = True

    def __post_init__(self) -> None:
        for field in fields(self):
            _check_type(field.name, field.type, getattr(self, field.name))
        for name in ("dim", "cel_full_pairs", "batch_size", "pairs_per_batch", "fanout"):
            check_count(name, getattr(self, name))
        check_count("steps", self.steps, least=0)
        if self.eigenvectors is not None:
            check_count("eigenvectors", self.eigenvectors)
        for width in self.hidden:
            check_count("a hidden width", width, least=2)
        for name in ("structure_weight", "self_share"):
            if getattr(self, name) > 1:
                raise InputError(f"{name} must be a share between 0 and 1, found {getattr(self, name)!r}")
        if self.dropout >= 1:
            raise InputError(f"dropout must be a share between 0 and 1, and not 1, found {self.dropout!r}")
        if not any(self.hop_weights):
            raise InputError("hop_weights needs a weight that is not 0")

    def updated(self, changes: dict[str, Any]) -> Self:
        """A copy with `changes`, which may come from JSON or hold NumPy numbers."""
        if unknown := changes.keys() - {field.name for field in fields(self)}:
            raise InputError(f"there is no setting called {min(unknown)!r}")
        return replace(self, **{name: _plain(value) for name, value in changes.items()})


def _check_type(name: str, annotation: Any, value: Any) -> None:
    kind = get_origin(annotation) or annotation
    if kind is Literal and value not in get_args(annotation):
        raise InputError(f"{name} must be one of {', '.join(get_args(annotation))}; found {value!r}")
    if kind is bool and not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, found {value!r}")
    if kind is float and not _is_amount(value):
        raise InputError(f"{name} must be a number of at least 0, found {value!r}")
    if kind is tuple and not (isinstance(value, tuple) and all(map(_is_amount, value))):
        raise InputError(f"{name} must be a list of numbers of at least 0, found {value!r}")


def _is_amount(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < float("inf")


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    return value.item() if hasattr(value, "item") else value


PRESETS = {
    "default": Settings(),
    "paper": Settings(
        normalise_inputs=False,
        hop_weights=(0.0, 1.0),
        topology_optimisation=True,
        capacity="linear",
        hidden=(32,),
        dim=16,
        self_share=0.0,
        spherical=False,
        dropout=0.0,
        cel_weight=0.1,
        cel_full_pairs=1,
        cel_scaling="minmax",
        balance_groups=False,
        pull=0.0,
        steps=200,
        learning_rate=0.001,
        batch_size=1024,
        pairs_per_batch=128,
        tune=False,
        kernel="absolute",
        refine=False,
    ),
}

# What changes in the default preset for a user's encoder, which starts from random weights and does its own smoothing.
USER_ENCODER_SETTINGS: dict[str, Any] = {
    "hop_weights": (1.0,),
    "self_share": 0.0,
    "pull": 0.0,
    "cel_weight": 1.0,  # a free network memorises the pairs: at 3 it loses two points on Cora
    "cel_full_pairs": 800,
    "learning_rate": 0.01,  # at 0.005 a narrow GraphSAGE is still two points short when the steps end
    "steps": 150,
}
