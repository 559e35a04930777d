// The sections of a view, in order. Each takes the selection, and gives its content, or null if it has nothing to show.

const notesSection = async (selection) =>
  selection.isWhole && about.notes.length > 0 && element("pre", {}, about.notes.join("\n"));

const SECTIONS = [
  ["where", "Where", whereSection],
  ["violations", "Violations", violationsSection],
  ["targets", "Targets", targetsSection],
  ["runs", "Runs", runsSection],
  ["ranking", "Ranking", rankingSection],
  ["suspects", "Conflicts and suspects", suspectsSection],
  ["levels", "Levels", levelsSection],
  ["truth", "Against the truth", truthSection],
  ["figures", "Figures and their repair", figuresSection],
  ["checks", "Other checks", otherChecksSection],
  ["tolerance", "Other tolerances", toleranceSection],
  ["notes", "Notes", notesSection],
];
