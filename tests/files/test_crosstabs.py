"""Crosstabs as pollsters publish them. All figures are made up."""

import polars as pl
import pytest
from pytest import approx

import ppa_lang as ppa
from support import distances, dump, values

BANNER = ",,Total,Sex,,Age,\n,,,Male,Female,Young,Old\n"
TEA = "Tea?,Unweighted n,1000,400,600,300,700\n,Yes,{},60%,40%,30%,80%\n,No,{},40%,60%,70%,20%\n"
SEX = "Are you:,Unweighted n,1000,400,600,300,700\n,A man,50%,100%,-,45%,55%\n,A woman,50%,-,100%,55%,45%\n"


@pytest.fixture
def drafted(tmp_path):
    def drafted(content, **options):
        (path := tmp_path / "d.csv").write_text(content, encoding="utf-8")
        return ppa.parse(ppa.draft(path, **options)), path

    return drafted


def branches(spec, split):
    return [each.name for each in spec.splits[split].branches]


def test_questions_beside_their_bases_even_with_one_text(drafted):
    spec, _ = drafted(BANNER + TEA.format("50%", "50%") + SEX + SEX.replace("Unweighted n", "Total"))
    assert list(spec.targets) == ["Tea?", "Are you:", "Are you: (2)"]
    assert {len(each.outcomes) for each in spec.targets.values()} == {2}


@pytest.mark.parametrize(("women", "is_consistent"), [(600, False), (500, True)])
def test_bases_show_whether_anybody_is_unlisted(women, is_consistent, drafted):
    spec, path = drafted(BANNER + TEA.format("70%", "30%").replace("600", str(women)))
    assert ("unlisted" in branches(spec, "Sex")) == is_consistent == ppa.check(spec, path).consistent


def test_a_demographic_question_gives_the_shares(drafted):
    spec, path = drafted(BANNER + TEA.format("56%", "44%") + SEX)
    # The unweighted bases would make it 48%.
    assert distances(ppa.check(spec, path), "split", "Tea?")["", "Sex"] == approx(0.06)
    repair = ppa.repair(spec, path)
    found = values(repair.estimates)
    assert repair.complete and [found["Tea?", each, "Yes"] for each in ("", "Sex=Male")] == approx([0.52, 0.62])
    assert (found["Tea?", "Age=Young", "Yes"], found["share", "", "Sex=Male"]) == (0.3, 0.5)


def test_a_question_that_only_has_the_branches_names_gives_no_shares(drafted):
    spec, _ = drafted(BANNER + "Who drives better?,,,,,,\n,Male,50%,70%,30%,50%,50%\n,Female,50%,30%,70%,50%,50%\n")
    assert not spec.columns


def test_a_subgroup_in_which_nobody_was_asked_has_no_figures(drafted):
    asked = "Milk?,Unweighted n,400,400,0,100,300\n,Yes,50%,50%,0%,50%,50%\n,No,50%,50%,0%,50%,50%\n"
    spec, path = drafted(BANNER + TEA.format("50%", "50%") + asked)
    assert spec.targets["Milk?"].kind == "nominal" and ppa.check(spec, path).consistent


def test_bare_percentages_and_scales(drafted):
    table = ',,Total,Sex,\n,,,Male,Female\nQ,,,,\n,Low,50,40,60\n,High,40,50,30\n,"No, sorry",6,6,6\n,Refused,4,4,4\n'
    spec, path = drafted(table, excluding=["no, sorry", "Refused"])
    assert (spec.targets["Q"].kind, spec.targets["Q"].off_scale) == ("ordinal", {"No, sorry", "Refused"})
    assert ppa.check(spec, path).consistent
    with pytest.raises(ppa.OptionError, match="Did you mean `Refused`"):
        drafted(table, excluding="Refuse")


def test_a_banner_and_a_question_with_one_name(drafted):
    spec, path = drafted(
        ",,Total,Among Fans,\n,,,Keen,Casual\n(Among Fans) Milk?,,,,\n,Yes,0.5,0.6,0.4\n,No,0.5,0.4,0.6\n"
    )
    assert branches(spec, "asked Among Fans") == ["yes", "no"] and ppa.check(spec, path).consistent


def test_a_message_speaks_of_questions_and_answers(drafted):
    spec, path = drafted(BANNER + TEA.format("50%", "50%"))
    path.write_text(BANNER + TEA.format("50%", "50%").replace("No", "Nope") + SEX)
    with pytest.raises(ppa.DumpError, match=r"(?s)`Nope` is not an answer.*the question `Are you:` is not a target"):
        ppa.check(spec, path)


@pytest.mark.parametrize("kind", ["nominal { p, q, r }", "numeric"])
def test_a_split_without_shares_is_fitted_to_the_repaired_total(kind):
    spec = ppa.parse(f"split a {{ x, y }}\nsplit b {{ u, v }}\ntarget t: {kind}\nlattice l: a, b depth 1")
    figures = {"": [0.3, 0.3, 0.4], "a=x": [0.2, 0.3, 0.5], "a=y": [0.1, 0.3, 0.6]}
    figures |= {"b=u": [0.3, 0.2, 0.5], "b=v": [0.25, 0.35, 0.4]}
    outcomes = ["mean"] if kind == "numeric" else "pqr"
    rows = [("t", given, *each) for given, own in figures.items() for each in zip(outcomes, own)]
    frame = pl.DataFrame([*rows, ("share", "", "a=x", 0.5)], ["target", "given", "outcome", "value"], orient="row")
    repair = ppa.repair(spec, frame)
    assert repair.complete and values(repair.estimates)["t", "", outcomes[0]] == approx(0.2)
    assert ppa.check(spec, repair.estimates, tolerance=1e-6).consistent
    again = ppa.repair(spec, repair.estimates).estimates
    assert again["change"].abs().max() < 1e-9


def test_a_branch_that_the_fit_leaves_next_to_no_share_hardly_moves():
    spec = ppa.parse("split a { x, y }\nsplit b { u, v }\ntarget t: probability\nlattice l: a, b depth 1")
    repair = ppa.repair(spec, dump("t,,,0.6; t,a=x,,0.5; t,a=y,,0.7; t,b=u,,0.3; t,b=v,,0.5; share,,a=x,0.5"))
    assert [values(repair.estimates)["t", each, ""] for each in ("b=u", "b=v")] == approx([0.3, 0.6], abs=1e-4)
    assert "In 1 target, a split without shares moved" in str(repair)
