"""Every difference between the documented code and the code that the test runs.

Patterns are regular expressions. They match a command as `split_commands` normalizes it, or a Python statement.
"""

import re

SHELL_LANGUAGES = {"sh", "console"}
DATA_LANGUAGES = {"text", "csv", "json", "yaml"}

# Pattern -> reason. A kvqa-build command that matches is parsed but not run.
EXCLUDED_COMMANDS = {
    r"python3 -m venv |(\.venv/bin/)?pip install ": "installs packages from the network",
    r"(\.venv/bin/)?pytest\b": "would run this test recursively",
    r"\.venv/bin/(ruff|mypy)\b": "is a separate step of .ci/run",
    r"\.venv/bin/python docs/generate_reference": "overwrites a page; the reference test runs the generator",
    r"python -m benchmarks\.": "takes minutes and needs external programs",
    r"hf upload ": "uploads to the Hugging Face Hub",
    r"dask (scheduler|worker) ": "is a background server on a fixed port; the dask_address fixture replaces it",
    r"'scheduler=tcp:|srun |sleep 60$|kvqa-build read /shared/": "is part of a SLURM batch script",
    r"torchrun ": "starts one process for each of 4 GPUs",
    r"\S*kvqa-build demo$": "needs 20 s of OCR, and the tests of the command run it for each domain",
    r"kvqa-build serve ": "blocks until it is interrupted",
}

_SHORT_TRAINING = "--set steps=2 --set checks=1 --set batch=4"

# Pattern -> replacement, applied in order. `{name}` is the value of the pytest fixture `name`.
SUBSTITUTIONS = {
    # Public endpoints and fixed ports -> loopback servers. Hub models are directories: see tiny_models.py.
    r"--source wikidata(=\S+)?(?!\S)": "--source {wikidata_source}",
    r"--from commons\S*": "--from commons={commons_api_url}",
    r"--from urls": "--from urls --allow-private",
    r"openai:NAME": "openai:vision",
    r"--endpoint \S+": "--endpoint {chat_url}",
    r"--scheduler \S+": "--scheduler {dask_address}",
    # Less computation
    r"--device cuda": "--device cpu",
    r"^kvqa-build (baseline|ask) (?!.*--model (hf:|openai:|\S+/)).*": rf"\g<0> {_SHORT_TRAINING}",
    r"--model scenegate .*": r"\g<0> --set objects=1 --set width=12 --set question_layers=0",
    r"--model (hf:|\S+/).*": r"\g<0> --set tokens=2",
    r"^\S*kvqa-build \w.*": r"\g<0> --threads 1",
    r"threads=2": "threads=1",
}


def is_excluded(command: str) -> bool:
    return any(re.match(pattern, command) for pattern in EXCLUDED_COMMANDS)


def apply_substitutions(code: str, get_fixture_value) -> str:
    for pattern, replacement in SUBSTITUTIONS.items():
        if re.search(pattern, code):
            fixture_values = {name: get_fixture_value(name) for name in re.findall(r"{(\w+)}", replacement)}
            code = re.sub(pattern, replacement.format_map(fixture_values), code)
    return code
