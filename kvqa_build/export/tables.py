"""The tables that one module of the export creates and other modules read."""

from kvqa_build.engine.tables import SharedTable
from kvqa_build.storage.schemas import QUESTIONS, TEXT

# From `create_release_tables`.
# A view of the questions of the release with their original ids and answers, including those that are withheld.
SELECTED_QUESTIONS = SharedTable("selected_questions", (*QUESTIONS.columns, "split"))
# The same questions as they may be written. A withheld question has only its text, its split and obfuscated ids.
# `number` is the id for the formats that require an integer.
EXPORTED_QUESTIONS = SharedTable("exported_questions", (*SELECTED_QUESTIONS.columns, "number"))

# From `renumber_questions`.
QUESTION_NUMBERS = SharedTable("question_numbers", ("question_id", "number"))  # only the renumbered questions
RELEASE_SECRET = SharedTable("release_secret", ("secret",))  # one row, with the salt of the obfuscated ids

# From `create_image_tables`. An image whose file is included has a `stored_path` in the dataset directory.
_IMAGE_COLUMNS = ("image_id", "anchor_id", "url", "credit", "licence", "sha256", "width", "height", "stored_path")
# Each image that a question uses. This includes the anchor, URLs and credit of a withheld image.
IMAGE_DETAILS = SharedTable("image_details", (*_IMAGE_COLUMNS, "page_url", "is_withheld", "is_redistributable"))
# The same images as they may be written. `export_path` is the path of an included file within the release.
EXPORTED_IMAGES = SharedTable("exported_images", (*_IMAGE_COLUMNS, "export_path"))

# From `create_retrieval_tables`.
CORPUS = SharedTable("corpus", dict.fromkeys(("passage_id", "title", "text"), TEXT))
RETRIEVAL_QUESTIONS = SharedTable(  # a view of the exported questions, with their images and relevant passages
    "retrieval_questions",
    (*EXPORTED_QUESTIONS.columns, "export_path", "stored_path", "image_url", "image_sha256", "passage_ids"),
)
