"""The stages of each pipeline, in execution order. A dataset is either built from sources or imported."""

from typing import Any

from kvqa_build.crawl.stage import CrawlStage
from kvqa_build.engine.stage import Stage
from kvqa_build.images.stage import ImagesStage
from kvqa_build.importers.stage import ImportStage
from kvqa_build.paraphrase.import_files import PARAPHRASE_REJECTS
from kvqa_build.questions.stage import QuestionsStage
from kvqa_build.read.stage import ReadStage
from kvqa_build.split.stage import AssignStage, SplitStage
from kvqa_build.storage.schemas import StoredTable, get_rejects_table

AnyStage = Stage[Any, Any]
StageType = type[AnyStage]

BUILD_PIPELINE: tuple[StageType, ...] = (CrawlStage, ImagesStage, ReadStage, AssignStage, QuestionsStage, SplitStage)
IMPORT_PIPELINE: tuple[StageType, ...] = (ImportStage, ReadStage)


def list_tables(pipeline: tuple[StageType, ...]) -> dict[str, tuple[StoredTable, StageType]]:
    """Map the name of each table that `pipeline` can produce to its schema and the stage that it depends on."""
    tables = {
        table.name: (table, stage_type)
        for stage_type in pipeline
        for table in (*stage_type.output_tables, get_rejects_table(stage_type.name))
    }
    if QuestionsStage in pipeline:
        tables[PARAPHRASE_REJECTS.name] = PARAPHRASE_REJECTS, QuestionsStage
    return tables
