"""Run by Inspect's interpreter, with its mock models. Writes a log of each awkward kind, in a folder of its own."""

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import edit_score, write_eval_log
from inspect_ai.log._recorders.chunked import convert_eval_logs_to_chunked
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, ScoreEdit, accuracy, includes, match, model_graded_qa, scorer, value_to_float
from inspect_ai.solver import generate, solver, use_tools
from inspect_ai.tool import tool

SAMPLES = [Sample(id=n, input=f"Q{n}", target="yes") for n in range(1, 11)]


def model(name, reply):
    def output(messages, *_):
        said = reply(messages)
        said = ModelOutput.from_content(f"mockllm/{name}", said) if isinstance(said, str) else said
        return said.model_copy(update={"usage": ModelUsage()})  # without usage, Inspect would fetch a tokenizer

    return get_model(f"mockllm/{name}", custom_outputs=output, memoize=False)


def run(folder, under_test=None, *, score_on_error=None, **task):
    under_test = under_test or model("tiny", lambda messages: "yes" if int(messages[0].text[1:]) <= 8 else "no")
    options = {"display": "none", "log_dir": folder, "log_format": "eval", "score_on_error": score_on_error}
    return eval(Task(SAMPLES, name="quiz", fail_on_error=False, **task), under_test, **options)[0]


@solver
def crash():
    async def solve(state, generate):
        if state.sample_id == 1:
            raise RuntimeError("The sandbox is down.")
        return await generate(state)

    return solve


@tool
def look_up():
    async def execute(word: str):
        """Look a word up.

        Args:
            word: The word.
        """
        return f"{word} is a word. " * 20

    return execute


@scorer(metrics=[accuracy()])
def own_judge():
    async def score(state, target):
        await model("claude-3", lambda _: "Fine.").generate("Grade it.")
        return Score(value="C")

    return score


@scorer(metrics=[accuracy(to_float=value_to_float(correct=2, partial=1, incorrect=0))])
def points():
    async def score(state, target):
        return Score(value=int(state.sample_id <= 8))

    return score


def agent(messages):
    return "yes" if len(messages) > 1 else ModelOutput.for_tool_call("mockllm/tiny", "look_up", {"word": "yes"})


run("score_on_error", solver=crash(), scorer=match(), score_on_error=True)
run("tools", model("tiny", agent), solver=[use_tools(look_up()), generate()], scorer=includes())
panel = [model(name, lambda _: "GRADE: C") for name in ("claude-3", "gpt-4o", "gemini-2")]
run("graders", scorer=[model_graded_qa(model=panel), own_judge(), match()])
run("points", scorer=points())
unsure = model("gpt-4o", lambda messages: "Hm." if "Q10" in messages[0].text else "GRADE: C")
edited = run("edited", scorer=model_graded_qa(model=unsure))
edit_score(edited, 10, "model_graded_qa", ScoreEdit(value="I"))
write_eval_log(edited, edited.location)
for name in ("tools", "graders"):
    convert_eval_logs_to_chunked(name, f"{name}_chunked")
