"""An instrument whose votes between two outputs are in files: a judge's or people's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from eval_assets.dataset.frozen import OUTPUTS, REMOVED_OUTPUTS
from eval_assets.dataset.ratings import Rated
from eval_assets.dataset.votes import VOTES
from eval_assets.engine import Facts, Inputs, Node, Product, Stage
from eval_assets.errors import InputError
from eval_assets.instruments.kind import Kind
from eval_assets.instruments.recorded import (
    about_losses,
    about_questions,
    invalid_file,
    on_record,
    recorded_files,
    recorded_node,
)
from eval_assets.instruments.votes.lock import VoteLock
from eval_assets.instruments.votes.product import votes_product
from eval_assets.suite import RecordedVotes, Suite, SuiteConfig


@dataclass(frozen=True)
class ReadingVotes(Stage[Rated]):
    config: SuiteConfig
    name: str

    def compute(self, inputs: Inputs) -> Product[Rated]:
        suite, name = inputs.folder.under(self.config), self.name
        lock = VoteLock(inputs.con, suite, name, inputs.table(OUTPUTS), inputs.table(REMOVED_OUTPUTS))
        try:
            votes = lock.load(recorded_files(suite, name))
        except InputError as error:
            return invalid_file(self.config, error, {VOTES: []})
        lock.hold(votes)
        others = votes.left_out["other_question"]
        notes = [*about_losses(suite, lock.vanished()), *about_questions(suite, lock.questions, others)]
        product = votes_product(votes, name, notes, inputs)
        return replace(product, result=replace(product.result, on_record=on_record(lock.questions)))

    def facts(self, result: Rated) -> Facts:
        return result.facts()


def vote_nodes(suite: Suite) -> Iterator[Node]:
    for name in suite.config.of_kind(RecordedVotes):
        yield recorded_node(suite, name, f"The votes of {name}, each between two outputs.", ReadingVotes)


RECORDED_VOTES = Kind(RecordedVotes, vote_nodes, VoteLock)
