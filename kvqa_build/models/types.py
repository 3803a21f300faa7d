"""The inputs and outputs of the models. A trainable model has no other access to the dataset."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from kvqa_build.ocr.words import Word

YES, NO = "yes", "no"
_MAX_NAME_WORDS = 24

RelationPath = tuple[str, ...]


class Proposal(NamedTuple):
    entity_id: str
    score: float


class ImageFile(NamedTuple):
    sha256: str
    path: Path


BLANK_IMAGE = ImageFile("", Path())  # replaces an image file that an imported dataset does not have


class ImageContext(NamedTuple):
    """An image and the outputs of the `read` stage for it. Links and proposals are ordered best first."""

    image: ImageFile | None = None
    words: tuple["Word", ...] = ()
    links: tuple[Proposal, ...] = ()
    word_proposals: tuple[Proposal, ...] = ()
    visual_proposals: tuple[Proposal, ...] = ()

    def with_true_anchor(self, anchor_id: str) -> "ImageContext":
        """Return a copy for an oracle run, in which `anchor_id` is the only link and the only word proposal."""
        proposals = (Proposal(anchor_id, 1.0),)
        return self._replace(links=proposals, word_proposals=proposals)

    @property
    def anchors(self) -> tuple[Proposal, ...]:
        """The links, or the word proposals if the linker returned no link."""
        return self.links or self.word_proposals


class ModelInput(NamedTuple):
    """Everything that a model receives about a question at test time."""

    question: str
    word_keys: tuple[str, ...]  # each word of `question.split()`, without case, accents or punctuation
    image_context: ImageContext = ImageContext()


class LabeledExample(NamedTuple):
    """A training or validation question with its correct answers."""

    model_input: ModelInput
    answers: tuple[str, ...]
    kind: str = "attribute"
    path: RelationPath = ()  # the relations that the question asks about; empty if there are none or they are unknown
    fact_ids: tuple[str, ...] = ()

    def is_correct(self, answer: str) -> bool:
        return answer.casefold() in map(str.casefold, self.answers)


class Prediction(NamedTuple):
    text: str
    anchor_id: str | None = None
    fact_ids: tuple[str, ...] = ()  # the facts that support the answer
    retrieved_fact_ids: tuple[str, ...] | None = None  # None if the model does not retrieve facts
    candidates: tuple[str, ...] | None = None  # the answers that the model chose from, if it ranks a list
    is_guess: bool = False  # the answer is No only because the KB has no relevant fact
    raw_response: str | None = None  # the complete response of a vision-language model


class Node(NamedTuple):
    """An entity or a literal."""

    label: str  # formatted as in an answer
    type: str
    is_anchor: bool = False
    number: float | None = None  # a quantity or a year


class Fact(NamedTuple):
    fact_id: str
    head: str  # the node id of the subject
    relation: str
    tail: str  # the node id of the value


FactChain = tuple[Fact, ...]  # one fact for each hop of a path


class Mention(NamedTuple):
    """Consecutive words of a question that are the name of one or more nodes."""

    span: range  # word indices
    node_ids: Sequence[str]


@dataclass(frozen=True)
class KnowledgeGraph:
    """The current facts of the KB. If a subject has several dates for a relation, only the earliest is included."""

    nodes: Mapping[str, Node]  # by node id, which for an entity is the entity id
    facts: Sequence[Fact]  # sorted by fact id
    node_ids_by_name: Mapping[str, Sequence[str]]  # keyed by normalized name, alias or demonym, without spaces

    @cached_property
    def relations(self) -> list[str]:
        return sorted({fact.relation for fact in self.facts})

    @cached_property
    def tails_by_relation(self) -> dict[str, set[str]]:
        tails: dict[str, set[str]] = {relation: set() for relation in self.relations}
        for fact in self.facts:
            tails[fact.relation].add(fact.tail)
        return tails

    def get_facts(self, head: str) -> Sequence[Fact]:
        return self._facts_by_head.get(head, ())

    def follow_path(self, start_id: str, path: RelationPath) -> dict[str, FactChain]:
        """Return the id of each node that `path` reaches from `start_id`, with one chain of facts that leads to it."""
        chains: dict[str, FactChain] = {start_id: ()}
        for relation in path:
            chains = {
                fact.tail: (*chain, fact)
                for node_id, chain in chains.items()
                for fact in self.get_facts(node_id)
                if fact.relation == relation
            }
        return chains

    def find_mentions(self, word_keys: Sequence[str]) -> Iterator[Mention]:
        """Yield each span of words that is a name, optionally with a final "s", as in "Stoker's" or "airlines"."""
        for start, first_key in enumerate(word_keys):
            if not first_key:
                continue
            name = ""
            for last in range(start, min(start + _MAX_NAME_WORDS, len(word_keys))):
                if not word_keys[last]:
                    continue
                name += word_keys[last]
                if node_ids := self.node_ids_by_name.get(name) or self.node_ids_by_name.get(name.removesuffix("s")):
                    yield Mention(range(start, last + 1), node_ids)

    @cached_property
    def _facts_by_head(self) -> dict[str, list[Fact]]:
        facts_by_head: dict[str, list[Fact]] = {}
        for fact in self.facts:
            facts_by_head.setdefault(fact.head, []).append(fact)
        return facts_by_head
