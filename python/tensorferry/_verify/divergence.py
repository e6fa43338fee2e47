"""Names the first source node at which one of our own conversions goes wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tensorferry._errors import Error
from tensorferry._verify.comparing import Tolerance
from tensorferry._verify.pairing import Pairing
from tensorferry._verify.protocols import (
    Arrays,
    Converted,
    CrashError,
    Port,
    RunError,
    Source,
    node_of,
)
from tensorferry._verify.reconverting import EXACT, Reconverter
from tensorferry._verify.runtimes import RemoteConverted


@dataclass(frozen=True)
class Investigation:
    reconverter: Reconverter
    pairing: Pairing
    source: Source
    converted: Converted
    tolerance: Tolerance
    inputs: Arrays

    def first_diverging_node(self, output: str) -> str | None:
        """`output` is the name, in the source's report, of one that is wrong for these inputs."""
        try:
            fresh = self.reconverter.convert(EXACT)
            is_sound = self._matches(fresh, self.pairing.source.outputs[output], output)
        except (Error, RunError):
            return None
        if not is_sound and not self.source.dataflow():
            return None
        if not is_sound:
            tensor = self._first_wrong_tensor(self.pairing.source.outputs[output].tensor)
            return node_of(tensor)
        # The file is not what the model converts to, so one of the two has changed.
        inputs = self.pairing.converted_inputs(self.inputs)
        try:
            node = self.converted.first_departure(
                self.reconverter.convert_alike(), inputs, self.tolerance.agree
            )
        except CrashError:
            return None
        return node and self._path_of(node)

    def _matches(self, content: bytes, port: Port, name: str | None = None) -> bool:
        """Whether a conversion's output, by default its first, is the source's tensor."""
        (expected,) = self.source.run(self.inputs, [port])
        model = RemoteConverted(content)
        try:
            results = model.run(self.pairing.inputs_of(model, self.inputs))
        except RunError:
            return False
        return self.tolerance.agree(results[name or model.outputs[0]], expected)

    def _is_right(self, tensor: str) -> bool | None:
        """None for a tensor that cannot be an output, such as one inside a loop."""
        try:
            return self._matches(self.reconverter.convert_up_to(tensor, EXACT), Port(tensor))
        except (Error, RunError, KeyError):
            return None

    def _first_wrong_tensor(self, wrong: str) -> str:
        """Bisects what leads to a wrong tensor, converting once for each step."""
        flow = self.source.dataflow()
        fed = {port.tensor for port in self.pairing.source.inputs.values()}
        suspects = _downstream(flow, _leading_to(flow, wrong, fed), fed)
        suspects = [tensor for tensor in suspects if tensor != wrong]
        while suspects:
            middle = suspects.pop(len(suspects) // 2)
            earlier = set(_leading_to(flow, middle, fed))
            is_right = self._is_right(middle)
            if is_right is False:
                wrong = middle
                suspects = [tensor for tensor in suspects if tensor in earlier]
            elif is_right:
                suspects = [tensor for tensor in suspects if tensor not in earlier]
        return wrong

    def _path_of(self, node: str) -> str:
        """A converted node has the source node's name, without the calls that lead to it."""
        nodes = {node_of(tensor) for tensor in self.source.dataflow()}
        paths = [path for path in nodes if path.endswith(f"/{node}")]
        return paths[0] if len(paths) == 1 and node not in nodes else node


def _leading_to(flow: Mapping[str, Sequence[str]], last: str, fed: set[str]) -> list[str]:
    """The tensor and all that it is computed from, each after its own inputs."""
    order, seen = [], {last}
    stack = [(last, iter(flow.get(last, ())))]
    while stack:
        tensor, inputs = stack[-1]
        if (unseen := next((name for name in inputs if name not in seen), None)) is None:
            order.append(tensor)
            stack.pop()
        else:
            seen.add(unseen)
            stack.append((unseen, iter(() if unseen in fed else flow.get(unseen, ()))))
    return order


def _downstream(flow: Mapping[str, Sequence[str]], order: list[str], fed: set[str]) -> list[str]:
    """Leaves out the inputs, and the weights, which are many and only ever copied."""
    reached = set(fed)
    for tensor in order:
        if any(name in reached for name in flow.get(tensor, ())):
            reached.add(tensor)
    return [tensor for tensor in order if tensor in reached and tensor not in fed]
