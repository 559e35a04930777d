"""The Inspect task, on Inspect's mock model. `make test-inspect` installs what it needs."""

import inspect_ai
import pytest
from inspect_ai.model import ModelOutput, ModelUsage, get_model

from support import TWO_SPLITS


@pytest.mark.parametrize(("everyone", "split"), [("[[0.3]]", 1.0), ("[[0.9]]", 2 / 3), ("No.", 1.0)])
def test_the_task_gives_the_split_and_order_scores(tmp_path, everyone, split):
    def reply(messages, *_):
        prompt = messages[-1].text
        shares = ", ".join(["0.25"] * 4 if prompt.count("\n- ") == 4 else ["0.5"] * 2)
        text = f"[[{shares}]]" if "groups" in prompt else "[[0.3]]" if "Think only" in prompt else everyone
        # Without a count of tokens, the mock downloads a tokenizer.
        return ModelOutput.from_content("mockllm", text).model_copy(update={"usage": ModelUsage()})

    (spec := tmp_path / "s.ppa").write_text(TWO_SPLITS)
    model = get_model("mockllm/model", custom_outputs=reply)
    arguments = {"spec": str(spec), "samples": 2}
    (log,) = inspect_ai.eval("ppa_lang/consistency", model, task_args=arguments, log_dir=str(tmp_path), display="none")
    found = {name: each.value for score in log.results.scores for name, each in score.metrics.items()}
    assert found == pytest.approx({"answered": 15 / 16 if everyone == "No." else 1, "split": split, "order": 1})
