"""Measure the accuracy of the reference models on real data, and print Markdown tables.

    python -m benchmarks.models DATA_DIRECTORY WORK_DIRECTORY [ggnn] [wordings] [original] [verdicts] [others]

Datasets are built in WORK_DIRECTORY once. Later runs reuse them, with their OCR results and trained models.
"""

import gzip
import json
import random
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.markdown_tables import print_header, print_row
from benchmarks.reading import IMAGE_SETS
from kvqa_build import Dataset
from kvqa_build.baseline.request import LADDER_MODELS, BaselineRequest
from kvqa_build.baseline.run import BaselineResult, run_baseline
from kvqa_build.baseline.verdict import RunResult
from kvqa_build.engine.database import count_usable_cores
from kvqa_build.models.registry import MODELS
from kvqa_build.progress import Progress
from kvqa_build.storage.directory import open_dataset_directory
from kvqa_build.storage.schemas import SPLIT_FILES

# The number of different splits of each image set. One split of the storefronts has only 10 test anchors.
_SPLIT_SEED_COUNTS = {"movie-posters": 1, "book-covers-large": 1, "storefronts": 5}
_WORDING_FOLD_COUNT = 4


def _build_datasets(data_directory: Path, work_directory: Path, image_set: str) -> Iterator[Dataset]:
    """Yield a dataset of `image_set` for each split seed."""
    base_directory = work_directory / f"{image_set}-0"
    if not base_directory.exists():
        domain, *sources = IMAGE_SETS[image_set]
        Dataset(base_directory).crawl(domain, [source.format(data_directory) for source in sources])
        Dataset(base_directory).images(data_directory / image_set / "manifest.csv")
    Dataset(base_directory).read()
    for seed in range(_SPLIT_SEED_COUNTS[image_set]):
        directory = work_directory / f"{image_set}-{seed}"
        if not directory.exists():
            shutil.copytree(base_directory, directory)
        Dataset(directory).split(seed=seed)
        yield Dataset(directory)


def _format_pooled_accuracy(runs: Sequence[RunResult]) -> str:
    question_count = sum(run.count for run in runs)
    return f"{sum(run.accuracy * run.count for run in runs) / question_count:.1%} of {question_count:,}"


def _format_model_label(model_name: str, *, oracle: bool) -> str:
    return f"`{model_name}`, oracle" if oracle else f"`{model_name}`"


def _run_with_edited_splits(dataset: Dataset, splits: dict[str, pa.Table], request: BaselineRequest) -> BaselineResult:
    """Run on a copy of `dataset`. This calls `run_baseline` directly, because `Dataset` rejects edited tables."""
    copy_path = dataset.path.with_name(f"{dataset.path.name}-edited")
    shutil.rmtree(copy_path, ignore_errors=True)
    shutil.copytree(dataset.path, copy_path)
    for split, table in splits.items():
        pq.write_table(table, copy_path / SPLIT_FILES[split].path)
    with open_dataset_directory(copy_path, Progress()) as directory:
        return run_baseline(directory, request, count_usable_cores(), Progress())


def measure_ggnn(data_directory: Path, work_directory: Path) -> None:
    print_header("Images", "`ggnn`", "Linking errors", "Oracle")
    for image_set in _SPLIT_SEED_COUNTS:
        datasets = list(_build_datasets(data_directory, work_directory, image_set))
        linked_runs = [dataset.baseline("ggnn").runs[0] for dataset in datasets]
        oracle_runs = [dataset.baseline("ggnn", oracle=True).runs[0] for dataset in datasets]
        linking_error_count = sum(run.lost["linking"] * run.count for run in linked_runs)
        linking_error_rate = linking_error_count / sum(run.count for run in linked_runs)
        linked_accuracy, oracle_accuracy = map(_format_pooled_accuracy, (linked_runs, oracle_runs))
        print_row([image_set, linked_accuracy, f"{linking_error_rate:.1%}", oracle_accuracy])


def _run_wording_fold(dataset: Dataset, fold_index: int) -> RunResult:
    """Remove one fold of each template's wordings from training and validation, and test on only those wordings."""
    wording_ids_by_template: dict[str, set[str]] = {}
    for row in dataset.table("questions").select(["template_id", "wording_id"]).to_pylist():
        wording_ids_by_template.setdefault(row["template_id"], set()).add(row["wording_id"])
    held_out_ids = {
        wording_id
        for wording_ids in wording_ids_by_template.values()
        for wording_id in sorted(wording_ids)[fold_index::_WORDING_FOLD_COUNT]
    }
    splits = {}
    for split in SPLIT_FILES:
        table = dataset.table(split)
        mask = [(wording_id in held_out_ids) == (split == "test") for wording_id in table["wording_id"].to_pylist()]
        splits[split] = table.filter(mask)
    return _run_with_edited_splits(dataset, splits, BaselineRequest(["ggnn"], oracle=True)).runs[0]


def measure_unseen_wordings(data_directory: Path, work_directory: Path) -> None:
    print_header("Images", "Oracle `ggnn` on unseen wordings")
    for image_set in _SPLIT_SEED_COUNTS:
        runs = [
            _run_wording_fold(dataset, fold_index)
            for dataset in _build_datasets(data_directory, work_directory, image_set)
            for fold_index in range(_WORDING_FOLD_COUNT)
        ]
        print_row([image_set, _format_pooled_accuracy(runs)])


def measure_textkvqa(data_directory: Path, work_directory: Path) -> None:
    """Use the scene questions of text-KVQA, without the quotation marks that reveal which answers are Yes."""
    question_paths = {}
    for split, source_split in (("train", "val"), ("test", "test")):
        source_path = data_directory / f"textkvqa/kalma/QA-scene-{source_split}_modified.json.gz"
        records = json.loads(gzip.decompress(source_path.read_bytes()))
        for record in records.values():
            record["question"] = record["question"].replace(" '", " ").replace("' ", " ").replace("'?", "?")
        question_paths[split] = work_directory / f"original-{split}.json"
        question_paths[split].write_text(json.dumps(records))
    dataset = Dataset(work_directory / "original")
    dataset.import_("textkvqa", question_paths, kb=data_directory / "textkvqa/KB-business.json")
    print_header("Model", "text-KVQA's scene questions")
    for run in dataset.baseline(["blstm", "memnet", "ggnn-paper", "ggnn"], oracle=True).runs:
        print_row([_format_model_label(run.model, oracle=run.oracle), _format_pooled_accuracy([run])])


def measure_verdicts(data_directory: Path, work_directory: Path) -> None:
    """Print the ladder and the verdict of a valid dataset, and of two defective variants of it."""
    dataset = next(_build_datasets(data_directory, work_directory, "book-covers-large"))
    shuffled_splits = {}
    for split in SPLIT_FILES:
        table = dataset.table(split)
        answers = random.Random(0).sample(table["answers"].to_pylist(), len(table))
        shuffled_splits[split] = table.set_column(table.column_names.index("answers"), "answers", pa.array(answers))
    shutil.copytree(dataset.path, work_directory / "paper", dirs_exist_ok=True)
    paper_dataset = Dataset(work_directory / "paper")
    paper_dataset.questions(recipe="paper")
    ladder_request = BaselineRequest(ladder_models=LADDER_MODELS)
    for label, result in (
        ("As built", dataset.baseline()),
        ("Shuffled answers", _run_with_edited_splits(dataset, shuffled_splits, ladder_request)),
        ("`--recipe paper`", paper_dataset.baseline()),
    ):
        accuracies = " | ".join(f"{level.accuracy:.1%}" for level in result.ladder)
        print_row([label, accuracies, result.verdict, " ".join(result.failures)])


def measure_all_models(data_directory: Path, work_directory: Path) -> None:
    datasets = [
        next(_build_datasets(data_directory, work_directory, image_set))
        for image_set, seed_count in _SPLIT_SEED_COUNTS.items()
        if seed_count == 1
    ]
    for model_name, oracle in (*((name, False) for name in MODELS), ("ggnn-paper", True)):
        runs = [dataset.baseline(model_name, oracle=oracle).runs[0] for dataset in datasets]
        accuracies = " | ".join(f"{run.accuracy:.1%}" for run in runs)
        print_row([_format_model_label(model_name, oracle=oracle), accuracies])


PARTS = {
    "ggnn": measure_ggnn,
    "wordings": measure_unseen_wordings,
    "original": measure_textkvqa,
    "verdicts": measure_verdicts,
    "others": measure_all_models,
}


def main(data_path: str, work_path: str, *part_names: str) -> None:
    data_directory, work_directory = Path(data_path).absolute(), Path(work_path).absolute()
    work_directory.mkdir(parents=True, exist_ok=True)
    for name, measure_part in PARTS.items():
        if name in part_names or not part_names:
            measure_part(data_directory, work_directory)
            print()


if __name__ == "__main__":
    main(*sys.argv[1:])
