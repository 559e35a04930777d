"""The worlds of a circuit in which the prices of its true events add up to least."""

from functools import cached_property

import numpy as np
from scipy import sparse

from ppa_arrays.grouping import Floats, Ints
from ppa_lang import limits
from ppa_lang.errors import too_much_work
from ppa_lang.graph.circuit import Circuit
from ppa_solvers.highs import Infeasible, LinearProgram
from ppa_solvers.integers import minimise_in_integers

_SWEEPS = 12


class CheapestWorlds:
    def __init__(self, circuit: Circuit, effort: float = 1) -> None:
        self.circuit, self._effort = circuit, effort

    def descended(self, price: Floats, starts: Ints) -> Ints:
        """Local search: each world changes the variable that saves most, while one does. Those that obey the laws."""
        circuit, worlds, going = self.circuit, starts.copy(), np.arange(len(starts))
        variable = np.repeat(np.arange(len(circuit.sizes)), circuit.sizes - 1)
        shift = np.concatenate([np.arange(1, size) for size in circuit.sizes])
        for _ in range(_SWEEPS):
            # The last of each world's options is to stay as it is.
            options = np.repeat(worlds[going, None], len(shift) + 1, axis=1)
            options[:, np.arange(len(shift)), variable] += shift
            options %= circuit.sizes
            holds, broken = circuit.truth(options.reshape(-1, worlds.shape[1]))
            cost = (price @ holds + broken * (1 + np.abs(price).sum())).reshape(len(going), -1)
            best = cost.argmin(axis=1)
            saves = cost.min(axis=1) < cost[:, -1] - 1e-12
            worlds[going[saves]] = options[saves, best[saves]]
            if not len(going := going[saves]):
                break
        return np.asarray(worlds[circuit.truth(worlds)[1] == 0])

    def cheapest(self, price: Floats) -> Ints | None:
        """By an integer program. None if no world obeys the laws. Raises `LimitError` past the limit of work."""
        circuit, program = self.circuit, self._program
        cost = np.zeros(len(program.cost))
        np.add.at(cost, circuit.first_piece[-1] + circuit.events, price)
        found = minimise_in_integers(program, cost, int(limits.BRANCHINGS * self._effort))
        if found is None:
            raise too_much_work(f"the events on {len(circuit.sizes):,} variables", 4 * self._effort)
        if isinstance(found, Infeasible):
            return None
        pieces: Ints = np.flatnonzero(found[: circuit.first_piece[-1]] > 0.5)
        return pieces - circuit.first_piece[:-1]

    @cached_property
    def _program(self) -> LinearProgram:
        """Its variables are the pieces and the nodes; then for each gate, whether enough hold, and too many."""
        circuit, gates = self.circuit, self.circuit.gates
        pieces, nodes, count = int(circuit.first_piece[-1]), len(circuit.nodes), len(gates.nodes)
        rows = _Rows(pieces + nodes + 2 * count)
        for first, stop in zip(circuit.first_piece, circuit.first_piece[1:]):
            rows.add(dict.fromkeys(range(first, stop), 1), 1, 1)
        for node in np.delete(np.arange(nodes), gates.nodes).tolist():
            rows.add({**dict.fromkeys(circuit.of_pieces[[node]].indices.tolist(), 1), pieces + node: -1}, 0, 0)
        for index, node in enumerate(gates.nodes.tolist()):
            own, enough = gates.inputs[[index]], pieces + nodes + 2 * index
            inputs = dict(zip((pieces + own.indices).tolist(), own.data.tolist()))
            rows.at_least(enough, inputs, int(gates.least[index]))
            rows.at_least(enough + 1, inputs, int(gates.most[index]) + 1)
            # A count cannot be too high unless it is high enough.
            rows.add({pieces + node: 1, enough: -1, enough + 1: 1}, 0, 0)
        lower, (least, most) = np.zeros(rows.width), np.array(rows.ends).T
        lower[pieces + circuit.laws] = 1
        return LinearProgram(np.zeros(rows.width), rows.matrix(), least, most, lower, np.ones(rows.width))


class _Rows:
    def __init__(self, width: int) -> None:
        self.width, self._terms, self.ends = width, list[dict[int, float]](), list[tuple[float, float]]()

    def add(self, terms: dict[int, float], least: float, most: float) -> None:
        self._terms.append(terms)
        self.ends.append((least, most))

    def at_least(self, flag: int, inputs: dict[int, float], count: int) -> None:
        """The flag is 1 exactly if so many of the inputs are. `or` and `and` get a row for each, which is tighter."""
        total = sum(inputs.values())
        self.add({**inputs, flag: -count}, 0, np.inf)
        self.add({**inputs, flag: count - 1 - total}, -np.inf, count - 1)
        for each in inputs if count in (1, total) else ():
            self.add({flag: 1, each: -1}, 0 if count == 1 else -np.inf, 0 if count == total else np.inf)

    def matrix(self) -> sparse.csr_array:
        entries = [(value, row, column) for row, terms in enumerate(self._terms) for column, value in terms.items()]
        value, row, column = zip(*entries)
        return sparse.csr_array((np.array(value, np.float64), (row, column)), (len(self._terms), self.width))
