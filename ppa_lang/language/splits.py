"""Resolves splits, and the `within` clauses that refer to them."""

from collections.abc import Mapping, Sequence

from ppa_lang import limits
from ppa_lang.language import syntax
from ppa_lang.language.codes import Code
from ppa_lang.language.diagnostics import Findings
from ppa_lang.language.domains import Partitioner
from ppa_lang.language.names import suggestion
from ppa_lang.language.scope import Scope
from ppa_lang.language.spec import Attribute, Condition, Part, Split
from ppa_lang.language.value_sets import ValueSet
from ppa_lang.text import shown


class SplitResolver:
    """Resolves each split once, after those that it lies within. A split with errors resolves to None."""

    def __init__(
        self,
        scope: Scope[syntax.Split],
        attribute_scope: Scope[syntax.Attribute],
        attributes: Mapping[str, Attribute],
        findings: Findings,
    ) -> None:
        self.scope, self.findings = scope, findings
        self.attributes, self._attributes = attribute_scope, attributes
        self._resolved: dict[str, Split | None] = {}
        self._branches: dict[str, dict[str, Part]] = {}
        self._open: list[str] = []

    def all(self) -> dict[str, Split]:
        return {name: split for name, typed in self.scope.declared.items() if (split := self.find(typed.name))}

    def attribute(self, name: syntax.Name) -> Attribute | None:
        return self._attributes.get(name.text) if self.attributes.find(name) else None

    def find(self, name: syntax.Name) -> Split | None:
        typed = self.scope.find(name)
        if typed is None or name.text in self._resolved:
            return self._resolved.get(name.text)
        if name.text in self._open:
            message = f"{shown(name.text)} would lie within itself"
            self.findings.add(Code.CIRCULAR_WITHIN, name.span, message, "Remove one `within` of the circle.")
            return None
        if len(self._open) > limits.NESTING:
            self._too_deep(name)
            return None
        self._open.append(name.text)
        errors = self.findings.errors
        split = self._resolve(typed)
        self._open.pop()
        self._resolved[name.text] = split = split if self.findings.errors == errors else None
        if split:
            self._branches[name.text] = {branch.name: branch for branch in split.branches}
        return split

    def within(self, typed: Sequence[syntax.Condition]) -> tuple[Condition, ...] | None:
        """The conditions with all that they imply, or None if they do not name a subgroup."""
        conditions: dict[Condition, None] = {}
        sound = True
        for split_name, branch in typed:
            split = self.find(split_name)
            if split is None:
                sound = False
            elif branch.text not in self._branches[split.name]:
                message = f"the split {shown(split.name)} has no branch {shown(branch.text)}"
                advice = suggestion(branch.text, list(self._branches[split.name]))
                self.findings.add(Code.UNKNOWN_NAME, branch.span, message, advice)
                sound = False
            else:
                conditions |= dict.fromkeys([*split.within, Condition(split.name, branch.text)])
        if not sound:
            return None
        if len(conditions) >= limits.NESTING:
            self._too_deep(typed[0].split)
            return None
        if not self._can_hold(list(conditions)):
            span = typed[0].split.span.through(typed[-1].branch.span)
            self.findings.add(Code.IMPOSSIBLE_SUBGROUP, span, "nobody meets all these conditions", "Drop one of them.")
            return None
        return tuple(conditions)

    def available(self, attribute: Attribute, within: Sequence[Condition]) -> ValueSet:
        """The attribute's values that occur in a subgroup."""
        values = attribute.domain.values
        for condition in within:
            if self._attribute_of(condition) == attribute.name:
                values &= self._branches[condition.split][condition.branch].values or ValueSet()
        return values

    def _attribute_of(self, condition: Condition) -> str | None:
        split = self._resolved[condition.split]
        return split.attribute if split else None

    def _can_hold(self, conditions: Sequence[Condition]) -> bool:
        if len({condition.split for condition in conditions}) < len(conditions):
            return False
        names = [name for name in map(self._attribute_of, conditions) if name]
        return all(self.available(self._attributes[name], conditions) for name in set(names) if names.count(name) > 1)

    def _too_deep(self, name: syntax.Name) -> None:
        message = f"`within` is nested more than {limits.NESTING} deep"
        self.findings.add(Code.TOO_LARGE, name.span, message, "Merge some of the splits.")

    def _resolve(self, typed: syntax.Split) -> Split | None:
        within = self.within(typed.within)
        partitioner = Partitioner(typed.name, "branch", self.findings)
        if typed.attribute is None:
            if typed.entries is None:
                message, advice = f"{shown(typed.name.text)} has no branches", "List them in braces: `{ yes, no }`."
                self.findings.add(Code.TOO_FEW_PARTS, typed.name.span, message, advice)
                return None
            branches = partitioner.free(typed.entries)
            return None if within is None else Split(typed.name.text, branches, None, within)
        attribute = self.attribute(typed.attribute)
        if attribute is None or within is None:
            return None
        available = self.available(attribute, within)
        if typed.entries is None:
            branches = partitioner.one_per_value(attribute, available)
        else:
            branches = partitioner.cut(typed.entries, attribute, available)
        return Split(typed.name.text, branches, attribute.name, within)
