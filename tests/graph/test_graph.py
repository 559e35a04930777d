import numpy as np
import pytest
from hypothesis import given

import ppa_lang as ppa
from ppa_arrays.partitions import Partitions
from ppa_lang.files.wordings import wording_texts
from ppa_lang.graph.branches import Branches
from ppa_lang.graph.compiler import compile_graph
from ppa_lang.graph.tables import among, joint_tables
from ppa_lang.output.text.equations import Notation, equations
from support import SHAPES, TWO_SPLITS, text, world, worlds


def identities(spec):
    """Each identity's parent, split and children, in canonical wordings."""
    graph = compile_graph(spec)
    branches = Branches(graph, graph.views[()])
    sums = branches.identities
    parents, children = (
        wording_texts(graph.space, branches.canonical(each)).to_list() for each in (sums.parent, sums.child)
    )
    splits = [graph.space.splits[split].name for split in branches.split]
    return [(parents[n], splits[n], children[sums.start[n] : sums.start[n + 1]]) for n in range(len(sums))]


def binary(count, structure=""):
    names = [f"s{n}" for n in range(count)]
    splits = "".join(f"split {name} {{ y, n }}\n" for name in names)
    return splits + "target t: probability\n" + structure.format(chain=" > ".join(names), all=", ".join(names))


def test_a_lattice_of_two_binary_splits_has_six_identities():
    found = identities(ppa.parse(TWO_SPLITS))
    assert len(found) == 6
    assert ("b=y", "a", ["a=y & b=y", "a=n & b=y"]) in found


@given(worlds)
def test_the_identities_are_those_of_plain_enumeration(made):
    found = {(parent, split) for parent, split, _ in identities(made.spec)}
    assert found == {(text(parent), split) for parent, split, _ in made.edges}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_children_share_out_their_parents_cells(shape):
    made = world(3, shape)
    for parent, _, children in identities(made.spec):
        assert (sum(made.cells_of(child).astype(int) for child in children) == made.cells_of(parent)).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_the_equations_that_explain_prints_hold_in_a_population(shape):
    made = world(3, shape)

    def figure(function, of, given):
        weight = made.mass * made.cells_of(given) / (made.mass @ made.cells_of(given))
        if function == "share":
            return weight @ made.cells_of(of)
        value = made.cell_values[of].reshape(len(weight), -1)[:, 0]
        if function == "var":
            return weight @ (made.cell_values[f"{of}_variance"] + (value - weight @ value) ** 2)
        return weight @ value

    in_numbers = Notation(lambda *named: f"({float(figure(*named))})", product="{} * {}", squared="{} ** 2")
    found = list(equations(compile_graph(made.spec), in_numbers))
    # Four targets, two of them with a variance, and the shares.
    assert len(found) == 7 * len(made.edges)
    for left, terms in found:
        assert eval(left) == pytest.approx(sum(map(eval, terms)))


def test_identities_are_the_same_only_if_their_children_are():
    def of(*children):
        return Partitions(np.zeros(len(children), int), np.full(len(children), 3), np.ravel(children), np.zeros(9, int))

    # These have the same sum, and the same sum of squares.
    assert among(of([1, 5, 6], [7, 2, 3]), of([2, 3, 7], [3, 4, 5])).tolist() == [False, True]


def test_subgroups_are_sets():
    spec = "attribute c: { CA, OR, NY }\nsplit region on c { west: CA | OR, east: NY }\nsplit state on c\n"
    assert identities(ppa.parse(spec + "tree t: region > state")) == [
        ("", "region", ["region=west", "region=east"]),
        ("region=west", "state", ["region=west & state=CA", "region=west & state=OR"]),
    ]


def test_a_tree_of_depth_16_and_a_lattice_of_12_are_allowed():
    assert len(compile_graph(ppa.parse(binary(16, "tree t: {chain}"))).rows) == 2**17 - 1
    assert ppa.parse(binary(12)).structures[0].depth == 12


def test_splits_of_one_attribute_are_counted_as_sets():
    cuts = "".join(f"split s{n} on x {{ lo: < {n}, hi: else }}\n" for n in range(30))
    assert len(compile_graph(ppa.parse("attribute x: real\n" + cuts)).rows) == 32 * 31 // 2


@pytest.mark.parametrize("structure", ["", "tree t: {chain}", "lattice l: {all} depth 9"])
def test_thirty_splits_are_refused_before_anything_is_built(structure, monkeypatch):
    monkeypatch.delattr("ppa_lang.graph.compiler.compile_graph")
    with pytest.raises(ppa.SpecError, match="depth"):
        ppa.parse(binary(30, structure))


def test_tables_follow_the_structure():
    crosstab = compile_graph(ppa.parse(binary(30, "lattice l: {all} depth 1")))
    assert joint_tables(crosstab.space, crosstab.rows).sums.nodes == 61
    pairs = compile_graph(ppa.parse(binary(30, "lattice l: {all} depth 2")))
    with pytest.raises(ppa.LimitError, match=r"overlapping tables on `s"):
        joint_tables(pairs.space, pairs.rows)


def test_a_decision_tree_is_its_own_table():
    splits = "".join(f"split s{n} within s{n // 2}={'yn'[n % 2]} {{ y, n }}\n" for n in range(2, 64))
    graph = compile_graph(
        ppa.parse(f"split s1 {{ y, n }}\n{splits}tree t: {' > '.join(f's{n}' for n in range(1, 64))}")
    )
    assert joint_tables(graph.space, graph.rows).sums.nodes == len(graph.rows) == 127


def test_a_remembered_graph_follows_the_order_and_the_changes_of_a_spec():
    def splits(spec):
        return [split.name for split in compile_graph(spec).space.splits]

    one, other = (ppa.parse(f"split {a} {{ y, n }}\nsplit {b} {{ y, n }}\ntree t: a") for a, b in ("ab", "ba"))
    assert one == other
    assert (splits(one), splits(other)) == (["a", "b"], ["b", "a"])
    del one.splits["b"]
    assert splits(one) == ["a"]


def test_graphs_of_equal_specs_keep_their_own_source_and_states():
    one, other = (compile_graph(ppa.parse("split a { x, y, z }", name)) for name in ("one", "other"))
    assert (one.spec.source.name, other.spec.source.name) == ("one", "other")
    assert one.space.state(0, 0b011) == other.space.state(0, 0b110)
