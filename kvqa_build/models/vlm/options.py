"""The values of `--model` and `--given` that select a vision-language model (VLM) and its inputs."""

from kvqa_build.models.registry import ModelSpec

LOCAL_PREFIX = "hf:"
REMOTE_PREFIX = "openai:"
TRUE_FACTS = "true-facts"
INPUTS_BY_GIVEN = {  # the inputs that a prompt contains for each value of `--given`
    "blind": ModelSpec(),
    "picture": ModelSpec(uses_image=True),
    "retrieved": ModelSpec(uses_image=True, uses_ocr=True, uses_kb=True),
    TRUE_FACTS: ModelSpec(uses_image=True, uses_kb=True),
}


def is_remote_model(name: str) -> bool:
    return name.startswith(REMOTE_PREFIX)


def is_vlm(name: str) -> bool:
    """A name with a slash needs no prefix: it is a model on Hugging Face or a local directory."""
    prefixes = (LOCAL_PREFIX, REMOTE_PREFIX)
    return (name.startswith(prefixes) and name not in prefixes) or "/" in name
