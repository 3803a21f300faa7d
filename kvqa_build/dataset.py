"""`Dataset`, the Python API. Each method validates its arguments and delegates to the pipeline."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kvqa_build.audit.run import AuditResult
from kvqa_build.baseline.ask import AskResult, answer_question
from kvqa_build.baseline.request import DEMO_DOWNLOADS, DEMO_REQUEST, RULE_BASED_MODELS, BaselineRequest
from kvqa_build.baseline.run import BaselineResult, run_baseline
from kvqa_build.crawl.settings import CrawlSettings
from kvqa_build.crawl.sources.registry import parse_source
from kvqa_build.crawl.stage import CrawlStage
from kvqa_build.domain.builtin import BUILTIN_DOMAINS
from kvqa_build.domain.install import resolve_domain
from kvqa_build.engine.database import count_usable_cores
from kvqa_build.errors import KvqaError
from kvqa_build.export.run import ExportResult
from kvqa_build.images.settings import ImageSettings
from kvqa_build.images.sources import parse_image_source
from kvqa_build.importers.settings import ImportSettings, normalize_split_name
from kvqa_build.importers.textkvqa import infer_domain
from kvqa_build.inputs.csv_writer import TaskExportResult
from kvqa_build.models.extra import require_models_extra
from kvqa_build.models.training.torchrun import count_local_processes, is_worker_process, run_on_main_process
from kvqa_build.network.options import NetworkOptions
from kvqa_build.paraphrase.export_tasks import TASK_FORMATS
from kvqa_build.pipeline import annotate, demo, inspection, release
from kvqa_build.pipeline.context import PipelineContext
from kvqa_build.pipeline.init import install_editable_domain
from kvqa_build.pipeline.registry import StageType
from kvqa_build.pipeline.runner import BuildResult, Runner
from kvqa_build.progress import Progress
from kvqa_build.questions.stage import QuestionsStage
from kvqa_build.read.settings import ReadSettings
from kvqa_build.review.spreadsheets import REVIEW_INPUT_TABLES, export_review_sample
from kvqa_build.scoring.metrics import METRICS
from kvqa_build.scoring.run import score_prediction_files
from kvqa_build.scoring.score import ScoreResult
from kvqa_build.split.settings import AssignSettings, SplitSettings
from kvqa_build.split.stage import AssignStage, SplitStage
from kvqa_build.storage.directory import open_dataset_directory, to_absolute_path
from kvqa_build.storage.schemas import SPLIT_FILES, TABLES
from kvqa_build.validation import (
    validate_choice,
    validate_integer,
    validate_list,
    validate_mapping,
    validate_number,
    validate_numbers,
    validate_path,
)

if TYPE_CHECKING:
    import pyarrow as pa
    from rdflib import Graph

    from kvqa_build.linking.linker import Linker
    from kvqa_build.web.server import ServeResult


class Dataset:
    """A dataset directory. On invalid input, a method raises `KvqaError` and changes nothing.

    >>> films = Dataset("films")
    >>> films.crawl(domain="movie", sources="imdb=downloads/imdb")
    >>> films.questions()
    >>> films.split()
    >>> films.table("test").to_pandas()
    """

    def __init__(
        self, path: str | Path, *, threads: int | None = None, scheduler: str | None = None, progress: bool = False
    ) -> None:
        """`threads` defaults to all cores. `progress` shows progress bars and messages on standard error.

        `scheduler` is the address of a Dask cluster, which then scans dumps, verifies images and runs OCR.
        """
        self.path = validate_path("path", path)
        self._threads = count_usable_cores() if threads is None else validate_integer("threads", threads, 1, 1024)
        self._scheduler = scheduler
        self._progress = Progress(progress)

    def __repr__(self) -> str:
        return f"Dataset({str(self.path)!r})"

    def demo(self, domain: str = "movie", *, models: bool = False) -> demo.DemoResult:
        """Run the whole pipeline on the bundled sample of a built-in domain. `models` adds the trained models."""
        if models:
            require_models_extra("--models")
            self._progress.log_message(f"The first run downloads {DEMO_DOWNLOADS} from Hugging Face.")
        validate_choice("built-in domain", domain, list(BUILTIN_DOMAINS))
        with self._open_context(create=True) as context:
            crawl_result = demo.crawl_sample(context, domain)
        with self._open_context() as context:
            build_result = demo.build_sample(context, crawl_result)
        baseline = self._run_baseline(DEMO_REQUEST if models else BaselineRequest(ladder_models=RULE_BASED_MODELS))
        return demo.DemoResult(build_result, self.audit(), baseline)

    def init(self, domain: str | Path) -> list[Path]:
        """Copy a domain's definition and templates into the directory for editing. Return the two paths."""
        with self._open_context(create=True) as context:
            return install_editable_domain(context, domain)

    def crawl(
        self,
        domain: str | Path | None = None,
        sources: "str | Graph | Sequence[str | Graph]" = (),
        *,
        anchors: str | Path | None = None,
        limit: int | None = None,
        language: str = "en",
        columns: Mapping[str, str] | None = None,
        contact: str | None = None,
        refresh: bool = False,
    ) -> BuildResult:
        """Build the knowledge base from sources such as `"imdb=DIRECTORY"` or an rdflib graph.

        `domain` is a built-in name or a YAML file, and is optional once the directory has one. `columns` maps standard
        column names to yours: `{"title": "Titel"}`. `contact` and `refresh` apply to SPARQL endpoints.
        """
        raw_sources = sources if isinstance(sources, list | tuple) else [sources]
        limit = None if limit is None else validate_integer("limit", limit, 1)
        with self._open_context(create=True) as context:
            directory = context.directory
            previous = context.get_stage(CrawlStage).recorded_settings
            settings = CrawlSettings(
                domain=previous.domain if previous and domain is None else resolve_domain(directory, domain),
                sources=tuple(parse_source(source, directory) for source in raw_sources),
                anchors=_to_manifest_path(context, "anchors", anchors),
                limit=limit,
                language=language,
                columns=validate_mapping("columns", columns),
            )
            return _run_stages(context.request_stages(settings, network_options=NetworkOptions(contact, refresh)))

    def images(
        self,
        origins: str | Path | Sequence[str | Path],
        *,
        columns: Mapping[str, str] | None = None,
        contact: str | None = None,
        allow_private: bool = False,
        retry: bool = False,
        placeholder_from: int = 5,
    ) -> BuildResult:
        """Attach the images of directories, tables, `"commons"` or `"urls"`, replacing those attached before.

        `allow_private` permits URLs that resolve to private addresses. `retry` repeats downloads that failed
        permanently. An image that at least `placeholder_from` unrelated anchors share is rejected.
        """
        placeholder_from = validate_integer("placeholder_from", placeholder_from, 2)
        with self._open_context() as context:
            sources = (parse_image_source(origin, context.directory) for origin in validate_list("origins", origins))
            settings = ImageSettings(
                origins=tuple(dict.fromkeys(sources)),
                columns=validate_mapping("columns", columns),
                allow_private=bool(allow_private),
                placeholder_from=placeholder_from,
            )
            return _run_stages(context.request_stages(settings, network_options=NetworkOptions(contact, retry=retry)))

    def read(
        self,
        *,
        ocr: str | Path | None = None,
        columns: Mapping[str, str] | None = None,
        visual: bool = False,
        model: str | Path | None = None,
        device: str = "auto",
    ) -> BuildResult:
        """Run OCR on the images, and link the text to anchors. `ocr` is a file of existing OCR output to use instead.

        `visual` also labels each image with a SigLIP `model`, which is a Hugging Face name or a directory.
        """
        with self._open_context() as context:
            directory = context.directory
            if model and _to_absolute_path("model", model).is_dir():
                model = directory.to_manifest_path(model)
            settings = ReadSettings(
                ocr=_to_manifest_path(context, "ocr", ocr),
                columns=validate_mapping("columns", columns),
                visual=bool(visual),
                model=str(model) if model else None,
                device=device,
            )
            return _run_stages(context.request_stages(settings))

    def questions(
        self,
        *,
        per_image: int = 5,
        seed: int = 0,
        templates: str | Path | None = None,
        recipe: str = "checked",
        mix: Mapping[str, float] | None = None,
        thin: bool = True,
    ) -> BuildResult:
        """Generate questions from the domain's templates, or from those in the file `templates`.

        `mix` sets the fraction of the questions for each kind: `{"yes_no": 0.3}`. `thin=False` turns off the
        downsampling of frequent answers. The recipe `"paper"` reproduces the original method, with its defects.
        """
        fractions = {kind: validate_number(f"mix[{kind!r}]", raw) for kind, raw in validate_mapping("mix", mix).items()}
        with self._open_context() as context:
            settings = replace(
                context.get_stage(QuestionsStage).settings,  # keeps the paraphrase settings
                per_image=validate_integer("per_image", per_image, 1),
                seed=validate_integer("seed", seed, 0),
                templates=_to_manifest_path(context, "templates", templates),
                recipe=recipe,
                mix=fractions,
                thin=bool(thin),
            )
            return _run_stages(context.request_stages(settings))

    def split(
        self, *, ratios: Sequence[float] | None = None, seed: int | None = None, fresh: bool = False
    ) -> BuildResult:
        """Write train, validation and test files that share no anchor or group of anchors.

        `ratios` and `seed` default to their previous values, initially (80, 10, 10) and 0. Anchors keep their split
        unless `fresh` is set, or `ratios` or `seed` changes.
        """
        with self._open_context() as context:
            previous = context.get_stage(AssignStage).settings
            settings = AssignSettings(
                ratios=previous.ratios if ratios is None else validate_numbers("ratios", ratios),
                seed=previous.seed if seed is None else validate_integer("seed", seed, 0),
            )
            return _run_stages(context.request_stages(settings, SplitSettings(), ignores_split_history=fresh))

    def build(self, *, keep_kb: bool = False, contact: str | None = None, refresh: bool = False) -> BuildResult:
        """Rerun the stale stages with their recorded settings. `keep_kb` skips the crawl."""
        if keep_kb and refresh:
            raise KvqaError("keep_kb and refresh cannot be combined, because a refresh crawls again")
        with self._open_context() as context:
            runner = Runner(context.request_stages(network_options=NetworkOptions(contact, refresh)))
            return runner.run_stale_stages(keep_kb=keep_kb)

    def import_(
        self,
        format: str,
        questions: Mapping[str, str | Path] | Sequence[tuple[str, str | Path]],
        *,
        kb: str | Path | None = None,
        domain: str | Path | None = None,
        images: str | Path | Sequence[str | Path] = (),
    ) -> BuildResult:
        """Import another project's dataset, keeping its ids. `questions` maps each split to a file: `{"test": PATH}`.

        `domain` defines the relations of `kb`, and defaults to the built-in domain that matches them best. `images`
        are directories that contain the image files, at any depth.
        """
        validate_mapping("questions", questions)  # The pairs themselves are used, because a split may repeat.
        split_files = questions.items() if isinstance(questions, Mapping) else questions
        with self._open_context(create=True) as context:
            to_manifest_path = context.directory.to_manifest_path
            image_directories = (
                to_manifest_path(to_absolute_path(path).resolve()) for path in validate_list("images", images)
            )
            settings = ImportSettings(
                format=format,
                questions=tuple(
                    (normalize_split_name(str(split)), to_manifest_path(validate_path("questions", path)))
                    for split, path in split_files
                ),
                kb=_to_manifest_path(context, "kb", kb),
                images=tuple(dict.fromkeys(image_directories)),
            )
            if domain := domain or (kb and infer_domain(_to_absolute_path("kb", kb))):
                settings = replace(settings, domain=resolve_domain(context.directory, domain))
            return _run_stages(context.request_stages(settings))

    def table(self, name: str) -> "pa.Table":
        """Read a table, such as `entities`, `facts`, `questions`, `splits`, `test` or `rejects/<stage>`."""
        validate_choice("table", name, inspection.TABLE_NAMES)
        with self._open_context() as context:
            return inspection.read_table(context, name)

    def audit(self, *, full: bool = False, seed: int = 0) -> AuditResult:
        """Check the stored tables, and write `report.html`. `full` verifies every answer instead of a sample."""
        seed = validate_integer("seed", seed, 0)
        with self._open_context() as context:
            return inspection.audit_dataset(context, full=full, seed=seed)

    def linker(self) -> "Linker":
        """Return the entity linker that `read` uses, for images from outside the dataset."""
        from kvqa_build.linking.linker import Linker

        with self._open_up_to_date(CrawlStage) as context:
            return Linker.from_directory(context.directory, context.domain, self._threads)

    def paraphrase_export(
        self, out: str | Path, *, format: str = "csv", sample: int | None = None, seed: int = 0
    ) -> TaskExportResult:
        """Write paraphrasing tasks to `out`: one for each wording, or else `sample` individual questions."""
        validate_choice("format", format, TASK_FORMATS)
        sample = None if sample is None else validate_integer("sample", sample, 1)
        seed = validate_integer("seed", seed, 0)
        with self._open_up_to_date(QuestionsStage) as context:
            return annotate.export_paraphrase_tasks(context, _to_absolute_path("out", out), format, sample, seed)

    def paraphrase_import(
        self,
        files: str | Path | Sequence[str | Path] = (),
        *,
        rate: float | None = None,
        test_only: float | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> annotate.ParaphraseImportResult:
        """Validate the paraphrases in `files`, and apply the valid ones to the fraction `rate` of the questions.

        The fraction `test_only` of the paraphrases is reserved for the test split. Both default to their last values.
        """
        paths = list(dict.fromkeys(map(to_absolute_path, validate_list("files", files))))
        rate = None if rate is None else validate_number("rate", rate)
        test_only = None if test_only is None else validate_number("test_only", test_only)
        if not paths and rate is None and test_only is None:
            raise KvqaError("paraphrase import requires a file of paraphrases, --rate or --test-only")
        with self._open_up_to_date(QuestionsStage, allow_pending_annotations=True) as context:
            columns = validate_mapping("columns", columns)
            return annotate.import_paraphrases(context, paths, columns, rate=rate, test_only=test_only)

    def review_export(self, out: str | Path, *, sample: int = 200) -> TaskExportResult:
        """Write a stratified sample of the questions to a CSV file for reviewers."""
        sample = validate_integer("sample", sample, 1, 1_000_000)
        with self._open_up_to_date(QuestionsStage) as context, context.open_workspace(REVIEW_INPUT_TABLES) as workspace:
            return export_review_sample(workspace, _to_absolute_path("out", out), sample)

    def review_import(
        self,
        file: str | Path,
        *,
        reviewer: str | None = None,
        random: bool = False,
        columns: Mapping[str, str] | None = None,
    ) -> annotate.ReviewImportResult:
        """Store the verdicts in `file`, and remove the questions and facts that they reject.

        `reviewer` applies to rows without a reviewer. `random` declares that your own table is a random sample.
        """
        columns = validate_mapping("columns", columns)
        with self._open_up_to_date(QuestionsStage, allow_pending_annotations=True) as context:
            return annotate.import_verdicts(
                context, _to_absolute_path("file", file), columns, reviewer, is_random=random
            )

    def serve(self, *, host: str = "127.0.0.1", port: int = 8765) -> "ServeResult":
        """Run the web interface until Ctrl-C. Its URL is printed on standard error."""
        from kvqa_build.web.server import serve_dataset

        return serve_dataset(self.path, host, validate_integer("port", port, 0, 65535), self._threads)

    def baseline(
        self,
        models: str | Sequence[str] = (),
        *,
        oracle: bool = False,
        size: str = "small",
        settings: Mapping[str, object] | None = None,
        seed: int = 0,
        device: str = "auto",
        given: str | Sequence[str] = (),
        endpoint: str | None = None,
        limit: int | None = None,
    ) -> BaselineResult:
        """Train reference models, and score them on the test split. Without `models`, run the whole ladder.

        `settings` overrides the defaults of `size`: `{"steps": 500}`. `limit` samples the test questions. A
        vision-language model is `"hf:NAME"`, or `"openai:NAME"` at `endpoint`, and runs once for each of `given`.
        Under torchrun, every process must call this method.
        """
        request = BaselineRequest(
            models=validate_list("models", models),
            oracle=oracle,
            size=size,
            settings=settings or {},
            seed=seed,
            device=device,
            given=validate_list("given", given),
            endpoint=endpoint,
            limit=limit,
        )
        result = self._run_baseline(request)
        # The audit runs again so that its report shows the new ladder.
        if request.is_full_ladder and not is_worker_process() and not self.audit().passed:
            result.notes.append("The audit failed; see report.html.")
        return result

    def ask(
        self,
        image: str | Path,
        question: str,
        *,
        model: str = "ggnn",
        size: str = "small",
        settings: Mapping[str, object] | None = None,
        seed: int = 0,
        device: str = "auto",
    ) -> AskResult:
        """Answer a question about any image, with a `model` that `baseline` has trained with the same options."""
        request = BaselineRequest(models=[model], size=size, settings=settings or {}, seed=seed, device=device)
        with self._open_up_to_date(SplitStage) as context:
            image_path = _to_absolute_path("image", image)
            return answer_question(
                context.directory, context.domain, request, image_path, question, self._threads, self._progress
            )

    def score(
        self,
        predictions: str | Path,
        *,
        split: str = "test",
        metric: str = "exact",
        against: str | Path | None = None,
        marks: str | Path | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> ScoreResult:
        """Score a file of records with a `question_id` and an `answer`. `columns` maps these names to yours.

        `against` is a second predictions file to compare with. `marks` is a file to write each question's score to.
        """
        validate_choice("split", split, list(SPLIT_FILES))
        validate_choice("metric", metric, METRICS)
        with self._open_up_to_date(SplitStage) as context, context.open_workspace(TABLES.values()) as workspace:
            return score_prediction_files(
                workspace,
                _to_absolute_path("predictions", predictions),
                split=split,
                metric=metric,
                columns=validate_mapping("columns", columns),
                other_predictions_path=_to_absolute_path("against", against) if against else None,
                scores_path=_to_absolute_path("marks", marks) if marks else None,
            )

    def export(
        self,
        format: str,
        out: str | Path,
        *,
        licences: Mapping[str, str] | None = None,
        public: bool | None = None,
        withhold_test: bool = False,
    ) -> ExportResult:
        """Write the dataset to `out` as `hf`, `jsonl`, `textkvqa`, `textvqa` or `rdf`. No file is overwritten.

        A `public` export, which is the default for `hf`, contains only what may be republished. `licences` declares
        the licences of your own files: `{"catalogue": "CC-BY-4.0", "pictures": "CC0-1.0"}`.
        """
        release.validate_export_options(format, withhold_test=withhold_test)
        licences = validate_mapping("licences", licences)
        with self._open_up_to_date(SplitStage) as context:
            return release.export_release(
                context, format, _to_absolute_path("out", out), licences, public=public, withhold_test=withhold_test
            )

    def _run_baseline(self, request: BaselineRequest) -> BaselineResult:
        def run_models() -> BaselineResult:
            threads_per_process = max(self._threads // count_local_processes(), 1)
            with self._open_up_to_date(SplitStage) as context:
                return run_baseline(context.directory, request, threads_per_process, self._progress)

        return run_on_main_process(request.device, run_models)

    @contextmanager
    def _open_context(self, *, create: bool = False) -> Iterator[PipelineContext]:
        """Lock the directory for one transaction."""
        with open_dataset_directory(self.path, self._progress, create=create) as directory:
            yield PipelineContext(directory, self._threads, self._progress, self._scheduler)

    @contextmanager
    def _open_up_to_date(
        self, last_stage: StageType, *, allow_pending_annotations: bool = False
    ) -> Iterator[PipelineContext]:
        with self._open_context() as context:
            Runner(context).check_up_to_date(last_stage, allow_pending_annotations=allow_pending_annotations)
            yield context


def _run_stages(context: PipelineContext) -> BuildResult:
    return Runner(context).run_stale_stages()


def _to_absolute_path(parameter: str, value: str | Path) -> Path:
    return to_absolute_path(validate_path(parameter, value))


def _to_manifest_path(context: PipelineContext, parameter: str, value: str | Path | None) -> str | None:
    return None if value is None else context.directory.to_manifest_path(validate_path(parameter, value))
