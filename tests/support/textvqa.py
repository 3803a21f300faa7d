"""Build records in the formats of TextVQA's question files and Rosetta OCR files."""

DEFAULT_ANSWERS = ["stop", "halt", *["stop"] * 8]


def make_textvqa_record(question_id, image_id, answers=DEFAULT_ANSWERS, **overrides):
    """If `answers` is None, the record has no such key, as in a test file that withholds them."""
    record = {
        "question_id": question_id,
        "question": f"what does sign {question_id} say?",
        "image_id": image_id,
        "image_width": 640,
        "image_height": 480,
    }
    if answers:
        record["answers"] = answers
    return record | overrides


def make_rosetta_record(image_id, *words, left=0.1):
    box = {"top_left_x": left, "top_left_y": 0.2, "width": 0.3, "height": 0.1}
    return {"image_id": image_id, "ocr_info": [{"word": word, "bounding_box": box} for word in words]}
