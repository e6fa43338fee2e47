"""Finds what a Keras configuration names beyond the parts that are known to be harmless."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from tensorferry._harmless_tensorflow import (
    is_harmless_function,
    is_harmless_member,
    is_harmless_op,
    op_of_node,
)

# The modules of Keras 2 and 3 whose classes only compute.
_COMPUTING = re.compile(
    r"""(tf_)?keras(\.src)?\.(
      activations|applications|constraints|dtype_policies|initializers|quantizers|regularizers
      |legacy\.layers|mixed_precision\.policy|random\.seed_generator|utils\.feature_space
      |ops\.(core|einops|image|linalg|math|nn|numpy)
      |layers\.(activations?|attention|convolutional|locally_connected|merging|normalization
        |pooling|preprocessing|regularization|reshaping)
      |layers\.core\.(activation|(einsum_|ternary_)?dense|(reversible_)?embedding|identity|masking)
      |layers\.rnn\.((base_)?rnn|bidirectional|conv_lstm\w*|(cudnn_)?(gru|lstm)(_v1)?|simple_rnn
        |stacked_rnn_cells|time_distributed)
    )(\.\w+)*""",
    re.VERBOSE,
)
# These share their modules with classes that do more.
_STRUCTURE = {"AddLoss", "AddMetric", "Functional", "InputLayer", "Layer", "Model", "Sequential"}
_FEATURE_COLUMNS = re.compile(
    r"""(Dense|Sequence)Features|(Bucketized|Crossed|Embedding|Indicator|(Sequence)?Numeric)Column
      |(Hashed|Identity|Sequence|Vocabulary(File|List)|Weighted)CategoricalColumn""",
    re.VERBOSE,
)
_VALUES = {"__bytes__", "__ellipsis__", "__keras_tensor__", "__slice__", "CompositeTensor"}
_ARRAYS = {"__numpy__", "__tensor__", "__tuple__", "TensorShape"}
_SPECS = {"TensorSpec", "RaggedTensorSpec", "SparseTensorSpec"}
_DEEPEST_NESTING = 300
# Those that a file may name, since Keras imports them.
_MODULES = re.compile(
    r"""(tf_)?keras(\.src)?(\.(activations|applications|constraints|dtype_policies|engine
        |initializers|layers|legacy\.layers|mixed_precision|models|ops|quantizers|random
        |regularizers|utils|__internal__)(\.[a-z]\w*)*)?
      |tensorflow(\.python\.(framework\.(tensor|tensor_spec|sparse_tensor)
        |ops\.(init_ops(_v2)?|ragged\.ragged_tensor)))?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Finding:
    what: str
    # The name of a class or a function whose code Keras does not have.
    custom: str | None = None


class Audit:
    def __init__(self, keras: Any) -> None:
        package = keras.__name__.partition(".")[0]
        self._of_keras: set[str] = set()
        self._classes = set(_STRUCTURE)
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] == package:
                self._add_classes(vars(module))
        self._functions = {*dir(keras.activations), *dir(getattr(keras, "ops", None)), *dir(tf.nn)}
        self._functions -= {"get", "serialize", "deserialize"}
        self._functions |= {"softmax_v2", "log_softmax_v2"}
        # What the calling program has registered is its own code, not the file's.
        self._registered = {
            name: item.__name__
            for name, item in keras.utils.get_custom_objects().items()
            if hasattr(item, "__name__")
            and (not _is_of_keras(item) or _COMPUTING.fullmatch(item.__module__))
        }

    def _add_classes(self, members: dict[str, Any]) -> None:
        for name, item in list(members.items()):
            if issubclass(type(item), type) and _is_of_keras(item):
                self._of_keras.add(name)
                if _COMPUTING.fullmatch(item.__module__):
                    self._classes.add(name)

    def findings(self, config: Any, depth: int = 0) -> Iterator[Finding]:
        if depth > _DEEPEST_NESTING:
            raise ValueError("its configuration nests too deeply")
        if isinstance(config, dict):
            if "class_name" in config:
                yield from self._in_object(config)
            config = list(config.values())
        if isinstance(config, list):
            for item in config:
                if isinstance(item, dict | list):
                    yield from self.findings(item, depth + 1)

    def _in_object(self, config: dict[str, Any]) -> Iterator[Finding]:
        kind, settings = str(config["class_name"]), config.get("config")
        is_function = kind == "function"
        name = str(settings if is_function else config.get("spec_name", kind))
        module, alias = config.get("module"), config.get("registered_name")
        if not isinstance(settings, dict):
            settings = {}
        label = f"{name} '{settings['name']}'" if "name" in settings else name
        if is_function:
            label = f"the function {name}"
        is_builtin = is_function and module == "builtins"
        if module and not is_builtin and not _MODULES.fullmatch(str(module)):
            custom = None if name in self._of_keras else name
            yield Finding(f"{label} from the module '{module}'", custom)
        elif alias not in (None, kind, name) and str(alias) not in self._registered:
            yield Finding(label, name)
        elif is_function:
            if not self._is_function(name):
                yield Finding(label, name)
        elif kind == "__typespec__":
            if name not in _SPECS:
                yield Finding(label)
        elif kind == "TypeSpec":
            if str(config.get("type_spec")).removeprefix("tf.") not in _SPECS:
                yield Finding(str(config.get("type_spec")))
        elif call := _call_of(kind, settings):
            if not call[1]:
                yield Finding(f"a call of {call[0]}")
        elif self._is_class(kind, alias):
            yield from self._in_settings(label, settings)
        else:
            yield Finding(label, None if kind in self._of_keras or kind == "__lambda__" else kind)

    def _is_function(self, name: str) -> bool:
        return (name in self._functions and not name.startswith("_")) or name in self._registered

    def _is_class(self, kind: str, alias: object) -> bool:
        is_registered = kind in self._registered or self._registered.get(str(alias)) == kind
        return (
            kind in _VALUES | _ARRAYS
            or _FEATURE_COLUMNS.fullmatch(kind) is not None
            or re.sub(r"V[12]$", "", kind) in self._classes
            or (is_registered and kind not in self._of_keras)
        )

    def _in_settings(self, label: str, settings: dict[str, Any]) -> Iterator[Finding]:
        for key in ("vocabulary", "vocabulary_file", "ckpt_to_load_from"):
            value = settings.get(key)
            is_array = isinstance(value, dict) and str(value.get("class_name")) in _ARRAYS
            is_words = key == "vocabulary" and (is_array or isinstance(value, list))
            if value is not None and not is_words:
                yield Finding(f"{label}, which reads the file {value!r}")
        for key in ("activation", "recurrent_activation"):
            name = settings.get(key)
            if isinstance(name, str) and not (self._is_function(name) or name in self._classes):
                yield Finding(f"the activation {name}", name)


def _is_of_keras(item: Any) -> bool:
    return str(getattr(item, "__module__", "")).partition(".")[0] in ("keras", "tf_keras")


def _call_of(kind: str, settings: dict[str, Any]) -> tuple[str, bool] | None:
    """What one of Keras 2's op layers calls, and whether that is harmless."""
    if kind in ("TFOpLambda", "SlicingOpLambda"):
        name = str(settings.get("function"))
        return f"tf.{name}", is_harmless_function(name)
    if kind == "TensorFlowOpLayer":
        name = op_of_node(settings.get("node_def"))
        return f"the op {name}", is_harmless_op(name)
    if kind in ("InstanceProperty", "InstanceMethod"):
        name = str(settings.get("attr_name"))
        return f".{name}", is_harmless_member(name)
    if kind == "ClassMethod":
        owner, name = settings.get("cls_symbol"), str(settings.get("method_name"))
        return f"tf.{owner}.{name}", owner == "RaggedTensor" and is_harmless_member(name)
    return None
